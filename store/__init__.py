"""The event log, its lock, and the SQLite index that holds the projections."""
