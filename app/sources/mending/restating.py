"""Which changes to items' texts were caused by a move, and so are not edits. Pure.

Nobody is told of a change that is put down to the move, so any changed words specific to one item make it an edit.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from watchline.events.versions import Texts
from watchline.text.links import link_key

_ADDRESS = re.compile(r"https?://[^\s<>]*[\w/]")
_LAST_SEGMENT = re.compile(r"([^/]*?)(?:/index)?(?:\.html?|\.php)?/?([?#].*)?$")
_ELLIPSIS = re.compile(r"…|\.\.\.")
_TEASER_END_CHARS = 200
_CUT_CHARS = 12
_NEARLY_ALL = 0.8


def changed_by_the_move(changes: Sequence[tuple[Texts, Texts]], listed: int) -> set[int]:
    """The indexes of the (old, new) pairs that only the move changed. `listed` counts the unchanged items too."""
    tally = Counter(word for was, now in changes for word in _changed_words(was, now))
    template = {word for word, items in tally.items() if items > _NEARLY_ALL * listed}
    relinked = {at for at, (was, now) in enumerate(changes) if _without_hosts(was) == _without_hosts(now)}
    reformatted = {at for at, one in enumerate(changes) if at not in relinked and _is_reformatted(*one, template)}
    return relinked | reformatted if len(reformatted) > max(2, listed / 2) else relinked


def slug_of(link: str) -> str:
    """The end of a link, which tends to outlast a change of host and of folders."""
    path = link_key(link).partition("//")[2].partition("/")[2][-300:]
    return "".join(found.groups("")) if (found := _LAST_SEGMENT.search(path)) else ""


def words_in(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _without_hosts(texts: Texts) -> tuple[object, ...]:
    bodies = (_ADDRESS.sub(lambda found: slug_of(found[0]), text or "") for text in (texts.summary, texts.content))
    return words_in(texts.title), *bodies


def _prose(text: str) -> list[str]:
    return words_in(_ADDRESS.sub("", text))


def _changed_words(was: Texts, now: Texts) -> set[str]:
    changed: set[str] = set()
    for texts in ((was.summary, now.summary), (_fullest(was), _fullest(now))):
        old, new = (Counter(_prose(text)) for text in texts)
        changed |= {*(old - new), *(new - old)}
    return changed


def _fullest(texts: Texts) -> str:
    return texts.content or texts.summary


def _is_reformatted(was: Texts, now: Texts, template: set[str]) -> bool:
    if (title := words_in(was.title)) != words_in(now.title):
        return False
    noise = template.union(title)  # A footer often repeats the title.
    # A new summary may be any excerpt of the article, cut within a word.
    own = {*_prose(now.summary)} - {*_prose(was.summary), *_prose(_fullest(was)), *_prose(_fullest(now)), *noise}
    if len(own) > bool(_ELLIPSIS.search(now.summary)):
        return False
    has_two_articles = all(_fullest(one) != one.summary for one in (was, now))
    return _says_no_more(_fullest(was), _fullest(now), noise) or (
        not has_two_articles and _says_no_more(was.summary, now.summary, noise)
    )


def _says_no_more(was: str, now: str, noise: Collection[str]) -> bool:
    """Whether the new text is the old one, the start of it, or the whole of which the old one was a teaser."""
    old, new = ([word for word in _prose(text) if word not in noise] for text in (was, now))
    if _is_teaser(now, was):
        new = new[:-1]  # It may be cut within a word.
    elif _is_teaser(was, now):
        old = old[:-1]
        new = new[: len(old)]
    return new == old[: len(new)]


def _is_teaser(text: str, other: str) -> bool:
    """Whether `text` ends in an ellipsis where `other` goes on."""
    ends = [*_ELLIPSIS.finditer(text, max(0, len(text) - _TEASER_END_CHARS))]
    return bool(ends) and text[: ends[-1].end()][-_CUT_CHARS:] not in other
