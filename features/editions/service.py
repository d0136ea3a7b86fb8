"""Opens an edition's journal and context in a workspace."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from filelock import FileLock, Timeout

from watchline.app.application import Watchline
from watchline.app.config.settings import Configuration, NoWhitelistError, Settings
from watchline.app.engine.run import check_whole
from watchline.app.reports import write_snapshot
from watchline.app.workspace import Workspace
from watchline.events.errors import UsageError, suggest
from watchline.events.payloads import SUCCESSES
from watchline.events.sources import Source
from watchline.features.editions.context import EditionContext, Editor, TieredSources
from watchline.features.editions.journal import Journal
from watchline.features.editions.persona import Persona, persona_named
from watchline.features.editions.settings import EditionSettings, Ladder
from watchline.features.llm.client import Judge
from watchline.features.llm.settings import JudgeSettings
from watchline.projections.read_model import ReadModel, Store
from watchline.system.files import make_folder, storage
from watchline.system.typed_files import TomlFile
from watchline.text.links import is_web


def persona_of(workspace: Workspace, settings: Settings, name: str) -> Persona:
    return persona_named(name, workspace.root / EditionSettings.of(settings).personas, workspace.root)


@contextmanager
def open_journal(app: Watchline) -> Iterator[Journal]:
    """One at a time, since personas share the map and the inbox."""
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
    ladders = _ladders(workspace, settings, config.sources if config else [])
    judge = Judge(JudgeSettings.of(settings)) if JudgeSettings.of(settings).url and not no_judge else None
    with open_journal(app) as journal:
        yield EditionContext(
            root=workspace.root,
            settings=EditionSettings.of(settings),
            persona=persona,
            journal=journal,
            edition=journal.edition(persona.name, ""),
            sources=TieredSources(ladders, partial(_check, workspace, config, journal.store, app.redis_url, offline)),
            editor=editor,
            judge=judge,
            limits=settings.limits,
            offline=offline,
            allow_private=allow_private,
        )


def _ladders(workspace: Workspace, settings: Settings, sources: Sequence[Source]) -> list[Ladder]:
    by_id, ladders = {source.id: source for source in sources}, []
    for number, ladder in enumerate(EditionSettings.of(settings).source):
        feed = by_id.get(ladder.feed.strip().lower() or ladder.id)
        if ladder.feed and not feed:
            fix = suggest(ladder.feed, by_id) if by_id else "add it to the whitelist"
            problem = f'edition.source.feed: there is no source "{ladder.feed}"; {fix}'
            raise TomlFile(workspace.settings).error(("edition", "source", number, "feed"), problem)
        ladders.append(ladder.model_copy(update={"feed": feed.id, "title": ladder.title or feed.title} if feed else {}))
    taken = {name for ladder in ladders for name in (ladder.id, ladder.feed)}
    tiered = ((source, source.tier) for source in sources if source.id not in taken)
    return ladders + [Ladder(id=one.id, tier=tier, title=one.title, feed=one.id) for one, tier in tiered if tier]


def _check(
    workspace: Workspace,
    config: Configuration | None,
    store: Store,
    redis_url: str | None,
    offline: bool,
    feeds: Sequence[str],
) -> dict[str, str]:
    """Offline, a source that is no file stands as its last check left it."""
    if not config or not feeds:
        return {}
    sources = [source for source in config.sources if source.id in feeds]
    due = [source for source in sources if not offline or not (source.watch or is_web(source.url))]
    receipts = {one.source_id: one for one in check_whole(workspace, config, store, due, redis_url)}
    with store.transaction():  # Or a later snapshot could be overwritten by this one.
        store.read(partial(write_snapshot, workspace))

    def failure(state: ReadModel, source: Source) -> str:
        known, receipt = state.sources.get(source.id), receipts.get(source.id)
        if receipt and not receipt.succeeded:
            return receipt.reason or receipt.outcome
        if not known or known.outcome not in SUCCESSES:
            return (known and known.reason) or "it has never been read, and the run is offline"
        if source.watch and not source.watch.is_window:
            return ""  # It has no list to be empty.
        was_empty = receipt and receipt.status != "stale" and (known.read_at or "") < receipt.checked_at
        return "it has no items" if was_empty or not state.items.count(known) else ""

    return store.read(lambda state: {one.id: why for one in sources if (why := failure(state, one))})
