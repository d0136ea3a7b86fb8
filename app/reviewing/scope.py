"""`--sources`: ids, addresses, OPML files and other workspaces, as the sources of one review."""

import logging
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

from watchline.curation.review.sightings import Observation
from watchline.events.errors import UsageError, suggest
from watchline.events.masking import masked, tokens_masked
from watchline.events.sources import CATALOG_ID, Source, is_web
from watchline.events.typed_files import read_bytes
from watchline.producers.discovery import known_feeds
from watchline.producers.opml import read_opml
from watchline.producers.whitelist import checked_url, slug
from watchline.producers.whitelist_entry import feed_key, web_address
from watchline.settings import NoWhitelistError, load_setup
from watchline.workspace import Workspace

logger = logging.getLogger(__name__)

_WATCH = "it is a watch, which only --offline can review"
_CATALOG = "it is the model catalog, which has no entries to review"


class Scope:
    """A source that is known to be unreadable comes as its observation: it is unavailable, never absent."""

    def __init__(self, workspace: Workspace, *, offline: bool) -> None:
        self._workspace = workspace
        self._offline = offline
        self.left_out: dict[str, str] = {}
        """Why each source that was asked for along with its whole workspace cannot be reviewed."""

    def of(self, given: Sequence[str]) -> list[Source | Observation]:
        if not given:
            sources = load_setup(self._workspace).sources
            return [*self._without_the_rest(sources, self._reviewable(sources), _WATCH)]
        found: dict[str, Source | Observation] = {}
        ids: set[str] = set()
        for word in (word for one in given for word in self._words(one)):
            for one in self._named(word):
                source = one.source if isinstance(one, Observation) else one
                if (key := feed_key(source.url)) not in found:
                    found[key] = (
                        one.model_copy(update={"id": _id(source.address)})
                        if source.id in ids and isinstance(one, Source)
                        else one
                    )
                    ids.add(source.id)
        return list(found.values())

    @cached_property
    def _listed(self) -> list[Source]:
        try:
            return load_setup(self._workspace).sources
        except NoWhitelistError:
            return []

    def _reviewable(self, sources: Sequence[Source]) -> list[Source]:
        """A watch moves a watermark, so only the log can show what it saw."""
        return [source for source in sources if source.id != CATALOG_ID and (self._offline or not source.watch)]

    def _without_the_rest(self, sources: Sequence[Source], kept: list[Source], why_no_watch: str) -> list[Source]:
        ids = {source.id for source in kept}
        self.left_out |= {one.id: why_no_watch if one.watch else _CATALOG for one in sources if one.id not in ids}
        return kept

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

    def _named(self, word: str) -> Iterator[Source | Observation]:
        if word.lower().startswith("repo:"):
            yield from self._repo(word)
        elif is_web(web_address(word)):
            yield self._at(web_address(word))
        elif source := next((source for source in self._listed if source.id == word.lower()), None):
            is_read = source in self._reviewable([source])
            yield source if is_read else Observation(source, None, _WATCH)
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

    def _in_file(self, file: Path) -> Iterator[Source | Observation]:
        data = read_bytes(file)
        if file.suffix.lower() != ".opml" and b"<opml" not in data.replace(b"\0", b"").lower():
            yield Source(id=_id(file.name), title=file.name, kind="general", url=str(file.absolute()))
            return
        feeds, left_out = read_opml(file, data)
        yield from (self._at(wanted.url, wanted.title) for wanted in feeds)
        for one in left_out:
            name = tokens_masked(one.url or one.title)
            yield Observation(Source(id=_id(name), title=one.title or name, kind="general", url=name), None, one.reason)

    def _repo(self, word: str) -> Iterator[Source | Observation]:
        written = Path(word[5:]).expanduser()
        other = Workspace(written if written.is_dir() else self._workspace.root / written)
        try:
            listed = load_setup(other).sources
            feeds = [source for source in listed if source.id != CATALOG_ID and not source.watch]
            sources = self._without_the_rest(listed, feeds, f"it is a watch of {word}, which only its own log can show")
        except UsageError as error:
            if not isinstance(error, NoWhitelistError) or not other.root.is_dir():
                yield Observation(Source(id=_id(word), title=word, kind="general", url=word), None, str(error))
                return
            sources = []
        if not sources:
            logger.warning("%s has no feed, so nothing is read for it", word)
        for source in sources:
            is_path = not is_web(source.url) and not source.url.lower().startswith("file:")
            yield (
                source.model_copy(update={"url": str(other.root.absolute() / Path(source.url).expanduser())})
                if is_path
                else source
            )


def _id(address: str) -> str:
    """From the address alone, so that it is the same in every review, whatever else is asked for."""
    key = feed_key(address)
    return (
        f"{slug(key.partition('?')[0])[:40].strip('-')}-{sha256(key.encode(errors='replace')).hexdigest()[:6]}".lstrip(
            "-"
        )
    )
