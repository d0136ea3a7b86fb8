"""Two ways to wire the same producers and consumers: in one process, or through Redis."""
