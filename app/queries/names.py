"""What a query's fields may name, and the check of a query against that."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING

from watchline.app.config.whitelist.reader import BETWEEN_FOLDERS
from watchline.app.queries.query import BASELINE, Query
from watchline.app.queries.syntax import QUOTES, only_excludes, parse
from watchline.consumers.classifier.rules import Rules
from watchline.events.errors import UsageError, suggest
from watchline.events.item_events import SKIP
from watchline.events.sources import Source
from watchline.projections.inbox.sets import LABELLED, Sets
from watchline.text.masking import tokens_masked

if TYPE_CHECKING:
    from watchline.projections.read_model import ReadModel

STATES = ("new", "edited", "unread", "starred", "done", "muted")

_HOW_TO_MAKE = {
    "source": "`watchline sources add URL` adds one",
    "folder": "a heading in the whitelist makes one",
}


def checked(text: str, sources: Sequence[Source], rules: Rules) -> Query:
    """Parse the query of a view or a route. It runs unattended, so what a search would tolerate is an error here."""
    query = Names(sources, rules).query(text)
    if not query.leaves:
        raise UsageError("the query has no letter or digit to look for")
    if only_excludes(query.text):
        words = tokens_masked(" OR ".join(leaf.typed for leaf in query.leaves))
        raise UsageError(
            f"with nothing to exclude from, -word looks for the word; write -({words}) to exclude, or drop the minus"
        )
    return query


class Names:
    """The names that a query may use. With `state`, also the log's removed sources, former ids, classes and labels."""

    def __init__(self, sources: Sequence[Source], rules: Rules | None, state: "ReadModel | None" = None) -> None:
        self._listed = sources
        self._rules = rules
        self._state = state

    def query(self, text: str) -> Query:
        return parse(text, self.resolve)

    @cached_property
    def keys(self) -> dict[str, int]:
        """The key of each source that the log knows, by the source's id."""
        return {one.id: one.key for one in (self._state.sources.listings() if self._state else ()) if one.id}

    @cached_property
    def sources(self) -> list[Source]:
        listed = {source.id for source in self._listed}
        logged = self._state.sources.listings() if self._state else ()
        removed = (
            Source(id=one.id, title=one.title, kind=one.kind, url=one.url)
            for one in logged
            if one.id and one.id not in listed
        )
        return [*self._listed, *removed]

    def resolve(self, field: str, typed: str) -> list[str]:
        """The names that a typed value stands for. There are several only for a title that several sources share."""
        if field == "source" and (ids := self._source_ids(typed.strip().lower())):
            return ids
        known = list(dict.fromkeys(self._known(field)))
        for key in (_spaced, _loose):
            if found := [name for name in known if key(name) == key(typed)]:
                return found[:1]
        what = f'"is:{typed}"' if field == "is" else f'{field} "{typed}"'
        raise UsageError(tokens_masked(f"there is no {what}; {_fix(field, typed, known)}"))

    def _source_ids(self, wanted: str) -> list[str]:
        for attribute in ("id", "title", "url", "address"):
            if ids := [source.id for source in self.sources if getattr(source, attribute).lower() == wanted]:
                return ids if wanted else []
        key = self._state.sources.former_ids().get(wanted) if self._state else None
        return [name for name in self.keys if self.keys[name] == key]

    def _known(self, field: str) -> Iterable[str]:
        rules, state = self._rules, self._state
        match field:
            case "source":
                return (source.id for source in self.sources)
            case "folder":
                paths = (
                    name.split(BETWEEN_FOLDERS) for name in dict.fromkeys(one.folder for one in self._listed) if name
                )
                return (name for path in paths for name in accumulate(path, lambda a, b: a + BETWEEN_FOLDERS + b))
            case "kind":
                return (*(rules.kinds if rules else ()), *(source.kind for source in self.sources if source.kind))
            case "class":
                return (*(rules.sections if rules else ()), *(state.news.classes() if state else ()), SKIP, BASELINE)
            case "label":
                return (*(rules.labels if rules else ()), *(Sets(state.log.db).under(LABELLED) if state else ()))
        return STATES


def _spaced(name: str) -> str:
    return " ".join(name.split()).casefold()


def _loose(name: str) -> str:
    """A name's form for loose matching: `a/b` matches the folder "a / b", and `spec_change` the class "spec-change"."""
    return re.sub(" ?/ ?", "/", _spaced(QUOTES.sub(" ", name))).replace("_", "-")


def _fix(field: str, typed: str, known: Sequence[str]) -> str:
    if not known:
        return _HOW_TO_MAKE.get(field, "there are none yet")
    if field == "is" and typed.lower() == "read":
        return 'did you mean "-is:unread"?'
    # A folder is often typed without its parents, or without the quotes that its spaces need.
    by_key = {_loose(name).rpartition("/")[2]: name for name in known} | {_loose(name): name for name in known}
    if begun := [name for key, name in by_key.items() if key.startswith(f"{_loose(typed)} ")]:
        return f'did you mean {field}:"{begun[0]}"? In a shell, put the whole query in single quotes'
    if close := get_close_matches(_loose(typed), by_key, n=1):
        return f'did you mean "{by_key[close[0]]}"?'
    return suggest(typed, known) + "; `labels` in a rule gives one more" * (field == "label")
