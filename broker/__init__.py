"""Redis and RQ: streams, groups, the job queue, heartbeats, host spacing and outages."""
