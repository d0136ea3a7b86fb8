"""The HTTP client that every part uses."""
