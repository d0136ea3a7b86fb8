"""The recorder, and its decisions about what a check has found."""
