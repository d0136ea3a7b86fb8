"""Changing the rules: a rule as a form, edits to the text, and saving the file."""
