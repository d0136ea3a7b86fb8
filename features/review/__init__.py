"""The watchlist review: the few new things worth attention, with honest coverage. All of it is pure."""
