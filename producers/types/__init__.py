"""A module or package for each type of source."""
