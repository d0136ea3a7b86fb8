"""The log, its lock, and the index that projections are kept in."""
