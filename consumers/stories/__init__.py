"""The matcher: decides which items are about one thing."""
