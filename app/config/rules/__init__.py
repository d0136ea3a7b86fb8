"""Editing the rules: the form for one rule, edits to the file's text, and saving the file."""
