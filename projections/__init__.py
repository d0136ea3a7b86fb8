"""Folds of the log into something to read. They use no network, clock or whitelist."""
