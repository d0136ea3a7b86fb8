"""Whether a comment or CDATA section quotes entries, or was left open and swallowed real ones.

Either can be well-formed XML. The sign of an accident is an end tag for an element that began outside it.
"""

import re
import sys
from collections import Counter
from collections.abc import Callable

from watchline.events.errors import SourceError

ENTRY_NAME = r"(?:[\w.-]++:)?(?i:item|entry)(?=[\s/>])"
ENTRY_START = re.compile(f"<{ENTRY_NAME}")
ENTRY_TAG = re.compile(f"</?{ENTRY_NAME}")

_TAG = re.compile(r"<(/?)([^\W\d][\w.:-]*+)(?:[\s/][^<>]*+)?>")


def check_comment(text: str, span: tuple[int, int], is_open: Callable[[str], bool]) -> None:
    # A comment that lost its end runs to the end of the next one.
    if _runs_on(text, span, is_open) or text.find("<!--", *span) >= 0:
        raise _swallowed('a comment ("<!--")')


def check_cdata(text: str, span: tuple[int, int], is_field: Callable[[str], bool]) -> None:
    """Fail if the section runs past the end of its own field. An article about feeds may quote "</item><item>"."""
    if _runs_on(text, span, is_field):
        raise _swallowed("a CDATA section")


def _runs_on(text: str, span: tuple[int, int], is_outer: Callable[[str], bool]) -> bool:
    opened: list[str] = []
    counts: Counter[str] = Counter()
    seen_outer = False
    for tag in _TAG.finditer(text, *span):
        name = sys.intern(tag[2].lower())
        if not tag[1]:
            if not tag[0].endswith("/>"):
                opened.append(name)
                counts[name] += 1
            continue
        seen_outer = seen_outer or is_outer(name)
        # Prose that mentions "<title>" makes the real "</title>" look matched, but not the "</item>" after it.
        if ENTRY_TAG.match(tag[0]):
            has_left = is_outer(name) or (seen_outer and not counts[name])
        else:
            has_left = is_outer(name) and not counts[name]
        if has_left:
            return bool(ENTRY_START.search(text, tag.end(), span[1]))
        remaining = counts[name] - 1
        while counts[name] > remaining >= 0:
            counts[opened.pop()] -= 1
    return False


def _swallowed(what: str) -> SourceError:
    return SourceError(f"the feed's XML is broken: {what} is left open and runs on into a later entry")
