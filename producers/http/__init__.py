"""Fetching a source: redirects, limits and spacing."""
