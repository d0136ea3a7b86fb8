"""Opens an edition's journal and context in a workspace."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from filelock import FileLock, Timeout

from watchline.app.application import Watchline
from watchline.app.config.settings import Configuration, NoWhitelistError, Settings
from watchline.app.reports import write_snapshot
from watchline.app.run import check_sources
from watchline.app.workspace import Workspace
from watchline.events.errors import UsageError, suggest
from watchline.events.source_events import SUCCESSES
from watchline.events.sources import Source
from watchline.features.editions.context import EditionContext, Editor
from watchline.features.editions.journal import Journal
from watchline.features.editions.persona import TEAM, Persona, persona_named
from watchline.features.editions.settings import EditionSettings, TieredSource
from watchline.features.llm.client import Judge
from watchline.features.llm.settings import JudgeSettings
from watchline.projections.read_model import ReadModel, Store
from watchline.system.files import make_folder, storage
from watchline.system.typed_files import TomlFile
from watchline.text.links import is_web


def persona_of(workspace: Workspace, settings: Settings, name: str) -> Persona:
    return persona_named(name, workspace.root / EditionSettings.of(settings).personas, workspace.root)


def usual_persona(app: Watchline) -> str:
    """The name of the persona to use when the command names none."""
    folder = app.workspace.root / EditionSettings.of(app.settings).personas
    names = {path.stem.lower() for path in folder.glob("*.[mM][dD]")} - {"readme"}
    if len(names) == 1:
        return names.pop()
    return TEAM if "leader" not in names and (TEAM in names or not names) else "leader"


def judge_of(settings: Settings) -> Judge | None:
    table = JudgeSettings.of(settings)
    return Judge(table) if table.url else None


@contextmanager
def open_journal(app: Watchline) -> Iterator[Journal]:
    """Lock and open the journal. One command holds it at a time, since personas share the map and the inbox."""
    with storage("write to", folder := app.workspace.lock("edition").parent):
        make_folder(folder)
        try:
            lock = FileLock(app.workspace.lock("edition")).acquire(blocking=False)
        except Timeout:
            raise UsageError(
                "another edition command is at work here; answer it there, or wait for it to end"
            ) from None
    with lock, app.recording() as store:
        yield Journal(store)


@contextmanager
def open_context(
    app: Watchline,
    name: str,
    editor: Editor,
    *,
    offline: bool = False,
    allow_private: bool = False,
    no_judge: bool = False,
) -> Iterator[EditionContext]:
    workspace, settings = app.workspace, app.settings
    persona = persona_of(workspace, settings, name)
    try:
        config = app.configuration
    except NoWhitelistError:
        config = None
    sources = _tiered_sources(workspace, settings, config.sources if config else [])
    judge = None if no_judge else judge_of(settings)
    with open_journal(app) as journal:
        yield EditionContext(
            app=app,
            root=workspace.root,
            settings=EditionSettings.of(settings),
            persona=persona,
            journal=journal,
            edition=journal.edition(persona.name, ""),
            sources=sources,
            check_feeds=partial(_check_feeds, app, config, journal.store, offline),
            editor=editor,
            judge=judge,
            limits=settings.limits,
            offline=offline,
            allow_private=allow_private,
        )


def _tiered_sources(workspace: Workspace, settings: Settings, sources: Sequence[Source]) -> list[TieredSource]:
    """The `[[edition.source]]` tables, then every other feed or watch that has a tier."""
    by_id, tiered = {source.id: source for source in sources}, []
    for number, table in enumerate(EditionSettings.of(settings).source):
        feed = by_id.get(table.feed.strip().lower() or table.id)
        if table.feed and not feed:
            fix = suggest(table.feed, by_id) if by_id else "add it to the whitelist"
            problem = f'edition.source.feed: there is no source "{table.feed}"; {fix}'
            raise TomlFile(workspace.settings).error(("edition", "source", number, "feed"), problem)
        tiered.append(table.model_copy(update={"feed": feed.id, "title": table.title or feed.title} if feed else {}))
    taken = {name for one in tiered for name in (one.id, one.feed)}
    others = (source for source in sources if source.id not in taken)
    return tiered + [TieredSource(id=one.id, tier=one.tier, title=one.title, feed=one.id) for one in others if one.tier]


def _check_feeds(
    app: Watchline, config: Configuration | None, store: Store, offline: bool, feeds: Sequence[str]
) -> dict[str, str]:
    """Check the feeds, and return the reason for each that failed.

    Offline, only local files are read, and any other source keeps the outcome of its last check.
    """
    if not config or not feeds:
        return {}
    sources = [source for source in config.sources if source.id in feeds]
    due = [source for source in sources if not offline or not (source.watch or is_web(source.url))]
    results = {one.source_id: one for one in check_sources(app, app.configuration, due)}
    with store.transaction():  # Without the lock, this snapshot could overwrite a later one.
        store.read(partial(write_snapshot, app.workspace))

    def failure(state: ReadModel, source: Source) -> str:
        known, result = state.sources.get(source.id), results.get(source.id)
        if source.is_push:
            return ""
        if result and not result.succeeded:
            return result.reason or result.outcome
        if not known or known.outcome not in SUCCESSES:
            return (known and known.reason) or "it has never been read, and the run is offline"
        if source.watch and not source.watch.is_window:
            return ""  # Such a watch reports only what is new, so having no items is no failure.
        was_empty = result and result.status != "stale" and (known.read_at or "") < result.checked_at
        return "it has no items" if was_empty or not state.items.count(known) else ""

    return store.read(lambda state: {one.id: why for one in sources if (why := failure(state, one))})
