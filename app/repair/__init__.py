"""`log repair`: one valid log from a merged or damaged one.

`pieces` reads the lines, `sides` finds the copy of the log that each was written to, and `rebuild` writes them again
as one history, by the rules in `items`, `work`, `reports` and `sources`. `service` puts the result in place.
"""
