"""Each item, and its versions."""
