"""Redis: streams, groups and heartbeats."""
