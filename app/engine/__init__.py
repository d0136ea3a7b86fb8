"""Running checks, consumers and deliveries, in one process or through Redis."""
