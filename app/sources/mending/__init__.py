"""Finding the sources that have moved or died, and mending them."""
