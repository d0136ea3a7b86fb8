"""A producer turns a source and its cursor into one check. Producers keep no state."""
