"""The dashboard: pages, Atom feeds and metrics, read-only over the projections."""
