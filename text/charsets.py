"""Which encoding some bytes are in."""

import chardet

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")


def detect(data: bytes, fallback: str) -> str | None:
    """A form of Unicode if the bytes are one, else `fallback`. None if they are not text.

    No other encoding is offered to chardet: a guess could change with the text, and every item would look edited.
    """
    name = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        include_encodings=("ascii", *_UNICODE, fallback),
        no_match_encoding=fallback,
        compat_names=False,
    )["encoding"]
    return "utf-8" if name == "ascii" else name  # An ASCII file may gain any character.


def unicode_form(data: bytes) -> str | None:
    return name if (name := detect(data, "cp1252")) in _UNICODE else None
