"""Each source: its listing, its cursor and its last check."""
