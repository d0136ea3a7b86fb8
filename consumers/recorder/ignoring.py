"""Applies a source's `ignore`. Old and new versions are both read under today's rules, so changing them is no edit."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import partial

from watchline.consumers.recorder.identity import Match, identify
from watchline.events.checks import Check
from watchline.events.entries import Entry
from watchline.events.item_events import Damped, ItemSeen
from watchline.events.versions import Past, Texts, recorded_fields
from watchline.projections.items.queries import Item
from watchline.system.deadlines import within
from watchline.text.ignore_rules import pattern_of, selectors_in
from watchline.text.markup import plain
from watchline.text.patterns import GIVEN_UP

logger = logging.getLogger(__name__)

NOTHING = Texts("", "", "", "", "")
"""The texts that remain of a row when a selector matches the whole row."""

_SECONDS = 1.0
_SELECTOR_SECONDS = 10.0
_CHARACTERS_A_SECOND = 1_000_000
_LEFT_ITEMS = 200
"""How many of the items that have left the source are compared with an unknown entry."""


class Ignoring:
    """Applies `ignore` during one check. All searches share one time budget, which grows with the text searched."""

    def __init__(self, check: Check, recall: Callable[[Item], Past]) -> None:
        self._recall = recall
        self._source_id = check.source_id
        self._rules = check.ignore
        self._selectors = selectors_in(check.ignore)
        self._patterns = [rule for rule in check.ignore if rule not in self._selectors]
        self._seconds_left = _SECONDS
        self._counted: dict[Hashable, Texts] = {}

    def __bool__(self) -> bool:
        return bool(self._rules)

    def counted(self, item: ItemSeen) -> Texts:
        """The texts without their ignored parts. Raises TimeoutError."""
        if not self:
            return Texts.of(item)
        key = (item.hash, item.content_hash, item.title, item.outline, item.summary_html, item.html, item.html_patch)
        if key not in self._counted:
            self._counted[key] = self._without_ignored(item)
        return self._counted[key]

    def _unselected(self, item: ItemSeen) -> Texts | None:
        from watchline.consumers.recorder.unselected import unselected  # Here, so that few runs load lxml.

        if not self._selectors:
            return unselected(item, ())
        if self._seconds_left <= 0:
            raise TimeoutError
        try:
            return within(_SELECTOR_SECONDS, partial(unselected, item, self._selectors), TimeoutError())
        except TimeoutError:
            self._give_up(", ".join(self._selectors))
            raise

    def _give_up(self, rule: str) -> None:
        logger.warning("%s: ignore %s timed out, so its changes are told; simplify it", self._source_id, rule)
        self._seconds_left = 0

    def _without_ignored(self, item: ItemSeen) -> Texts:
        if (texts := self._unselected(item)) is None:
            return NOTHING
        title, summary, content, references, attachments = (text and self._unmatched(text) for text in texts)
        title, summary, content = plain(title or ""), plain(summary or ""), content and plain(content)
        if references:
            # Numbers that the markup joins are listed apart as well, and go when the text loses them.
            lines = filter(None, map(str.strip, references.split("\n")))
            references = "\n".join(
                one for one in lines if one.strip("0123456789., ") or one.replace(" ", "") in summary
            )
        if references is not None and title == summary:
            title = ""
        return Texts(title, summary, "" if content == summary else content, references, attachments)

    def identify(self, history: Sequence[Item], entries: Sequence[Entry], last_check: str | None) -> list[Match]:
        """Like `identity.identify`, but also pair entries known only by their text, if an ignored part changed."""
        matches = identify(history, entries, last_check)
        if not self or all(match.known for match in matches):
            return matches
        listed = {match.item_id for match in matches}
        unknown = {number: match.entry for number, match in enumerate(matches) if not match.known}
        links = {entry.link for entry in unknown.values()}
        unlisted = [item for item in history if item.position and item.id not in listed and item.link in links]
        unlisted = [one for one in unlisted if one.left_at][-_LEFT_ITEMS:] + [
            one for one in unlisted if not one.left_at
        ]
        if not unlisted:
            return matches
        try:
            items = {item: self._keys(item.entry_id, self._recall(item).recent[-1].item) for item in unlisted}
            keyed = {
                number: self._keys(entry.id, ItemSeen.model_construct(item_id=entry.id, **recorded_fields(entry)))
                for number, entry in unknown.items()
            }
        except TimeoutError:
            return matches
        for level in (0, 1):
            groups: dict[Hashable, tuple[list[int], list[Item]]] = defaultdict(lambda: ([], []))
            for number, keys in keyed.items():
                groups[keys[level]][0].append(number)
            for item, keys in items.items():
                groups[keys[level]][1].append(item)
            for key, (numbers, alike) in groups.items():
                if key and (level == 0 or len(numbers) == len(alike) == 1):
                    present = [item for item in alike if not item.left_at]
                    for number, item in zip(reversed(numbers), present or alike, strict=False):
                        matches[number] = Match(unknown[number], item.id, item)
                        del keyed[number], items[item]
        return matches

    def _keys(self, entry_id: str, item: ItemSeen) -> tuple[Hashable, Hashable]:
        """Two matching keys: one that is equal for an unchanged item, and one that is equal for an edited row.

        Both are None if the item has no text left to compare.
        """
        title, summary, *_ = self.counted(item)
        is_known_by_title = item.references is not None and entry_id == item.title
        own_id = "" if is_known_by_title or _is_a_digest(entry_id) else entry_id
        if not (title or summary):
            return None, None
        return (own_id, item.link, title, summary), is_known_by_title and (title or summary)

    def _unmatched(self, text: str) -> str:
        for rule in self._patterns:
            if self._seconds_left <= 0:
                raise TimeoutError
            self._seconds_left += len(text) / _CHARACTERS_A_SECOND + 0.0001
            started = time.thread_time()
            try:
                text = pattern_of(rule).sub("", text, timeout=self._seconds_left)
            except GIVEN_UP:
                self._give_up(rule)
                raise TimeoutError from None
            self._seconds_left -= time.thread_time() - started
        return text


def held_back(row: Match) -> Damped:
    """The `Damped` record that counts a new, ignored row. It follows the baseline event that holds the row's text."""
    entry = row.entry
    return Damped(item_id=row.item_id, hash=entry.hash, content_hash=entry.content_hash, streak=1, reason="ignored")


def _is_a_digest(entry_id: str) -> bool:
    return len(entry_id) == 64 and not entry_id.strip("0123456789abcdef")
