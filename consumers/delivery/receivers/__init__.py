"""The kinds of receiver: a module for each, and its line in `registry.py`."""
