"""One module a step. Each takes the desk and returns what it has made."""
