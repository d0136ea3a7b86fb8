"""Pure functions of text and links."""
