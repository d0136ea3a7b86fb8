"""What a digest or a burst summary says."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any
from zoneinfo import ZoneInfo

from watchline.consumers.delivery.content import Content, Paragraph, joined, line_of, shown, with_command
from watchline.consumers.delivery.item_content import MessageItem, MessageStory
from watchline.consumers.delivery.routes import MOST_STORIES, Route
from watchline.consumers.delivery.variables import Wording
from watchline.events import times
from watchline.events.alerts import DigestCoverage, DigestMade, why_it_fits
from watchline.events.errors import NotFoundError
from watchline.events.item_events import SKIP, ItemSeen
from watchline.projections.origins import Origins
from watchline.projections.read_model import ReadModel
from watchline.text.headings import cut, heading
from watchline.text.plurals import counted, joined_with_and

_SOURCES_OF_A_BURST = 8
_SUBJECT_CHARS = 110
"""The room for the titles in a subject line."""
_NAME_CHARS = 40


def digest_text(state: ReadModel, position: int, zone: str = "") -> str:
    """All of the digest at this position, with nothing cut, and with the items that it held back."""
    if not (event := state.log.event_of(DigestMade, position)):
        raise NotFoundError(f"event {position} is not a digest; `watchline log show {position}` shows what it is")
    return joined(Digest(state, position, event.payload, zone).whole())


class _Rows(Sequence[Paragraph]):
    """A lazy sequence of rows: each row is made on first use."""

    def __init__(self, count: int, row: Callable[[int], Paragraph]) -> None:
        self._numbers, self._row = range(count), cache(row)

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, number: Any) -> Any:
        return self._row(self._numbers[number])


class Digest:
    def __init__(self, state: ReadModel, position: int, made: DigestMade, zone: str) -> None:
        made = state.routing.readable(made)
        self._state, self._made, self._zone = state, made, ZoneInfo(zone or "UTC")
        self._command = f"watchline routes show {position}"
        self._positions = list(chain.from_iterable(made.stories))
        self._is_burst = made.occasion == "burst" and bool(self._positions)
        self._sources = Origins(state.log).counts(self._positions) if self._is_burst else []
        self._story = cache(self._read_story)
        self._reasons = {one.cause: one for one in made.reasons}

    def content(self, document: dict[str, object], worded: Wording, route: Route) -> Content:
        def row(number: int) -> Paragraph:
            return worded(self._story(number).row(has_summary=not self._is_burst), self._story(number).values)

        count = len(self._made.stories)
        rows = _Rows(min(count, route.stories_named if self._is_burst else MOST_STORIES), row)
        opening = self._opening(_SOURCES_OF_A_BURST)
        return Content(self._subject(), opening, self._command, document, rows, count, list(self._endings()))

    def whole(self) -> Iterator[Paragraph]:
        yield self._opening(len(self._sources))
        yield from (self._read_story(number).row(is_whole=True) for number in range(len(self._made.stories)))
        if held := [one.cause for one in self._made.held]:
            yield [
                line_of("Held back, as the route was told the same story:"),
                *map(MessageItem.headline, self._items(held)),
            ]
        yield from filter(None, [next(self._endings())])

    def document(self) -> dict[str, object]:
        """The JSON fields that programs get beside the payload: every item, in the digest's order."""

        def reason(number: int) -> dict[str, object]:
            return {"reason": why} if (why := self._why(self._made.stories[number][0])) else {}

        stories = (number for number, story in enumerate(self._made.stories) for _ in story)
        items = zip(self._items(self._positions), stories, strict=False)
        held = zip(self._items([one.cause for one in self._made.held]), self._made.held, strict=False)
        return {
            "subject": self._subject(),
            "items": [_as_json(item) | {"story": number} | reason(number) for item, number in items],
            "held_items": [_as_json(item) | {"told": one.told} for item, one in held],
        }

    def _items(self, positions: Sequence[int]) -> Iterator[MessageItem]:
        return (MessageItem(self._state, event) for event in self._state.log.events_at(positions))

    def _read_story(self, number: int) -> MessageStory:
        lead, *others = self._made.stories[number]
        return MessageStory(self._state, self._made.route, self._state.log.event_at(lead), others, self._why(lead))

    def _why(self, lead: int) -> str:
        """Why the story fits the person's interests.

        The event refers to the liked item and does not quote it, so erasing that item leaves no copy.
        """
        if not (reason := self._reasons.get(lead)):
            return ""
        liked = self._state.log.event_of(ItemSeen, reason.like) if reason.like else None
        cause = heading(liked.payload.title, liked.payload.summary) if liked else reason.interest
        return shown(why_it_fits(cause, reason.how, self._person))

    @property
    def _person(self) -> str:
        """The word "you" for the default person, and otherwise the person's name, since others may read the route."""
        return "you" if self._made.ordered_for in (None, "me") else str(self._made.ordered_for)

    def _subject(self) -> str:
        """The subject line. Any warning comes before the titles, since a phone shows only the start of a subject."""
        made, count = self._made, len(self._made.stories)
        missed = [one.title for one in made.coverage.not_covered] if made.coverage else []
        if not count:
            return shown(f"{made.route}: nothing new" + (f", but not covered: {_listed(missed, 2)}" if missed else ""))
        titles = [cut(self._story(0).lead.gist(), _SUBJECT_CHARS)]
        for number in range(1, 1 if self._is_burst else min(count, 3)):
            if len("; ".join(longer := [*titles, self._story(number).lead.gist()])) > _SUBJECT_CHARS:
                break
            titles = longer
        if self._is_burst:
            sources = _listed([title for title, _ in self._sources], 2)
            return shown(f"{made.route}: {self._item_count()} from {sources}, led by {titles[0]}")
        warning = f" ({counted(len(missed), 'source')} not covered)" if missed else ""
        more = f"; and {count - len(titles):,} more" if count > len(titles) else ""
        return shown(f"{made.route}{warning}: {'; '.join(titles)}{more}")

    def _item_count(self) -> str:
        return counted(len(self._positions), "item", commas=True)

    def _opening(self, most_sources: int) -> Paragraph:
        made, count = self._made, len(self._made.stories)
        if self._is_burst:
            each = [f"{cut(title, _NAME_CHARS)} ({items:,})" for title, items in self._sources[:most_sources]]
            each += [counted(rest, "more source")] if (rest := len(self._sources) - len(each)) else []
            title, note = (
                f"{self._item_count()} at once",
                f"From {joined_with_and(each)}. The most important come first.",
            )
        else:
            title = counted(count, "story", "stories", commas=True) if count else "nothing new"
            note = f"{self._item_count()} since" if count else "Since"
            note += f" {self._time(made.since)}."
            if made.ordered_for:
                whose = "your" if self._person == "you" else shown(f"{self._person}'s")
                none = f"None fits what is known of {whose} interests, so the most important come first."
                note += f" Those that fit {whose} interests come first." if made.reasons else f" {none}"
        lines = [line_of(f"{made.route}: {title}", "heading"), line_of(note, "note")]
        return [*lines, with_command("Matching", shown(made.query))] if made.query else lines

    def _endings(self) -> Iterator[Paragraph]:
        """Yield ever shorter endings: first the counts' commands are dropped, then the reasons, and last the names."""
        made, coverage = self._made, self._made.coverage
        query = f" {shlex.quote(shown(made.query))}" if 0 < len(made.query) <= 80 and made.query[0] != "-" else ""
        quiet = [
            (made.skipped, "skipped", "by the rules", f"watchline inbox --all --class {SKIP}{query}"),
            (made.muted, "muted", "with their sources", f"watchline inbox --all is:muted{query}"),
            (made.damped, "damped", "as noise", "watchline damped"),
            (len(made.held), "held back", "as already told", self._command),
        ]
        counts = [with_command(f"{count:,} {what} {why}", command) for count, what, why, command in quiet if count]
        brief = ", ".join(f"{count:,} {what}" for count, what, *_ in quiet if count)
        for lines in self._coverage(coverage) if coverage else [[]]:
            yield [*counts, *lines]
            if brief:
                has_command = any(span.style == "code" for line in lines for span in line.spans)
                yield [line_of(brief, "note") if has_command else with_command(brief, self._command), *lines]

    def _coverage(self, coverage: DigestCoverage) -> Iterator[Paragraph]:
        noun, pushed = "source", ""
        if coverage.pushed:
            noun, pushed = "fetched source", f"Watchline has only what was sent to {_listed(list(coverage.pushed), 3)}."
        missed, sources = coverage.not_covered, counted(coverage.sources, noun, commas=True)
        until = f" up to {self._time(coverage.until)}" if coverage.until else ""
        if not missed:
            said = {0: "" if pushed else "It has no source to cover.", 1: f"Its one {noun} was covered{until}."}
            covered = said.get(coverage.sources, f"All {sources} were covered{until}.")
            yield [line_of(f"{covered} {pushed}".strip(), "note")]
            return
        verdict = f"{len(missed):,} of {sources} {'was' if len(missed) == 1 else 'were'} not covered"
        each = (line_of(f"- {one.title}: {'; '.join(one.reasons)}".removesuffix(": "), "warning") for one in missed)
        notes = [line_of(pushed, "note")] if pushed else []
        yield [line_of(f"{verdict}, so something may be missing:", "warning"), *each, *notes]
        titles = [one.title for one in missed]
        yield [line_of(f"{verdict}: {_listed(titles, len(titles))}.", "warning")]
        for most in (most for most in (30, 10, 3, 1) if most < len(titles)):
            yield [with_command(f"{verdict}: {_listed(titles, most)}. For all", self._command, "warning")]
        yield [with_command(verdict, self._command, "warning")]

    def _time(self, stamp: str) -> str:
        moment = times.parse(stamp).astimezone(self._zone)
        return f"{moment:%a} {moment.day} {moment:%b %Y, %H:%M %Z}"


def _as_json(item: MessageItem) -> dict[str, object]:
    diff = {} if item.diff is None else {"diff": item.diff_fields()}
    return {"position": item.position, **item.payload.model_dump(mode="json"), **diff}


def _listed(names: Sequence[str], most: int) -> str:
    rest = [f"{len(names) - most:,} more"] if len(names) > most else []
    return joined_with_and([*(cut(name, _NAME_CHARS) for name in names[:most]), *rest])
