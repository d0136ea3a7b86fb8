"""Editions: a week of items made into a checked newsletter."""
