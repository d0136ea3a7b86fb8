"""Searching for sources that have moved or died, and applying what a person accepts."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from watchline.app.application import Watchline
from watchline.app.config.table_editor import TableEditor
from watchline.app.config.watches.edit import WatchEditor
from watchline.app.config.whitelist.edit import Whitelist
from watchline.app.config.whitelist.entry import feed_key
from watchline.app.config.whitelist_file import WhitelistEditor
from watchline.app.engine.run_plan import paused_ids
from watchline.app.sources import untrusted
from watchline.app.sources.background import RunningTask
from watchline.app.sources.mending.findings import Action, Applied, Finding
from watchline.app.sources.mending.history import Continuity, History
from watchline.app.sources.mending.survey import Surveyor
from watchline.app.sources.names import source_named
from watchline.app.sources.service import SourceService
from watchline.app.sources.switches import switch
from watchline.consumers.recorder.listings import listings
from watchline.consumers.recorder.stand_ins import scrubbed
from watchline.events.errors import UsageError
from watchline.events.payloads import Payload
from watchline.events.sources import Source
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.state import SourceState
from watchline.store.runner import Progress
from watchline.text.masking import tokens_masked

_CHANGED = "it has been changed or removed since the search; search again"


class MendingService:
    """Make one for each command or request. Unless it is `trusted`, the limits in `untrusted.py` apply."""

    def __init__(self, app: Watchline, *, trusted: bool) -> None:
        self._app, self._trusted = app, trusted
        self._sources = SourceService(app, trusted=trusted)

    def chosen(self, names: Sequence[str]) -> tuple[list[Source], list[Source]]:
        """The named sources, or all if none is named, in two lists: those to examine, and those that are paused."""
        listed = self._sources.listed()
        if self._trusted:
            listed = self._app.configuration.sources  # Raises with no whitelist: the command is in the wrong folder.
        wanted = {source_named(listed, name).id for name in names}
        chosen = [source for source in listed if not names or source.id in wanted]
        paused = self._app.read(lambda state: paused_ids(state, listed))
        return [one for one in chosen if one.id not in paused], [one for one in chosen if one.id in paused]

    def search(self, sources: Sequence[Source], progress: Progress) -> list[Finding]:
        """Return a finding for each source that has a problem. Nothing is written."""
        if not sources:
            return []
        app = self._app
        surveyor = Surveyor(
            app.configuration,
            self.chosen(())[0],
            app.read(lambda state: {one.id: one for one in state.sources.all() if one.id}),
            lambda past: app.read(partial(_history, past)),
            self._editor().read().rejected,
            trusted=self._trusted,
        )
        return asyncio.run(surveyor.findings(sources, progress))

    def start_search(self, names: Sequence[str] = ()) -> RunningTask[Finding]:
        sources, _ = self.chosen(names)
        return self._app.background_searches.start(sources, partial(self.search, sources))

    def apply(self, choices: Sequence[tuple[Finding, Action]], by: str = "") -> list[Applied]:
        """Apply each chosen action. A refused action does not stop the others."""
        steps: dict[Action, Callable[[list[Finding]], object]] = {
            "mend": self._mend,
            "pause": lambda some: switch(self._app, "pause", [one.source.id for one in some], by=by),
            "remove": lambda some: self._sources.remove([one.source.id for one in some]),
        }
        listed = {source.id: source for source in self._sources.listed()}
        problems = {one.source.id: _CHANGED for one, _ in choices if listed.get(one.source.id) != one.source}
        for action, step in steps.items():
            chosen = [one for one, wanted in choices if wanted == action and one.source.id not in problems]
            # Feeds and watches are in different files. Take them separately, so that a step changes at most one file.
            for is_watch in (False, True):
                problems |= _refusals(step, [one for one in chosen if bool(one.source.watch) == is_watch])
        return [Applied(one, action, problems.get(one.source.id, "")) for one, action in choices]

    def _editor(self) -> WhitelistEditor:
        return WhitelistEditor(self._app.workspace, self._app.settings)

    def _mend(self, findings: list[Finding]) -> None:
        if not self._app.workspace.has_log():
            self._edit(findings)
            return
        # Under the log's lock, so that `serve` cannot check a new address before the items are carried over to it.
        with self._app.recording() as store, store.transaction():
            known = {one.id: one for one in store.read(lambda state: state.sources.listings())}
            carried = store.read(lambda state: [event for one in findings for event in _carried_over(one, state)])
            self._edit(findings)
            # Compare each source only with its own listing. If its new URL once belonged to a removed source, a run
            # would take that for a rename, and swap the two histories.
            ids = {one.source.id for one in findings} & known.keys()
            mended = (source for source in self._sources.listed() if source.id in ids)
            store.append(*(event for source in mended for event in listings([known[source.id]], [source])), *carried)

    def _edit(self, findings: list[Finding]) -> None:
        if findings[0].source.watch:
            self._move_watches(findings)
        else:
            self._editor().change(partial(self._mended, findings))

    def _mended(self, findings: Sequence[Finding], whitelist: Whitelist) -> bytes:
        listed, changes = {one.source.id: one.source for one in whitelist.listed}, {}
        for finding in findings:
            source, change = finding.source, dict(finding.change)
            if listed.get(source.id) != source:
                raise UsageError(_CHANGED)
            if (other := whitelist.watched.get(feed_key(change.get("url", "")), source.id)) != source.id:
                raise UsageError(f"its new address is already watched as {other}")
            changes[source.id] = change if self._trusted else change | dict(untrusted.OPTIONS)
        return whitelist.setting(changes)

    def _move_watches(self, findings: Sequence[Finding]) -> None:
        workspace = self._app.workspace
        with workspace.locked("settings"):
            watches, file = WatchEditor(workspace).sources(), TableEditor(workspace.settings, "watch")
            for finding in findings:
                if finding.source not in watches:
                    raise UsageError(_CHANGED)
                file.set(watches.index(finding.source), "url", finding.change["url"], after="id")
            file.save()


def _refusals(step: Callable[[list[Finding]], object], findings: list[Finding]) -> dict[str, str]:
    """Apply the step to all the findings, bisecting if it is refused. Return the refusals by source id."""
    try:
        if findings:
            step(findings)
    except UsageError as error:
        if not (half := len(findings) // 2):
            return {findings[0].source.id: tokens_masked(str(error))}
        return _refusals(step, findings[:half]) | _refusals(step, findings[half:])
    return {}


def _history(source: SourceState, state: ReadModel) -> History:
    if not source.id:
        return History(source, [], {})
    versions = {event.payload.item_id: event.payload for event in state.items.latest(source, -1)}
    return History(source, state.items.history(source), versions)


def _carried_over(finding: Finding, state: ReadModel) -> Iterator[Payload]:
    if finding.entries and (past := state.sources.get(finding.source.id)):
        entries = scrubbed(finding.entries, state.log.redacted.scrubber(finding.source.id))
        yield from Continuity(_history(past, state), entries).events()
