"""The query language: its syntax, the names in it, and which items a query matches."""
