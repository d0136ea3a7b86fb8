"""Projections turn the events into tables to query. They use no network, clock or whitelist."""
