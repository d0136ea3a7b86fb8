"""An outline: the part of a page that an entry was taken from, as HTML with few attributes.

It is recorded with each version, so that a selector in `ignore` applies to versions from before it was set.
"""

from zlib import crc32

FIRST_WORDS = 120
"""A row that has no heading or link takes this many characters of its text as its title."""

KEPT_ATTRIBUTES = ("id", "class")
"""Other attributes may hold a token, or change with every visit."""

TITLE = "data-t"
SUMMARY = "data-s"
"""`TITLE` and `SUMMARY` are the attributes that mark the elements that the title and the summary were taken from."""
SHOWS = "data-r"
"""The attribute that lists the keys of the references that the element holds."""
IGNORED = "data-i"
"""The attribute that lists the keys of the selectors that matched the element in the whole page."""


def key_of(text: str) -> str:
    return f"{crc32(text.encode(errors='ignore')):x}"
