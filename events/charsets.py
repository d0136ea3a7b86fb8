"""Which encoding some bytes are in."""

import chardet

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# An ASCII file may gain any character. Big5 is nearly always Microsoft's, whose punctuation is not Hong Kong's.
_CODECS = {"ascii": "utf-8", "big5hkscs": "cp950"}


def detect(data: bytes, label: str) -> str | None:
    """A form of Unicode if the bytes are one, else the encoding that `label` names. None if they are not text.

    No other encoding is offered to chardet: a guess could change with the text, and every item would look edited.
    """
    name = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        include_encodings=("ascii", *_UNICODE, label),
        no_match_encoding=label,
        compat_names=False,
    )["encoding"]
    return name and _CODECS.get(name, name)
