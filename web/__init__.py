"""The web app: the inbox and the other pages, the Miniflux API, Atom feeds and metrics."""
