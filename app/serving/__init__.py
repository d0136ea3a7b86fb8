"""The processes that keep running: `serve`, `worker` and `consume`."""
