"""One module a step. Each takes the context and returns what it has made."""
