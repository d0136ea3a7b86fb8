"""The models of events, sources and checks, the values in them, and the errors. Nothing here does I/O."""
