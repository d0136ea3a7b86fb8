"""`log erase`: removing items' text from the log, and from all that was made from it."""
