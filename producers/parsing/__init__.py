"""From bytes to entries."""
