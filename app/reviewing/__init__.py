"""The watchlist review's edges: its sources, the fetching and the checkpoint file."""
