"""The inbox as a person uses it: listing, reading and marking items."""
