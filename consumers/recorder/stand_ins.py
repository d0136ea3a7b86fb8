"""Recognise known items in which only a secret's stand-in (`***` or `${NAME}`) has changed. That is no edit. Pure.

It happens when a token that an old log holds is now hidden, and when a secret gets, loses or changes its `${NAME}`.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from watchline.consumers.recorder.articles import with_article_of
from watchline.consumers.recorder.diff import item_seen
from watchline.consumers.recorder.edits import Recall
from watchline.consumers.recorder.identity import Match
from watchline.events.checks import Check
from watchline.events.entries import Entry
from watchline.events.item_events import ItemSeen, ItemsRekeyed, Rekeyed
from watchline.events.payloads import Payload
from watchline.events.versions import Texts
from watchline.projections.items.queries import Item
from watchline.projections.sources.state import SourceState
from watchline.text.masking import HIDDEN, SECRET_NAME
from watchline.text.scrubbing import Scrubber

# An earlier release took any `pass` for a password, and hid its value in every entry.
_PASS = re.compile(r"(?i)[?&;](pass=)([^&\s*$]+)")
_HASH = re.compile("[0-9a-f]{64}")
_CUT_AT_MOST = 500
"""Hiding a token moves the place at which a long summary is cut, by at most this many characters."""


def scrubbed(entries: Sequence[Entry], scrubber: Scrubber | None) -> Sequence[Entry]:
    """The entries without any token that the log holds. A source may still echo one that has been replaced."""
    if not scrubber:
        return entries
    scrub = scrubber.scrub
    return [
        replace(
            entry,
            id=scrub(entry.id),
            title=scrub(entry.title),
            summary=scrub(entry.summary),
            summary_rest=scrub(entry.summary_rest),
            summary_html=scrub(entry.summary_html),
            outline=scrub(entry.outline),
            link=scrub(entry.link),
            html=scrub(entry.html),
            content=scrub(entry.content),
            author=scrub(entry.author),
            tags=tuple(map(scrub, entry.tags)),
            references=entry.references and tuple(map(scrub, entry.references)),
            enclosures=tuple(replace(one, url=scrub(one.url)) for one in entry.enclosures),
        )
        for entry in entries
    ]


def restated(
    source: SourceState, history: Sequence[Item], check: Check, entries: Sequence[Entry], recall: Recall
) -> tuple[list[Payload], list[Item]]:
    """The events that silently record such items with their new stand-ins, and the history after those events."""
    if not history:
        return [], []
    stand_ins = _StandIns(source, check.secret_names)
    known = {(item.entry_id, item.hash, item.content_hash) for item in history}
    unknown = [one for one in entries if (one.id, one.hash, one.content_hash) not in known and stand_ins.are_in(one)]
    if not unknown:
        return [], list(history)
    shown = {(entry.id, entry.hash, entry.content_hash) for entry in entries}
    wanted = {stand_ins.name(entry.id, entry.link) for entry in unknown}
    by_text: dict[tuple[str, str], list[tuple[Item, ItemSeen]]] = defaultdict(list)
    by_id: dict[str, Item] = {}
    ids = {item.entry_id for item in history}
    for item in history:
        name = stand_ins.name(item.entry_id, item.link)
        if name in wanted and (item.entry_id, item.hash, item.content_hash) not in shown:
            by_id[stand_ins.hidden(item.entry_id)] = item
            if item.position is not None and (name or not item.left_at):
                before = recall(item).recent[-1].item
                by_text[name, stand_ins.opening(before)].append((item, before))

    events: list[Payload] = []
    moved, changed = [], {}
    for entry in unknown:
        alike = by_text[stand_ins.name(entry.id, entry.link), stand_ins.opening(entry)]
        if alike:
            item, before = alike[-1]
            now = item_seen(source, check, Match(entry, item.id, item), "edited" if item.untold else "baseline", None)
            if item.id not in changed and stand_ins.explain(before, now):
                alike.pop()
                events.append(with_article_of(before, now))
                changed[item.id] = item._replace(
                    entry_id=entry.id, link=entry.link, hash=entry.hash, content_hash=entry.content_hash, untold=False
                )
                continue
        # The words changed too. Rekey the item, so that the diff reports an edit and not a new item.
        former = by_id.get(stand_ins.hidden(entry.id))
        if former and entry.id not in ids and former.id not in changed and stand_ins.same(former.entry_id, entry.id):
            moved.append(Rekeyed(item_id=former.id, entry_id=entry.id, link=entry.link))
            changed[former.id] = former._replace(entry_id=entry.id, link=entry.link)
    events += [ItemsRekeyed(source_id=check.source_id, items=moved)] if moved else []
    return events, [changed.get(item.id, item) for item in history]


class _StandIns:
    def __init__(self, source: SourceState, names: Sequence[str]) -> None:
        self._names = set(names)
        self._is_private = HIDDEN in source.url or "${" in source.url or bool(_PASS.search(source.url))
        self._passes = {
            (word if len(word) > 3 else name + word): (HIDDEN if len(word) > 3 else name + HIDDEN)
            for name, word in _PASS.findall(source.url)
        }

    def hidden(self, text: str) -> str:
        """The text with `***` in place of everything that may be a stand-in."""
        return self._without_passes(SECRET_NAME.sub(HIDDEN, text))

    def same(self, was: str, text: str) -> bool:
        """Whether they differ only in stand-ins. A `${NAME}` counts if it is the source's own, or has vanished."""
        names = self._names | (set(SECRET_NAME.findall(was)) - set(SECRET_NAME.findall(text)))
        was, text = (SECRET_NAME.sub(lambda name: HIDDEN if name[1] in names else name[0], one) for one in (was, text))
        return was == self._without_passes(text, was)

    def _without_passes(self, text: str, before: str = "") -> str:
        """Hide the `pass` values, except one that the recorded text spells out too."""
        for word, stand_in in self._passes.items():
            text = text if word in before else text.replace(word, stand_in)
        return text

    def are_in(self, entry: Entry) -> bool:
        texts = (entry.id, entry.title, entry.summary, entry.summary_rest, entry.content, entry.author)
        markup = (entry.summary_html, entry.html, *(entry.references or ()), *(one.url for one in entry.enclosures))
        return HIDDEN in self.hidden("\n".join((*texts, *markup)))

    def name(self, entry_id: str, link: str) -> str:
        """The id with its stand-ins hidden. Empty for an id that is a hash of the text, and so changes with it."""
        return "" if not link and _HASH.fullmatch(entry_id) else self.hidden(entry_id)

    def opening(self, one: Entry | ItemSeen) -> str:
        return self.hidden(f"{one.title}\n{one.summary}")[:_CUT_AT_MOST]

    def explain(self, before: ItemSeen, now: ItemSeen) -> bool:
        """Whether two versions differ, and in stand-ins alone."""
        old, new = Texts.of(before), Texts.of(now)
        if now.summary_rest and not before.content_hash:
            kept = max(0, len(old.summary) - _CUT_AT_MOST)
            old, new = old._replace(summary=old.summary[:kept]), new._replace(summary=self.hidden(new.summary)[:kept])
        pairs = [(was, text or "") for was, text in zip(old, new, strict=True) if was is not None]
        if not all(self.same(was, text) for was, text in pairs):
            return False
        # An earlier release's record is read without its token, though its hash was taken with it.
        was_spelt_out = self._is_private and not before.content_hash and before.hash != now.hash
        return was_spelt_out or any(was != text for was, text in pairs)
