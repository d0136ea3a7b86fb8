"""Parses fetched bytes into entries."""
