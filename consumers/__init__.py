"""The recorder, which alone writes the log, and the functions from recorded events to new ones."""
