"""What the log holds and what travels to it: events, sources, checks, errors, the log and the streams."""
