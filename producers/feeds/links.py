"""Addresses in a feed, made absolute. None of them is ever fetched."""

from urllib.parse import urljoin

from watchline.producers.entries import MAX_LINK_CHARS


def is_web_address(text: str) -> bool:
    return text[:8].lower().startswith(("http://", "https://"))


def resolve(base: str, reference: str) -> str:
    reference = reference.strip()
    # An absolute link may serve as an id, so it stays as written; `urljoin` would tidy it.
    if not reference or is_web_address(reference) or len(base) + len(reference) > MAX_LINK_CHARS:
        return reference
    try:
        return urljoin(base, reference)
    except ValueError:
        return reference
