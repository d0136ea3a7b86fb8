"""What a page says besides its words: what it links to and shows, its attributes and its indentation."""

import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import groupby
from typing import cast

from watchline.producers.parsing.feeds.links import resolve
from watchline.producers.types.page.tree import Element, glued_numbers
from watchline.system.secrets import Secrets
from watchline.text.links import canonical, is_web
from watchline.text.masking import without_login
from watchline.text.plurals import counted
from watchline.text.stable_links import stable

_MAX_CHARS = 500

_ORIGIN = re.compile(r"https://[^/?#]*")
_NO_TARGET = re.compile(r"\Z|#(?![/!])|javascript:", re.I)
# Cloudflare hides a mail address with a new key in every reply: the first byte, XORed with each of the others.
_HIDDEN_MAIL = re.compile(r"/cdn-cgi/l/email-protection#((?:[0-9a-f]{2}){2,300})\Z")

_EMBEDDING = ("img", "iframe", "frame", "embed", "object", "video", "audio", "source")
_REFERRING = ("a", "area", *_EMBEDDING)
_WORDS_OF_A_LINE = 5


class References:
    """Finds links and images. Those on the page's own site become paths, so that moving the site is not an edit."""

    def __init__(self, url: str, base: str, secrets: Secrets, *, is_xml: bool = False) -> None:
        self._is_xml = is_xml
        self._origin = found[0] if (found := _ORIGIN.match(canonical(url))) else ""
        self._base = base
        self._secrets = secrets

    def within(self, elements: Iterable[Element]) -> Iterator[str]:
        """The references of these elements, in page order. A link around an element counts as that element's."""
        for element in elements:
            inner = element.iter("*") if self._is_xml else element.iter(*_REFERRING)
            for one in (*element.iterancestors("a"), *inner):
                yield from self.of(one)
            yield from glued_numbers(element)

    def of(self, element: Element) -> Iterator[str]:
        """The references that the element itself holds."""
        if self._is_xml or element.tag in _REFERRING:
            yield from filter(None, _attributes(element) if self._is_xml else self._shown_by(element))

    def _shown_by(self, element: Element) -> Iterator[str]:
        yield self.target(element.get("href", ""))
        yield element.get("alt", "").strip()
        if element.tag in _EMBEDDING:
            # A lazily loaded image has a placeholder as its `src`.
            source = next(filter(None, map(element.get, ("data-src", "src", "data"))), "")
            first = "".join(element.get("srcset", "").split()[:1]).rstrip(",")
            yield self.target(source or first, is_image=element.tag == "img")

    def target(self, href: str, *, is_image: bool = False) -> str:
        """A link in a form that is stable between checks. Empty if it leads only to the page itself or to a script."""
        if _NO_TARGET.match(href := href.strip()):
            return ""
        if hidden := _HIDDEN_MAIL.search(href):
            key, *address = bytes.fromhex(hidden[1])
            return f"mailto:{bytes(byte ^ key for byte in address).decode(errors='replace')}"
        link = canonical(stable(without_login(self._secrets.scrub(resolve(self._base, href))), is_image=is_image))
        if (origin := _ORIGIN.match(link)) and origin[0] == self._origin:
            link = "/" + link[origin.end() :].removeprefix("/")
        if len(link) > _MAX_CHARS:
            return f"{link[:_MAX_CHARS]}…{sha256(link.encode(errors='ignore')).hexdigest()[:12]}"
        return link


def indentation(text: str) -> Iterator[str]:
    """Describe each run of equally indented lines by its first words, since the recorded text loses its spacing."""
    lines = (line.expandtabs() for line in text.splitlines() if line.strip())
    for width, run in groupby(lines, lambda line: len(line) - len(line.lstrip())):
        if width:
            words = " ".join(next(run).split(maxsplit=_WORDS_OF_A_LINE)[:_WORDS_OF_A_LINE])
            yield f"{counted(1 + sum(1 for _ in run), 'line')} indented by {width}: {words}"


def _attributes(element: Element) -> Iterator[str]:
    for name, value in sorted(cast(list[tuple[str, str]], element.items())):
        yield f"{name}={stable(value) if is_web(value) else value}"
