"""Checks that each verdict in a reviews file is about the current text."""

import re
from collections.abc import Iterator

from watchline.features.editions.front_matter import digest

_DIGEST = re.compile(r"(?im)^(scored|post)-digest:[ \t]*(sha256:[0-9a-f]+)[ \t]*$")
_GATE = re.compile(r"(?i)review|critic|consistency|s[ck]eptic|shape|accessibility")
_ABOUT_MAP = re.compile(r"(?i)wardley|map delta")
_ABOUT_POST = re.compile(r"(?i)linkedin|companion|\bpost\b")
_NOT_RUN = re.compile(r"(?m)^[^\w\n]*(?:[\w *]+:[^\w\n]*)?NOT RUN\b")
_CARRIED = re.compile(r"(?im)^carried-from:[ \t]*prep\b")


def has_digests(reviews: str) -> bool:
    return bool(_DIGEST.search(reviews))


def void_verdicts(reviews: str, body: str, post: str | None) -> Iterator[str]:
    now = {"edition": digest(body), "post": None if post is None else digest(post)}
    parts = re.split(r"(?m)^## (.*)$", reviews)
    for heading, block in zip(map(str.strip, parts[1::2]), parts[2::2], strict=True):
        if _ABOUT_MAP.search(heading):
            continue
        subject = "post" if _ABOUT_POST.search(heading) else "edition"
        read = {("post" if key.lower() == "post" else subject, value.lower()) for key, value in _DIGEST.findall(block)}
        ran = not _NOT_RUN.search(block.partition("\n### ")[0])
        if ran and _GATE.search(heading) and subject not in dict(read):
            yield f"'{heading}' has no scored-digest to say which text it read; run that gate again"
        if "(prep)" in heading.lower() or _CARRIED.search(block):
            continue
        for stale in sorted({what for what, value in read if value != now[what]}):
            if now[stale] is None:
                yield f"'{heading}' read a post, and there is none; name the post's file"
            else:
                yield f"'{heading}' read another version of the {stale}; run that gate again"
