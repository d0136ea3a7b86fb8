"""From what was asked for and what is at the address, to the feed or the watch that would be added."""

from dataclasses import replace
from functools import partial
from typing import Any

from watchline.app.config.discovery import Candidate, is_release_feed, is_youtube
from watchline.app.config.probe import ProbedFeed, ProbeResult, Watching, find_source
from watchline.app.config.watches.edit import WatchEditor
from watchline.app.config.watches.tables import WatchError, watch_source
from watchline.app.config.whitelist.entry import IdAllocator, NewFeed, entry_for, feed_key
from watchline.app.config.whitelist_file import WhitelistEditor
from watchline.app.sources import untrusted
from watchline.app.sources.new_watches import picks_the_same, watch_table, watches_at
from watchline.app.sources.results import NewSource, Preview
from watchline.app.workspace import Workspace
from watchline.events.checks import Request
from watchline.events.errors import SourceError
from watchline.events.sources import Source
from watchline.text.masking import recorded_address
from watchline.text.versions import are_releases

_LOGIN_OPTIONS = ("auth-header", "basic-auth", "allow-http")
_FOR_YOUTUBE = "; for YouTube, give the address that has the channel's id: youtube.com/channel/UC…"


class Previewer:
    def __init__(self, workspace: Workspace, whitelist: WhitelistEditor, *, trusted: bool) -> None:
        self._workspace = workspace
        self._settings, self._kinds = whitelist.settings, whitelist.kinds
        self._whitelist = whitelist.read()
        self._trusted = trusted

    def preview(self, asked: NewSource, wanted: NewFeed) -> Preview:
        """Raises ValueError for what may not be added."""
        _, source = entry_for(wanted, IdAllocator(), self._kinds, "utf-8")
        self._whitelist.rejected.check(asked.title, source.url)
        watches = [] if asked.feeds_only else watches_at(source.url, WatchEditor(self._workspace).sources())
        if watches and asked.pick is None:
            # The page may have changed since, and other selectors would record its items a second time.
            return Preview(asked, ProbeResult([itself := Candidate(source.url)], itself), wanted, watches[0])
        probed = self._probe(asked, wanted, source)
        chosen, feed = probed.chosen, probed.feed
        if feed:
            options = tuple(one for one in wanted.options if feed.logs_in or one[0] not in _LOGIN_OPTIONS)
            wanted = self._titled(replace(wanted, url=feed.url, homepage=feed.homepage, options=options), feed.title)
            if _lists_releases(feed, chosen) if asked.versions is None else asked.versions:
                wanted = replace(wanted, options=(*wanted.options, untrusted.VERSIONS))
        if chosen and chosen.watch:
            watched = next((one for one in watches if picks_the_same(one, chosen)), None)
            return Preview(asked, probed, wanted, watched, self._table(wanted, chosen), watches)
        watched_as = chosen and self._whitelist.watched.get(feed_key(wanted.url if feed else chosen.url))
        watched = next((one.source for one in self._whitelist.listed if one.source.id == watched_as), None)
        return Preview(asked, probed, wanted, watched, None, watches)

    def _probe(self, asked: NewSource, wanted: NewFeed, source: Source) -> ProbeResult:
        limits = self._settings.limits
        request = Request(source=source, limits=limits, policy=self._settings.fetch)
        # A page may offer several feeds that all hang, and a web request is waiting.
        seconds = None if self._trusted else limits.fetch_seconds
        watching = None if asked.feeds_only else Watching(partial(self._watch, wanted), asked.render)
        check_address = partial(self._whitelist.rejected.check, "")
        try:
            return find_source(request, self._whitelist.watched, asked.pick, check_address, seconds, watching)
        except SourceError as error:
            raise SourceError(
                f"{recorded_address(source.url)}: {error}{_FOR_YOUTUBE * is_youtube(source.url)}"
            ) from None

    def _titled(self, wanted: NewFeed, own_title: str) -> NewFeed:
        if self._trusted:
            return replace(wanted, title=wanted.title or own_title)
        return untrusted.limited(untrusted.with_own_title(wanted, own_title))

    def _table(self, wanted: NewFeed, candidate: Candidate) -> dict[str, Any]:
        self._whitelist.rejected.check(wanted.title, wanted.url)
        return watch_table(wanted, candidate, self._kinds)

    def _watch(self, wanted: NewFeed, candidate: Candidate) -> Source:
        table = self._table(self._titled(wanted, candidate.title), candidate)
        try:
            return watch_source(table, self._workspace.checkers, self._kinds)
        except WatchError as error:
            raise ValueError(str(error)) from None


def _lists_releases(feed: ProbedFeed, chosen: Candidate | None) -> bool:
    if chosen and (keys := dict(chosen.watch)) and "items" not in keys:
        return False  # A watch of one text uses the watch's own title, which never changes.
    by_address = is_release_feed(recorded_address(feed.url))
    return are_releases(entry.title for entry in feed.entries) if by_address is None else by_address
