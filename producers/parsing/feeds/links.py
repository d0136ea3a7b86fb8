"""Addresses in a feed, made absolute. None of them is ever fetched."""

from urllib.parse import urljoin

from watchline.producers.parsing.entries import MAX_LINK_CHARS
from watchline.text.links import is_web


def resolve(base: str, reference: str) -> str:
    reference = reference.strip()
    # An absolute link may serve as an id, so it stays as written; `urljoin` would tidy it.
    if not reference or is_web(reference) or len(base) + len(reference) > MAX_LINK_CHARS:
        return reference
    try:
        return urljoin(base, reference)
    except ValueError:
        return reference
