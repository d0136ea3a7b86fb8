"""The steps of an edition. Each takes the context and returns the work that it adds."""
