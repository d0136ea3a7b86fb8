"""What a message says, before a receiver writes it in its own markup, and how it is cut to fit. Pure.

Fetched text is kept apart from styles and links, so that each receiver can escape it in its own way.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

import orjson

from watchline.text.escaping import one_line, web_uri
from watchline.text.masking import links_masked, masked
from watchline.text.plurals import counted

_LONGEST_LINK = 2000
_NOTICE_CHARS = 70
_ENDING_CHARS = 250
"""An ending may take half of a message, or this much of a short one."""
_MARKS = {"aside": (" (", ")"), "gone": ("[-", "-]"), "come": ("{+", "+}")}


class Span(NamedTuple):
    text: str
    style: Literal["", "aside", "code", "gone", "come", "address", "markup"] = ""
    """An "address" is a link that is spelled out. Only a route's own template gives "markup", which is not escaped."""
    link: str = ""

    def marked(self) -> str:
        """The text, with the marks that stand for its style in plain text."""
        before, after = _MARKS.get(self.style, ("", ""))
        return before + self.text + after


Role = Literal["", "heading", "title", "change", "summary", "note", "warning", "template"]


class Line(NamedTuple):
    spans: Sequence[Span]
    role: Role = ""


Paragraph = Sequence[Line]
Size = Callable[[Line], int]


def shown(text: str) -> str:
    """Fetched text made fit for a message: on one line, with the secrets in its links masked."""
    return one_line(links_masked(text))


def shown_link(link: str) -> str:
    """The masked link. Empty if it is not a web address, or is too long for browsers and would crowd out the text."""
    return uri if len(uri := web_uri(masked(link))) <= _LONGEST_LINK else ""


def line_of(text: str, role: Role = "") -> Line:
    return Line([Span(shown(text))], role)


def linked(text: str, link: str) -> list[Span]:
    """Spans for a text and its link. A text that looks like an address is never the label of a different address."""
    if link and ("://" in text or "www." in text.lower()):
        return [Span(f"{text} "), Span(link, "address")]
    return [Span(text, link=link)]


def listed(title: str, link: str) -> Line:
    return Line([Span("- "), *linked(shown(title), shown_link(link))])


def with_command(text: str, command: str, role: Role = "note") -> Line:
    return Line([Span(f"{text}: "), Span(command, "code")], role)


def plain(line: Line, escaped: Callable[[Span], str] = Span.marked) -> str:
    """The line as plain text, followed by its links. A title's link goes on its own line."""
    links = (escaped(Span(span.link, "address")) for span in line.spans if span.link)
    return ("\n" if line.role == "title" else " ").join(["".join(map(escaped, line.spans)), *links])


def joined(paragraphs: Iterable[Paragraph], written: Callable[[Line], str] = plain) -> str:
    return "\n\n".join("\n".join(map(written, lines)) for lines in paragraphs)


def length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2  # Count UTF-16 units as JavaScript does: never less than `len`.


class Content(NamedTuple):
    subject: str
    opening: Paragraph
    """The whole message, unless it is a digest."""
    full_text_command: str
    """The command that shows the full text. A message that has to be cut names it."""
    event: dict[str, object]
    """The event as JSON data. For a receiver that people read, it has no payload."""
    stories: Sequence[Paragraph] = ()
    """A digest's stories. The sequence may be lazy, and read each story from the log on first use."""
    story_count: int = 0
    """The total number of stories, including those that `stories` leaves out."""
    endings: Sequence[Paragraph] = ((),)
    """The ending, and ever shorter forms of it. One of them is always sent whole."""

    def text_within(self, limit: int, written: Callable[[Line], str] = plain) -> str:
        return joined(self.within(limit, lambda line: length(written(line))), written)

    def json_within(self, limit: int) -> str:
        """The whole event, and as much of the text as fits."""
        return orjson.dumps({**self.event, "text": self.text_within(limit)}).decode()

    def within(self, limit: int, size: Size) -> list[Paragraph]:
        """The paragraphs that fit. Summaries are dropped before stories, and a notice counts what is left out."""
        longest_ending = max(limit // 2, min(limit - _NOTICE_CHARS, _ENDING_CHARS))
        ending = next((one for one in self.endings if _size(one, size) <= longest_ending), self.endings[-1])
        room = limit + 2 - _size(ending, size)  # No break follows the last paragraph.
        return list(filter(None, [*self._before_ending(room, size), ending]))

    def _before_ending(self, room: int, size: Size) -> list[Paragraph]:
        unread = self._more(self.story_count - len(self.stories))
        if (left := room - _size(self.opening, size) - _size(unread, size)) >= 0:
            for stories in (self.stories, map(_brief, self.stories)):
                if len(kept := _fitting(stories, left, size)) == len(self.stories):
                    return [self.opening, *kept, unread]
        was_cut = with_command("… cut to fit. For all of it", self.full_text_command)
        if not self.stories:
            return [[*_cut(self.opening, room - size(was_cut) - 1, size), was_cut]]
        room -= max(_size(self._more(self.story_count), size), _size([was_cut], size))
        opening = _cut(self.opening, room, size)
        room -= _size(opening, size)
        kept = _fitting(map(_brief, self.stories), room, size)
        if not kept and (start := _cut(_brief(self.stories[0]), room, size)):
            kept = [start]
        return [opening, *kept, self._more(self.story_count - len(kept)) or [was_cut]]

    def _more(self, count: int) -> Paragraph:
        stories = counted(count, "more story", "more stories", commas=True)
        return [with_command(f"… and {stories}", self.full_text_command)] if count else []


def _size(lines: Paragraph, size: Size) -> int:
    """The paragraph's size, counting the break after each line and the empty line after the last."""
    return sum(size(line) + 1 for line in lines) + bool(lines)


def _brief(story: Paragraph) -> Paragraph:
    return [line for line in story if line.role != "summary"]


def _fitting(stories: Iterable[Paragraph], room: int, size: Size) -> list[Paragraph]:
    kept = []
    for story in stories:
        if (room := room - _size(story, size)) < 0:
            break
        kept.append(story)
    return kept


def _cut(lines: Paragraph, room: int, size: Size) -> Paragraph:
    """Cut at the end of a line, unless that would leave half of the room empty."""
    kept: list[Line] = []
    left = room - 1
    for line in lines:
        if (needed := size(line) + 1) > left:
            return [*kept, *_start(line, left - 1, size)] if left > room // 2 else kept
        kept.append(line)
        left -= needed
    return kept


def _start(line: Line, room: int, size: Size) -> Paragraph:
    """As much of the line as fits, if any. An address is dropped, not cut, since half of it would lead elsewhere."""

    def first(count: int) -> Line:
        spans = []
        for span in line.spans:
            if len(span.text) > count:
                spans.append(Span("…") if span.style == "address" else span._replace(text=f"{span.text[:count]}…"))
                break
            spans.append(span)
            count -= len(span.text)
        return Line(spans, line.role)

    if size(first(1)) > room:
        line = Line([span._replace(link="") for span in line.spans], line.role)
    count = bisect_right(range(1, room), room, key=lambda count: size(first(count)))
    return [first(count)] if count else []
