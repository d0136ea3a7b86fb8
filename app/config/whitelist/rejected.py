"""The sources that a whitelist forbids in its `## Rejected kinds` section. No I/O."""

import re
from collections.abc import Iterator
from itertools import pairwise

from watchline.app.config.whitelist.lines import LINE_START, rejected_lines

_ADDRESS = r"(?:https?://)?(?:\*\.|www\.)?(?P<address>[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}(?:/[^\s,;`*<>()]*+)?+)"
_NAME = re.compile(
    rf"""(?:[\s,;*_`/]|\b(?:and|or|no)\s)*+(?:{_ADDRESS}(?![\w@-]|\.\w)|["“](?P<phrase>[^"“”]+)["”])""", re.I
)
_START = re.compile(LINE_START)
_WEB = re.compile(r"(?i)https?://(?:[^/?#]*@)?([^/?#:]*)[^/?#]*([^#]*)")


class RejectedSources:
    """Only lines that have nothing but names count. Prose may name a host for any reason, even to allow it again."""

    def __init__(self, whitelist: str) -> None:
        names = [name for before, line in pairwise(["", *rejected_lines(whitelist)]) for name in _names(line, before)]
        self._addresses = [name["address"].lower().rstrip("/.:") for name in names if name["address"]]
        self._phrases = [name["phrase"].strip() for name in names if (name["phrase"] or "").strip()]

    def check(self, title: str, *urls: str) -> None:
        """Raises ValueError for a source that is ruled out."""
        if name := next(self._matching(title, urls), None):
            raise ValueError(f'"{name}" is a rejected source; to allow it, take it out of "## Rejected kinds"')

    def _matching(self, title: str, urls: tuple[str, ...]) -> Iterator[str]:
        for address in self._addresses:
            host, _, path = address.partition("/")
            for url in filter(None, map(_WEB.match, urls)):
                is_on_host = f".{url[1].lower().rstrip('.')}".endswith(f".{host}")
                if is_on_host and (not path or re.match(rf"/{re.escape(path)}(?![\w-])", url[2].lower())):
                    yield address
        for phrase in self._phrases:
            words = r"\s*".join(map(re.escape, phrase.split()))
            if re.search(rf"(?i)(?<![^\W_]){words}(?![^\W_])", " ".join((title, *urls))):
                yield phrase


def _names(line: str, before: str) -> list[re.Match[str]]:
    """Return the names on a bullet, or on the line after a colon. Return none if the line has any other word."""
    position = start.end() if (start := _START.match(line)) else 0
    if not (line[:position].strip("> \t") or before.rstrip().endswith(":")):
        return []
    names = []
    while name := _NAME.match(line, position):
        names.append(name)
        position = name.end()
    return [] if re.search(r"[\w?]", line[position:]) else names
