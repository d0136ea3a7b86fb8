"""Real parts for tests to drive: a web server, a Redis server and a workspace."""
