"""The Miniflux API under /v1/, so that feed readers' apps work with the inbox."""
