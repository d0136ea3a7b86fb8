"""Resolves `--sources` (ids, addresses, OPML files and other workspaces) to the sources of one review."""

import logging
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

from watchline.app.config.discovery import known_feeds
from watchline.app.config.opml import read_opml
from watchline.app.config.settings import Configuration, NoWhitelistError, load_configuration, load_settings, rules_path
from watchline.app.config.whitelist.entry import feed_key, web_address
from watchline.app.config.whitelist.reader import checked_url, slug
from watchline.app.workspace import Workspace
from watchline.consumers.classifier.rules import load_rules
from watchline.events.errors import UsageError, suggest
from watchline.events.sources import Source
from watchline.system.typed_files import read_bytes
from watchline.text.links import is_web
from watchline.text.masking import masked, tokens_masked

logger = logging.getLogger(__name__)


class ReviewScope:
    def __init__(self, workspace: Workspace, given: Sequence[str]) -> None:
        self._workspace = workspace
        self._others: dict[Workspace, Configuration] = {}
        self._homes: dict[str, Workspace] = {}
        self._found: dict[str, Source] = {}
        self.unreadable: dict[str, str] = {}
        """Why each unreadable source cannot be read, by URL. They stay in `sources`, to be shown as unavailable."""
        if not given:
            self._config = load_configuration(workspace)
        self.sources = self._all_named(given) if given else self._listed
        reviewed = {feed_key(source.url) for source in self.sources}
        self.left_out = {one.id: "not among --sources" for one in self._listed if feed_key(one.url) not in reviewed}

    def home(self, source: Source) -> Workspace:
        """The workspace whose log may have the source's history."""
        is_ours = source.url in self._our_urls
        return self._workspace if is_ours else self._homes.get(source.url, self._workspace)

    def config(self, home: Workspace) -> Configuration:
        return self._others.get(home) or self._config

    def _all_named(self, given: Sequence[str]) -> list[Source]:
        ids: set[str] = set()
        for word in (word for one in given for word in self._words(one)):
            for source in self._named(word):
                if (key := feed_key(source.url)) not in self._found:
                    is_taken = source.id in ids
                    self._found[key] = source.model_copy(update={"id": _id(source.address)}) if is_taken else source
                    ids.add(source.id)
        return list(self._found.values())

    def _unreadable(self, address: str, title: str, reason: str) -> Source:
        if feed_key(address) not in self._found:
            self.unreadable[address] = reason
        return Source(id=_id(address), title=title, kind="general", url=address)

    @cached_property
    def _config(self) -> Configuration:
        try:
            return load_configuration(self._workspace)
        except NoWhitelistError:
            settings = load_settings(self._workspace)
            return Configuration(settings, load_rules(rules_path(self._workspace, settings)), [])

    @property
    def _listed(self) -> list[Source]:
        return self._config.sources

    @cached_property
    def _our_urls(self) -> set[str]:
        return {source.url for source in self._listed}

    def _words(self, given: str) -> list[str]:
        if self._file(given):
            return [given]
        # A comma inside an address stays, unless another address or a known id follows it.
        words: list[str] = []
        for part in re.split(r"\s*,\s*", given.strip()):
            follows = words and is_web(words[-1]) and not re.match("https?://|repo:", part) and not self._file(part)
            if follows and all(part.lower() != source.id for source in self._listed):
                words[-1] += f",{part}"
            elif part:
                words.append(part)
        return words

    def _file(self, word: str) -> Path | None:
        places = () if len(word) > 250 or "\0" in word else (Path(word), self._workspace.root / word)
        return next((place for place in places if place.is_file()), None)

    def _named(self, word: str) -> Iterator[Source]:
        if word.lower().startswith("repo:"):
            yield from self._repo(word)
        elif is_web(web_address(word)):
            yield self._at(web_address(word))
        elif source := next((source for source in self._listed if source.id == word.lower()), None):
            yield source
        elif file := self._file(word):
            yield from self._in_file(file)
        else:
            ids = f"{suggest(word, (source.id for source in self._listed))} " if self._listed else ""
            raise UsageError(
                f'--sources "{masked(word)}" is no id, address, OPML file or repo:PATH; {ids}(an address starts with https://)'
            )

    def _at(self, url: str, title: str = "") -> Source:
        try:
            url = checked_url(url)
        except ValueError as error:
            raise UsageError(f"--sources: {error}") from None
        url = next((candidate.url for candidate in known_feeds(url)), url)
        if re.match(r"https?://(www\.|m\.)?youtube\.com/(@|c/|user/)", url):
            raise UsageError(
                f"--sources {url}: a handle names no feed; give its /channel/UC… address, or use `sources add`"
            )
        listed = next((source for source in self._listed if feed_key(source.url) == feed_key(url)), None)
        host = urlsplit(masked(url)).netloc.rpartition("@")[2]
        return listed or Source(id=_id(masked(url)), title=title or host, kind="general", url=url)

    def _in_file(self, file: Path) -> Iterator[Source]:
        data = read_bytes(file)
        if file.suffix.lower() != ".opml" and b"<opml" not in data.replace(b"\0", b"").lower():
            yield Source(id=_id(file.name), title=file.name, kind="general", url=str(file.absolute()))
            return
        feeds, left_out = read_opml(file, data)
        yield from (self._at(wanted.url, wanted.title) for wanted in feeds)
        for one in left_out:
            name = tokens_masked(one.url or one.title)
            yield self._unreadable(name, one.title or name, one.reason)

    def _repo(self, word: str) -> Iterator[Source]:
        written = Path(word[5:]).expanduser()
        other = Workspace(written if written.is_dir() else self._workspace.root / written)
        if other.root.resolve() == self._workspace.root.resolve():
            yield from self._listed
            return
        try:
            self._others[other] = load_configuration(other)
            sources = self._others[other].sources
        except UsageError as error:
            if not isinstance(error, NoWhitelistError) or not other.root.is_dir():
                yield self._unreadable(word, word, str(error))
                return
            sources = []
        if not sources:
            logger.warning("%s has no source, so nothing is read for it", word)
        for source in sources:
            is_path = not (source.watch or is_web(source.url) or source.url.lower().startswith("file:"))
            url = str(other.root.absolute() / Path(source.url).expanduser()) if is_path else source.url
            self._homes.setdefault(url, other)
            yield source.model_copy(update={"url": url})


def _id(address: str) -> str:
    """An id made from the address alone, so that it is the same in every review, whatever else is asked for."""
    key = feed_key(address)
    name = slug(key.partition("?")[0])[:40].strip("-")
    return f"{name}-{sha256(key.encode(errors='replace')).hexdigest()[:6]}".lstrip("-")
