"""Each link in a draft, with the claim that it is cited for. Pure."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

from watchline.features.editions.lint_outlets import bare_host
from watchline.features.editions.rendered import TextBlock, blocks, sentences, without_addresses
from watchline.features.editions.style import Style
from watchline.text.links import is_web

_CLOSING_LINES = 4


@dataclass(frozen=True)
class Citation:
    url: str
    claim: str


def citations_in(body: str, take_label: str = Style.take_label) -> list[Citation]:
    """List each web link with its claim. Text after `take_label` in a paragraph is opinion, and is in no claim."""
    found: list[Citation] = []
    lead_paragraph = ""
    body, closing = _split(body)
    for block in blocks(body):
        if block.tag.startswith("h") and not block.links:
            lead_paragraph = ""
            continue
        is_source_line = bool(re.match(r"(?i)sources?\b[.:]", block.text)) and bool(lead_paragraph)
        claims = [lead_paragraph] * len(block.links) if is_source_line else _claims(block, take_label)
        found += [Citation(url, claim) for url, claim in zip(block.links, claims, strict=True) if is_web(url)]
        if not lead_paragraph or (block.tag == "p" and lead_paragraph.endswith(":")):
            lead_paragraph = _tidy(block.text) or ":"
    invited = (url for block in blocks(closing) if not bare_host(block.text) for url in block.links if is_web(url))
    return list(dict.fromkeys([*found, *(Citation(url, "") for url in invited)]))


def _split(body: str) -> tuple[str, str]:
    """Split off the closing lines. A link there supports no claim, and a bare domain there is the publisher's."""
    before, rule, closing = re.sub(r"(?m)^---[ \t]+$", "---", body).rpartition("\n---\n")
    lines = [line for line in closing.split("\n") if line.strip()]
    is_closing = rule and "\n### " in before and len(lines) <= _CLOSING_LINES and "\n#" not in f"\n{closing}"
    return (before, closing) if is_closing else (body, "")


def _claims(block: TextBlock, take_label: str) -> list[str]:
    """Each link's claim: its sentence and those up to the next link. The first link also gets those before it."""
    opinion = block.text.find(f"{take_label}:", max(block.starts, default=0))
    parts = sentences(block.text[: opinion if opinion > 0 else None]) or [""]
    # Positions are counted without spaces, because splitting into sentences does not preserve spaces.
    ends = list(accumulate(len(part.replace(" ", "")) for part in parts))
    places = [min(bisect_right(ends, len("".join(block.text[:at].split()))), len(parts) - 1) for at in block.starts]
    return [
        _tidy(" ".join(parts[place if place > places[0] else 0 : next((one for one in places if one > place), None)]))
        for place in places
    ]


def _tidy(claim: str) -> str:
    return " ".join(re.sub(r"(?i)^\s*what happened:", "", without_addresses(claim)).split())
