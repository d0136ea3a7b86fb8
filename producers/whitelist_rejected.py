"""The sources that a whitelist rules out under its own `## Rejected kinds`. Pure."""

import re
from collections.abc import Iterator

from watchline.producers.whitelist_lines import LINE_START, rejected_lines

_ADDRESS = r"(?:https?://)?(?:\*\.|www\.)?(?P<address>[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}(?:/[^\s,;`*<>()]*+)?+)"
_NAME = re.compile(
    rf"""(?:[\s,;*_`/]|\b(?:and|or|no)\s)*+(?:{_ADDRESS}(?![\w@-]|\.\w)|["“](?P<phrase>[^"“”]+)["”])""", re.I
)
_START = re.compile(LINE_START)
_WEB = re.compile(r"(?i)https?://(?:[^/?#]*@)?([^/?#:]*)[^/?#]*([^#]*)")


class Rejected:
    """Only the names that open a line count. What follows them is the reason, and may well name a better source."""

    def __init__(self, whitelist: str) -> None:
        names = [name for line in rejected_lines(whitelist) for name in _names(line)]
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


def _names(line: str) -> Iterator[re.Match[str]]:
    start = _START.match(line)
    position = start.end() if start else 0
    while name := _NAME.match(line, position):
        yield name
        position = name.end()
