"""The real recorder, relay and consumers on a fake clock, disk and Redis. `world.py` is the place to start."""
