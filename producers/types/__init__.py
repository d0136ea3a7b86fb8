"""A module or package for each type of source. `producers/registry.py` lists them."""
