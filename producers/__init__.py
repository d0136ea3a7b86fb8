"""From a source and its cursor to one check. Producers keep no state."""
