"""The rules, and the classes that they give."""
