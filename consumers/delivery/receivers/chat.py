"""Makes fetched text safe for a chat service, where it must mention nobody and hide no link. Pure.

Chat services have no common escape, so a zero-width space breaks up what they would act on.
"""

import re

from watchline.consumers.delivery.content import Span

_BREAK = "\u200b"
_EVERYONE = r"@(?=everyone|here|(?:channel|all|room)\b)"
# The "@" of a mail address or of a link's path mentions nobody, unless a word such as "everyone" follows it.
# A "(" at the start may follow the "]" that ends a diff's mark.
_ACTIVE = re.compile(rf"(?i)(?<![\w/])@(?=\S)|{_EVERYONE}|\](?=[(:])|^(?=\()")
_TAG = re.compile(r"<(?=[^\s\d=])")
_IN_ADDRESS = re.compile(rf"(?i){_EVERYONE}|[()*]")


def defused(span: Span, *, tags: bool = True) -> Span:
    """Break up the span's mentions and link syntax. Set `tags` if "<", as in `<!channel>`, will not be escaped."""
    if span.style == "markup":
        return span
    if span.style == "address":
        return span._replace(text=_address(span.text))
    text = _ACTIVE.sub(rf"\g<0>{_BREAK}", span.text)
    return Span(_TAG.sub(f"<{_BREAK}", text) if tags else text, span.style, _address(span.link))


def _address(link: str) -> str:
    return _IN_ADDRESS.sub(lambda found: f"%{ord(found[0]):02X}", link)
