"""Editing whitelist lines. No other byte is changed, and each result is parsed again before it is returned."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from watchline.app.config.whitelist.entry import IdAllocator, NewFeed, encodable, entry_for, escaped, feed_key, words
from watchline.app.config.whitelist.lines import commented_breaks, entry_lines, visible_lines
from watchline.app.config.whitelist.options import with_option
from watchline.app.config.whitelist.reader import (
    BETWEEN_FOLDERS,
    WhitelistEntry,
    folders_by_line,
    parse_whitelist,
    read_line,
    retitled,
    slug,
)
from watchline.app.config.whitelist.rejected import RejectedSources
from watchline.events.errors import FileError, NotFoundError
from watchline.events.sources import Source
from watchline.system.typed_files import LINE_END, encoding_of, text_of

EMPTY = b"# Sources\n"

_RULE = re.compile(r"[-*_\s]*")
_LINE = re.compile(rf"[^\r\n]*(?:{LINE_END.pattern})|[^\r\n]+")
_FOLDER_CHARS = 300


@dataclass(frozen=True)
class LeftOutFeed:
    title: str
    url: str
    reason: str


@dataclass(frozen=True)
class AddedFeeds:
    data: bytes
    sources: list[Source]
    left_out: list[LeftOutFeed]


class Whitelist:
    def __init__(self, path: Path, data: bytes, kinds: Collection[str]) -> None:
        self._path, self._kinds, self._data = path, kinds, data
        self._text = text_of(path, data)
        self.listed = parse_whitelist(path, self._text, kinds)
        self.rejected = RejectedSources(self._text)
        self.watched = {feed_key(one.source.url): one.source.id for one in self.listed}
        self._encoding = encoding_of(data)
        saved = data.decode(self._encoding)
        # A byte-order mark must stay first, and a DOS end-of-file mark last.
        self._first, self._last = saved[: saved.startswith("\ufeff")], "\x1a" * saved.endswith("\x1a")
        self._lines: list[str] = _LINE.findall(saved.removeprefix(self._first).removesuffix(self._last))
        self._newline = found[0] if (found := LINE_END.search(saved)) else "\n"
        self._visible = visible_lines(self._text)[: len(self._lines)]
        self._commented = commented_breaks(self._text)
        self._folders = folders_by_line(self._visible)

    def folders_of(self, listed: WhitelistEntry) -> tuple[str, ...]:
        return self._folders[listed.number - 1]

    def adding(self, feeds: Sequence[NewFeed], former: Mapping[str, str] = {}) -> AddedFeeds:
        ids, watched = IdAllocator({one.source.id for one in self.listed}, former), dict(self.watched)
        sections: dict[str, list[str]] = {"": []}
        sources, left_out = [], []
        for wanted in feeds:
            try:
                if (key := feed_key(wanted.url)) in watched:
                    raise ValueError(f"it is already watched as {watched[key]}")
                line, source = entry_for(wanted, ids, self._kinds, self._encoding)
                self.rejected.check(source.title, source.url, source.homepage)
            except ValueError as error:
                left_out.append(LeftOutFeed(wanted.title, wanted.url, str(error)))
                continue
            ids.listed.add(source.id)
            watched[key] = source.id
            heading = self._heading(wanted.folders)
            sources.append(source.model_copy(update={"folder": _folder_under(heading)}))
            sections.setdefault(heading, []).append(line)
        lines = self._with(sections)
        return AddedFeeds(self._checked(lines, [*(one.source for one in self.listed), *sources]), sources, left_out)

    def removing(self, ids: Collection[str]) -> bytes:
        data = self._without(ids)
        # Leave a heading, because a blank file is taken for an interrupted write.
        return data if text_of(self._path, data).strip() else self._checked([EMPTY.decode().strip(), self._newline], [])

    def renaming(self, source_id: str, title: str) -> bytes:
        """Return the file with a new title. An id derived from the old title is made explicit. Raises ValueError."""
        entry, lines = self._entry(source_id), list(self._lines)
        self.rejected.check(title)
        keeps_id = "id" in entry.fields or slug(title) == source_id
        line = lines[entry.number - 1]
        lines[entry.number - 1] = retitled(line, escaped(title, self._encoding), "" if keeps_id else source_id)
        return self._checked(lines, self._changed([source_id], title=title))

    def setting(self, changes: Mapping[str, Mapping[str, str]]) -> bytes:
        """Return the file with options set. `changes` maps source ids to options, which may include `url`."""
        lines, expected = list(self._lines), {one.source.id: one.source for one in self.listed}
        divider = " · " if "·".encode(self._encoding, "ignore") else ", "
        for source_id, options in changes.items():
            entry = self._entry(source_id)
            line = lines[entry.number - 1]
            try:
                for key, value in options.items():
                    # A `|` would end a table's cell.
                    written = encodable(value.replace("|", "%7C"), self._encoding) if key == "url" else value
                    line = with_option(line, key, written, self._kinds, divider)
                line.encode(self._encoding)
                source = read_line(visible_lines(line.rstrip())[0], self._kinds, entry.source.folder)
                self.rejected.check("", source.url)
            except ValueError as error:
                raise FileError(self._path, entry.number, f"it was not changed: {error}") from None
            lines[entry.number - 1], expected[source_id] = line, source
        return self._checked(lines, list(expected.values()))

    def filing(self, source_ids: Collection[str], folders: Sequence[str]) -> bytes:
        """Return the file with these entries' lines moved to the end of the folder's section. Raises ValueError."""
        entries = [self._entry(source_id) for source_id in source_ids]
        self.check_folders(folders)
        folder = _folder_under(heading := self._heading(folders))
        if not (moving := {one.source.id: one.number for one in entries if one.source.folder != folder}):
            return self._data
        rest = Whitelist(self._path, self._without(moving), self._kinds)
        lines = rest._with({heading: [self._lines[number - 1].rstrip("\r\n") for number in sorted(moving.values())]})
        return self._checked(lines, self._changed(moving, folder=folder))

    def check_folders(self, folders: Sequence[str]) -> None:
        if folders and not self._heading(folders):
            raise ValueError("its folder's name would mean something else in the whitelist; choose another")

    def _entry(self, source_id: str) -> WhitelistEntry:
        if not (entry := next((one for one in self.listed if one.source.id == source_id), None)):
            raise NotFoundError(f'there is no source "{source_id}" in {self._path}')
        return entry

    def _changed(self, ids: Collection[str], **fields: str) -> list[Source]:
        return [one.source.model_copy(update=fields) if one.source.id in ids else one.source for one in self.listed]

    def _without(self, ids: Collection[str]) -> bytes:
        numbers = {one.number for one in self.listed if one.source.id in ids}
        for number in sorted(numbers):
            if not self._commented.isdisjoint((number - 1, number)):
                raise FileError(self._path, number, "this entry shares its line with a longer comment; edit it by hand")
        kept = [line for number, line in enumerate(self._lines, 1) if number not in numbers]
        return self._checked(kept, [one.source for one in self.listed if one.number not in numbers])

    def _heading(self, folders: Sequence[str]) -> str:
        """Return the heading for these folders, or "" if it would have another meaning, as `Rejected kinds` has."""
        names = filter(None, (words(name, _FOLDER_CHARS) for name in folders))
        heading = escaped(BETWEEN_FOLDERS.join(names), self._encoding)
        line = f"## {heading}"
        return heading if visible_lines(line) == [line] and not any(entry_lines(self._path, line)) else ""

    def _with(self, sections: dict[str, list[str]]) -> list[str]:
        ends = {folders: number for number, folders in enumerate(self._folders, 1)}
        # A line with no folder goes above the first heading.
        headed = {self._heading(folders): end for folders, end in ends.items()} | {"": ends.get((), 0)}
        entries = {one.number for one in self.listed if not one.line.lstrip().startswith("|")}
        blocks: dict[int, list[str]] = {}
        # Fill existing sections first, because the last one ends at the line where new headings are added.
        for heading in sorted(filter(sections.get, sections), key=lambda heading: heading not in headed):
            place = self._place(headed.get(heading, len(self._visible)))
            if heading not in headed:
                lead = ["", f"## {heading}", ""]
            else:
                lead = [] if place in entries or place in blocks or not place else [""]
            blocks.setdefault(place, []).extend(lead + sections[heading])
        lines = list(self._lines)
        for place in sorted(blocks, reverse=True):
            is_crowded = place < len(lines) and lines[place].strip()
            block = "".join(line + self._newline for line in blocks[place] + [""] * bool(is_crowded))
            is_open = place and not lines[place - 1].endswith(("\r", "\n"))
            lines.insert(place, self._newline + block if is_open else block)
        return lines

    def _place(self, end: int) -> int:
        """Return the number of the line to insert after, in the section whose last line is `end`."""
        place = end
        while place and (_RULE.fullmatch(self._lines[place - 1]) or place in self._commented):
            place -= 1
        # Dashes directly under text underline a heading. They are not a horizontal rule, so insert below them.
        return place + (0 < place < end and place not in self._commented and bool(self._visible[place].strip()))

    def _checked(self, lines: list[str], expected: list[Source]) -> bytes:
        data = "".join([self._first, *lines, self._last]).encode(self._encoding)
        try:
            found = {one.source for one in parse_whitelist(self._path, text_of(self._path, data), self._kinds)}
        except FileError:
            found = None
        if found != set(expected):
            problem = "that edit would change how the lines around it are read, so nothing was written; make it by hand"
            raise FileError(self._path, None, problem)
        return data


def _folder_under(heading: str) -> str:
    return BETWEEN_FOLDERS.join(folders_by_line([f"## {heading}"])[0])
