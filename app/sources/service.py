"""Adding, importing, exporting, renaming, filing, checking and removing sources."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property, partial
from pathlib import Path

from watchline.app.application import Watchline
from watchline.app.config.catalog import read_catalog
from watchline.app.config.opml import is_private, read_opml, with_kind, write_opml
from watchline.app.config.settings import NoWhitelistError
from watchline.app.config.watches.edit import WatchEditor, editing
from watchline.app.config.whitelist.edit import LeftOutFeed
from watchline.app.config.whitelist.entry import DEFAULT_KIND, IdAllocator, NewFeed, words
from watchline.app.config.whitelist.reader import BETWEEN_FOLDERS, slug
from watchline.app.config.whitelist_file import WhitelistEditor
from watchline.app.run import check_sources
from watchline.app.sources import untrusted
from watchline.app.sources.background import RunningCheck
from watchline.app.sources.names import source_named, typed_address
from watchline.app.sources.previews import Previewer
from watchline.app.sources.results import Addition, Export, Import, NewSource, Preview
from watchline.app.sources.untrusted import VERSIONS
from watchline.consumers.recorder.listings import listing_of
from watchline.events.checks import CheckResult, Request
from watchline.events.errors import FileError, SourceError, UsageError
from watchline.events.sources import Source
from watchline.producers.http.guards import address_guard
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.state import SourceState
from watchline.store.runner import Progress
from watchline.system.secrets import Secrets
from watchline.text.masking import recorded_address, tokens_masked

_NAME_CHARS = 300


class SourceService:
    """Make one for each command or request. Unless it is `trusted`, the limits in `untrusted.py` apply."""

    def __init__(self, app: Watchline, *, trusted: bool) -> None:
        self._app = app
        self._workspace = app.workspace
        self._trusted = trusted

    @cached_property
    def _whitelist(self) -> WhitelistEditor:
        return WhitelistEditor(self._workspace, self._app.settings)

    def listed(self) -> list[Source]:
        self._app.reload()
        try:
            return self._app.configuration.sources
        except NoWhitelistError:
            return []

    def named(self, name: str) -> Source:
        """The feed or watch with this id, title or URL."""
        return self._chosen(WatchEditor(self._workspace), [name])[0]

    def folders(self) -> list[str]:
        sources = self._editable(WatchEditor(self._workspace))
        return sorted({source.folder for source in sources if source.folder}, key=str.casefold)

    def kinds(self) -> list[str]:
        return list(self._whitelist.kinds)

    def preview(self, asked: NewSource) -> Preview:
        """Find what is at an address, and read it as its first check would. Nothing is written."""
        whitelist = self._whitelist.read()
        with _refusing("it cannot be added"):
            wanted = self._wanted(asked, {one.source.id for one in whitelist.listed})
            return Previewer(self._workspace, self._whitelist, trusted=self._trusted).preview(asked, wanted)

    def add(self, preview: Preview, *, dry_run: bool = False) -> Addition:
        if preview.problem:
            raise SourceError(preview.problem)
        if preview.watched:
            return Addition(preview.watched, is_new=False)
        if preview.watch:
            known = self._known()
            with nullcontext(WatchEditor(self._workspace)) if dry_run else editing(self._workspace) as watches:
                former = {} if preview.asked.id else {one.id: one.url for one in known if one.id}
                return Addition(*watches.add(watches.with_free_id(preview.watch, former)))
        added = self._whitelist.add([preview.feed], self._known(), dry_run=dry_run, reclaims=preview.asked.id)
        if added.left_out:
            raise UsageError(f"it cannot be added: {added.left_out[0].reason}")
        return Addition(added.sources[0], is_new=True)

    def history(self, source: Source) -> SourceState:
        """What the log has of a source, even one that was just added again under another id."""

        def read(state: ReadModel) -> SourceState | None:
            listing = listing_of(state.sources.listings(), source)
            return state.sources.keyed(listing.key) if listing else None

        return self._app.read(read) or SourceState()

    def import_opml(self, data: bytes, name: str = "the OPML file", kind: str = "", *, dry_run: bool = False) -> Import:
        """Add the feeds of an OPML document, without fetching them. `name` is the file's name in error messages."""
        feeds, left_out = read_opml(Path(name), data)
        if not (feeds or left_out):
            raise FileError(Path(name), None, "it lists no feeds; export it from your reader again")
        feeds = with_kind(feeds, self._whitelist.kind(kind)) if kind else feeds
        had_options: set[str] = set()
        if not self._trusted:
            had_options = {one.url for one in feeds if {*one.options} - {*untrusted.OPTIONS, VERSIONS}}
            feeds, refused = self._within_limits(feeds)
            left_out += refused
        added = self._whitelist.add(feeds, self._known(), dry_run=dry_run)
        shown = [
            LeftOutFeed(tokens_masked(one.title[:300]), recorded_address(one.url)[:400], tokens_masked(one.reason))
            for one in (*left_out, *added.left_out)
        ]
        return Import(added.sources, shown, [one for one in added.sources if one.url in had_options])

    def export_opml(self) -> Export:
        # With no whitelist, a command is most likely in the wrong folder, but a server just has a new workspace.
        watch_ids = sorted(self._whitelist.watch_ids)
        whitelist = self._whitelist.read(must_exist=self._trusted and not watch_ids)
        document, exported = write_opml(whitelist)
        written, notes = {one.id for one in exported}, []
        for source in (one.source for one in whitelist.listed):
            if source.id not in written:
                notes.append(f"{source.id} is a local file, and was left out")
            elif is_private(source):
                notes.append(f"{source.id} was written without its secret, which another reader will need")
        if watch_ids:
            notes.append(f"OPML holds only feeds, so these watches were left out: {', '.join(watch_ids)}")
        return Export(document, exported, notes)

    def rename(self, name: str, title: str) -> Source:
        """Change a source's title. Its id stays, and so do its history, marks and routes."""
        with editing(self._workspace) as watches, _refusing("it cannot be renamed"):
            [source] = self._chosen(watches, [name])
            if not (title := self._name("title", title)):
                raise ValueError("the title is empty; give it one")
            watches.check_edit({source.id: (renamed := source.model_copy(update={"title": title}))})
            if source.type == "watch":
                watches.set(source.id, "title", title)
            else:
                self._whitelist.change(lambda whitelist: whitelist.renaming(source.id, title))
        # Items show the title in the log, so record it now. If the configuration is broken, the next run does.
        with suppress(UsageError):
            if self._workspace.has_log() and (sources := self.listed()):
                with self._app.recording():
                    self._app.recorder.list_sources(sources)
        return renamed

    def file(self, name: str, folder: str) -> Source:
        """Move a source to a folder. With `folder` empty, it is put in no folder."""
        return self.file_all([name], folder)[0]

    def file_all(self, names: Sequence[str], folder: str) -> list[Source]:
        """Move sources to a folder. If any name is refused, neither the whitelist nor the settings are changed."""
        with editing(self._workspace) as watches, _refusing("it cannot be filed"):
            chosen = self._chosen(watches, names)
            folders = self._folders(folder, self._editable(watches))
            filed = {one.id: one.model_copy(update={"folder": BETWEEN_FOLDERS.join(folders)}) for one in chosen}
            watches.check_edit(filed)
            for source in (one for one in chosen if one.type == "watch"):
                watches.set(source.id, "in_folder", BETWEEN_FOLDERS.join(folders))
            if feed_ids := [one.id for one in chosen if one.type != "watch"]:
                self._whitelist.change(lambda whitelist: whitelist.filing(feed_ids, folders))
        return list(filed.values())

    def remove(self, names: Sequence[str]) -> dict[Path, list[Source]]:
        """Remove sources, and return them by the file that they were in. If any name is refused, no file is changed."""
        with editing(self._workspace) as watches:
            chosen = self._chosen(watches, names)
            watches.check_edit({source.id: None for source in chosen})
            gone_watches = [source for source in chosen if source.type == "watch"]
            gone_feeds = [source for source in chosen if source.type != "watch"]
            for source in gone_watches:
                watches.remove(source.id)
            # Once no watch is left, the folder needs a whitelist to remain a workspace.
            if gone_feeds or not (watches.sources() or self._workspace.whitelist.exists()):
                self._whitelist.change(lambda whitelist: whitelist.removing({source.id for source in gone_feeds}))
        removed = {self._workspace.whitelist: gone_feeds, self._workspace.settings: gone_watches}
        return {path: gone for path, gone in removed.items() if gone}

    def obstacle_to_removing(self, source: Source) -> str:
        """Return why the source cannot be removed, or "" if it can."""
        try:
            WatchEditor(self._workspace).check_edit({source.id: None})
        except UsageError as refusal:
            return str(refusal)
        return ""

    def start_check(self, names: Sequence[str] = ()) -> RunningCheck:
        """Check these sources, or all, on a thread. No report is written: new items wait for the next report."""
        listed = self.listed()
        wanted = {*names}
        wanted = (wanted & (ids := {one.id for one in listed})) | {source_named(listed, one).id for one in wanted - ids}
        if not (sources := [source for source in listed if not names or source.id in wanted]):
            raise UsageError("there is no source to check; add one first")
        if not (sources := [source for source in sources if not source.is_push]):
            raise UsageError("there is nothing to check: a push source is never fetched")
        return self._app.background_checks.start(sources, partial(self._check, {source.id for source in sources}))

    def _check(self, ids: set[str], progress: Progress) -> list[CheckResult]:
        config = self._app.configuration
        sources, unmade = [], []
        for source in (one for one in config.sources if one.id in ids):
            # Skip a source whose secret is not set here. `serve` or cron may have it, so a failure would be false.
            if (source.is_local or not self._app.redis_url) and (unset := Secrets.of(source).unset()):
                reason = f"it was not checked, since this server does not have {', '.join(unset)} in its environment"
                unmade.append(CheckResult.unmade(Request(source=source), "misconfig", reason))
            else:
                sources.append(source)
        with self._app.recording():
            return check_sources(self._app, config, sources, progress) + unmade

    def _wanted(self, asked: NewSource, feed_ids: set[str]) -> NewFeed:
        if not self._trusted and (asked.id or asked.options or asked.render):
            raise ValueError("only the command line may give it an id or options")
        name, taken = slug(asked.id), feed_ids | self._whitelist.watch_ids
        if asked.id and (not name or IdAllocator(taken).free(name, "") != name):
            raise UsageError(f'--id: "{asked.id}" is taken, or has no ASCII letter or digit; choose another')
        url = typed_address(asked.url, may_be_file=self._trusted)
        folders = self._folders(asked.folder, self._editable(WatchEditor(self._workspace))) if asked.folder else ()
        self._whitelist.read().check_folders(folders)
        kind = self._whitelist.kind(asked.kind or self._default_kind(url))
        title = asked.title if self._trusted else self._name("title", asked.title)
        wanted = NewFeed(url, title, kind=kind, id=asked.id, options=asked.options, folders=folders)
        return wanted if self._trusted else untrusted.limited(wanted)

    def _default_kind(self, url: str) -> str:
        kinds = self.kinds()
        if "arena" in kinds and re.match(r"(?i)https?://api\.are\.na/", url):
            return "arena"
        return DEFAULT_KIND if DEFAULT_KIND in kinds else next((one for one in kinds if one != "arena"), DEFAULT_KIND)

    def _within_limits(self, feeds: Sequence[NewFeed]) -> tuple[list[NewFeed], list[LeftOutFeed]]:
        guard, allowed, refused = address_guard(self._whitelist.settings.fetch), [], []
        for feed in feeds:
            try:
                allowed.append(untrusted.limited_unseen(feed, guard))
            except ValueError as error:
                refused.append(LeftOutFeed(feed.title, feed.url, str(error)))
        return allowed, refused

    def _name(self, field: str, typed: str) -> str:
        if len(typed) > _NAME_CHARS:
            raise ValueError(f"its {field} is longer than {_NAME_CHARS} characters; shorten it")
        name = words(typed, _NAME_CHARS)
        if not self._trusted:
            untrusted.check_text(field, name)
        return name

    def _folders(self, typed: str, sources: Sequence[Source]) -> tuple[str, ...]:
        """Split a typed folder into its path. If an existing folder differs only in letter case, use its spelling."""
        folder = self._name("folder", typed)
        existing = {source.folder.casefold(): source.folder for source in sources}
        names = f" {existing.get(folder.casefold(), folder)} ".split(BETWEEN_FOLDERS)
        return tuple(filter(None, (name.strip() for name in names)))

    def _editable(self, watches: WatchEditor) -> list[Source]:
        """Return the feeds and watches. Unlike `listed`, this works while a watch or the pins are broken."""
        return [*(one.source for one in self._whitelist.read().listed), *watches.sources()]

    def _chosen(self, watches: WatchEditor, names: Sequence[str]) -> list[Source]:
        if not (sources := self._editable(watches)):
            self._whitelist.read(must_exist=self._trusted)
        if others := {name.strip().lower() for name in names} - {source.id for source in sources}:
            for source in read_catalog(self._workspace.pins, self._app.settings.openrouter):
                if source.id in others:
                    raise UsageError(f"{source.id} is on no list: {source.why_watched}")
        return list({source.id: source for source in (source_named(sources, name) for name in names)}.values())

    def _known(self) -> Sequence[SourceState]:
        return self._app.read(lambda state: state.sources.all())


@contextmanager
def _refusing(refusal: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise UsageError(f"{refusal}: {error}") from None
