"""Editions, wired to a workspace."""
