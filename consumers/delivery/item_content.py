"""What a message says of an item, and of the other items of its story."""

from collections.abc import Sequence
from functools import cached_property
from typing import cast

from watchline.consumers.classifier.reasons import reason_in_words
from watchline.consumers.delivery.content import Line, Span, line_of, linked, plain, shown, shown_link, with_command
from watchline.consumers.delivery.edits import change_line, change_spans, changed_in, changed_since
from watchline.consumers.delivery.variables import Address, Values
from watchline.events.envelope import Event
from watchline.events.item_events import ItemClassified, ItemSeen
from watchline.events.payloads import Payload
from watchline.events.word_diff import WordDiff
from watchline.projections.read_model import ReadModel
from watchline.text.headings import cut, heading
from watchline.text.plurals import counted

_TITLE_CHARS = 500
_SUMMARY_CHARS = 280
_SUBJECT_DIFF_CHARS = 110
_FIELD_CHARS = 10_000
_MOST_OTHERS = 12


class MessageItem:
    """An `item-classified` or an `item-seen`. Its text is read from the log only if it is needed."""

    def __init__(self, state: ReadModel, event: Event[Payload]) -> None:
        self._state = state
        self.position = event.position
        self.payload = payload = cast(ItemClassified | ItemSeen, event.payload)
        self.classified = payload if isinstance(payload, ItemClassified) else None
        self._seen_at = self.classified.cause if self.classified else self.position
        words = payload.first_words if isinstance(payload, ItemClassified) else payload.summary
        self.title = cut(shown(heading(payload.title, shown(words))), _TITLE_CHARS)
        self.link = shown_link(payload.link)

    @cached_property
    def source(self) -> str:
        known = self._state.sources.get(self.payload.source_id)
        return shown(known.title if known else self.payload.source_id)

    @cached_property
    def seen(self) -> Event[ItemSeen] | None:
        return self._state.log.event_of(ItemSeen, self._seen_at)

    @cached_property
    def diff(self) -> dict[str, WordDiff] | None:
        """What changed in each field, or None if the item is not an edit."""
        if self.payload.change != "edited":
            return None
        return changed_in(self._state, self.seen) if self.seen else {}

    @property
    def summary(self) -> str:
        return shown(self.seen.payload.summary) if self.seen else ""

    def command(self) -> str:
        """The command that shows the item's whole text, its changes and its story."""
        return f"watchline explain {self._state.items.stable_id(self._seen_at)}"

    def diff_fields(self) -> dict[str, str]:
        """What changed in each field, as plain text for a receiver that is a program."""
        return {name: plain(Line(change_spans(one.pieces, _FIELD_CHARS))) for name, one in (self.diff or {}).items()}

    def changes(self) -> list[Line]:
        return [change_line(name, one) for name, one in (self.diff or {}).items()]

    def later_changes(self, others: Sequence["MessageItem"]) -> list[Line]:
        """Lines about later edits. A digest may be made after the item was edited, and its route may not take edits."""
        since = changed_since(self._state, self.seen, [one._seen_at for one in others]) if self.seen else {}
        lines = [change_line(name, one) for name, one in since.items()]
        return [line_of("Edited since:", "note"), *lines] if lines else []

    def gist(self) -> str:
        """What changed, or else its title."""
        for name, one in (self.diff or {}).items():
            return plain(change_line(name, one, _SUBJECT_DIFF_CHARS))
        return self.title

    def subject(self) -> str:
        title = f" — {self.title}" if self.diff and "title" not in self.diff else ""
        return f"{self.gist()}{title} ({self._facts()})"

    def headline(self) -> Line:
        return Line([*linked(self.title, self.link), Span(self._facts(), "aside")], "title")

    def _facts(self) -> str:
        if not self.classified:
            return f"{self.source}; {self.payload.change}"
        edited = ", edited" if self.payload.change == "edited" else ""
        others = [label for label in self.classified.labels if label != self.classified.classification]
        labels = f"; {', '.join(others)}" if others else ""
        return shown(f"{self.source}; {self.classified.classification}{edited}{labels}")


class MessageStory:
    """A story as a route is sent it: the lead item, the other items, and the duplicates that were held back."""

    def __init__(
        self, state: ReadModel, route: str, lead: Event[Payload], others: Sequence[int] = (), fit: str = ""
    ) -> None:
        """`fit` says why the story comes early in a digest that is ordered by interest."""
        self._state, self._route, self._others, self._fit = state, route, others, fit
        self.lead = MessageItem(state, lead)

    def in_brief(self) -> list[Line]:
        """The short text for a receiver that is a program, which is given the rest as JSON."""
        summary = "" if self.lead.classified else self.lead.summary
        return [*self.lead.changes(), self.lead.headline(), *([line_of(summary)] if summary else [])]

    def alert(self) -> list[Line]:
        reason = self._reason()
        return [*self.row(is_alert=True), *([line_of(f"Why: {reason}", "note")] if reason else [])]

    def row(self, *, is_whole: bool = False, has_summary: bool = True, is_alert: bool = False) -> list[Line]:
        lead = self.lead
        lines = [*lead.changes(), lead.headline()]
        if self._fit:
            lines.append(line_of(f"{self._fit[0].upper()}{self._fit[1:]}.", "note"))
        if lead.diff == {}:
            lines.append(line_of("What changed is not known, as the earlier text was not recorded.", "note"))
        if has_summary and not lead.diff and lead.summary not in ("", lead.title):
            lines.append(line_of(cut(lead.summary, _SUMMARY_CHARS), "summary"))
        others = self._items(None if is_whole else _MOST_OTHERS)
        if has_summary and not is_alert:
            lines += lead.later_changes(others)
        lines += (line for item in others for line in self._also(item))
        if more := len(self._positions) - len(others):
            count = counted(more, "more item", commas=True)
            lines.append(with_command(f"Also in {count}", lead.command()))
        return lines

    def values(self) -> Values:
        lead, seen = self.lead, self.lead.seen
        return {
            "title": lead.title,
            "link": Address(lead.link),
            "summary": lead.summary,
            "source": lead.source,
            "author": shown(seen.payload.author) if seen else "",
            "published": lead.payload.published or "",
            "change": lead.payload.change,
            "diff": "\n".join(map(plain, lead.changes())),
            "class": lead.classified.classification if lead.classified else "",
            "labels": list(lead.classified.labels) if lead.classified else [],
            "reason": self._fit or shown(self._reason()),
            "also_in": [
                {"source": one.source, "title": one.title, "link": Address(one.link)}
                for one in self._items(_MOST_OTHERS)
            ],
        }

    @cached_property
    def _positions(self) -> list[int]:
        """The other items' positions. Held-back duplicates are looked up only for the items likely to be shown."""
        told = (self.lead.position, *self._others[:_MOST_OTHERS])
        held = (one for position in told for one in self._state.routing.held_for(self._route, position))
        return list(dict.fromkeys([*self._others, *held]))

    def _items(self, count: int | None) -> list[MessageItem]:
        events = self._state.log.events_at(self._positions[:count]) if self._positions else ()
        return [MessageItem(self._state, event) for event in events]

    def _also(self, item: MessageItem) -> list[Line]:
        """A title that differs is shown, so that an item that was joined by mistake is not hidden."""
        opening = Span("Also in " if item.diff is None else "Also edited in ")
        title = [Span(f": {cut(item.title, _SUMMARY_CHARS // 2)}")] if item.title != self.lead.title else []
        return [Line([opening, *linked(item.source, item.link), *title], "note"), *item.changes()]

    def _reason(self) -> str:
        lead = self.lead
        if part := self._state.routing.reason(self._route, lead.position):
            return f"It matches {part}"
        why = reason_in_words(lead.classified.rationale, lead.seen.payload) if lead.classified and lead.seen else ""
        return "" if why.startswith("No rule matched") else why
