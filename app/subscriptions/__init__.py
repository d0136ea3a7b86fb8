"""Subscribers: named groups that are given each event of one type, from the log or from Redis."""
