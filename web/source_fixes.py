"""The page that mends sources which have moved or died."""
