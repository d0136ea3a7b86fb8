"""The engine on Redis: its queue, and the roles that the processes of a fleet play."""
