"""Proposing how to watch a document that is no feed. Pure."""
