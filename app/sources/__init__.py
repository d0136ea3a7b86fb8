"""Editing the list of sources: one service for the commands, the pages and the API."""
