"""Importing the snapshot and the model cache that other tools left, so that nothing known looks new."""

import logging
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

import orjson

from watchline import schemas
from watchline.app.project_notes import add_blocker
from watchline.app.workspace import Workspace
from watchline.events import times
from watchline.events.errors import ContractError, FileError
from watchline.events.payloads import Payload
from watchline.events.source_events import CatalogSeen, ImportedEntry, SourceImported
from watchline.events.sources import Source
from watchline.projections.read_model import ReadModel, Store
from watchline.projections.snapshot import VERSION, Snapshot
from watchline.system.files import holds, storage
from watchline.system.secrets import NO_SECRETS, Secrets
from watchline.system.typed_files import read_text
from watchline.text.masking import without_login

logger = logging.getLogger(__name__)


def feeds_to_import(workspace: Workspace, state: ReadModel) -> dict[str, Any]:
    """The snapshot's feeds that the log knows nothing of.

    Raises ValueError if the snapshot is damaged, and ContractError if it has another version and must not be replaced.
    """
    # The file is nearly always the one that the last run wrote, and comparing costs far less than parsing.
    if not workspace.snapshot.exists() or ((ours := Snapshot(state)) and holds(workspace.snapshot, ours)):
        return {}
    known = _known_ids(state)
    return {name: feed for name, feed in _read_snapshot(workspace).items() if name not in known}


def _known_ids(state: ReadModel) -> set[str]:
    return {source.id or "" for source in state.sources.all() if source.seeded} | set(state.sources.former_ids())


def _read_snapshot(workspace: Workspace) -> dict[str, Any]:
    with storage("read", workspace.snapshot):
        data = workspace.snapshot.read_bytes()
    try:
        try:
            snapshot = orjson.loads(data)
        except orjson.JSONDecodeError:
            snapshot = orjson.loads(read_text(workspace.snapshot))
    except (orjson.JSONDecodeError, FileError):
        raise ValueError("it is not valid JSON") from None
    if not isinstance(snapshot, dict) or "version" not in snapshot:
        raise ValueError('it has no "version"')
    if snapshot["version"] != VERSION or snapshot["version"] is True:
        tag = add_blocker(
            workspace.output, "contract-violation", "authority-snapshot.json version mismatch: expected 1"
        )
        raise ContractError(f"{tag} {workspace.snapshot} is left untouched; upgrade Watchline, or move it away")
    if not isinstance(feeds := snapshot.get("feeds"), dict):
        raise ValueError('it has no "feeds"')
    return feeds


def import_snapshot(workspace: Workspace, store: Store, sources: Sequence[Source], *, refresh: bool) -> None:
    def decide(state: ReadModel) -> tuple[list[Payload], None]:
        try:
            feeds = feeds_to_import(workspace, state)
            secrets = {source.id: Secrets.of(source) for source in sources if source.id in feeds}
            return [_imported(name, feed, secrets.get(name, NO_SECRETS)) for name, feed in feeds.items()], None
        except ValueError as error:
            _damaged(workspace, str(error), replaceable=bool(_known_ids(state)) or refresh)
            return [], None

    store.write(decide)


def _imported(source_id: str, feed: Any, secrets: Secrets) -> SourceImported:
    place = f"feeds.{source_id}"
    if problem := schemas.first_problem("authority-snapshot", feed, part="feed"):
        raise ValueError(f"{place}{problem}")
    try:
        fetched = times.stamp(times.parse(feed["last_fetched_at"].upper()))
        entries = [
            ImportedEntry(id=without_login(secrets.scrub(one["id"])), hash=one["hash"]) for one in feed["entries"]
        ]
        return SourceImported(source_id=source_id, last_fetched_at=fetched, entries=entries)
    except (ValueError, OverflowError):
        raise ValueError(f"{place} has an empty name or no valid last_fetched_at") from None


def _damaged(workspace: Workspace, problem: str, *, replaceable: bool) -> None:
    if replaceable:
        logger.warning("%s is damaged (%s); it is rebuilt from the log", workspace.snapshot, problem)
        return
    # Seeding afresh would silently swallow all that has appeared since that snapshot was written.
    tag = add_blocker(workspace.output, "contract-violation", f"authority-snapshot.json is damaged: {problem}")
    raise ContractError(f"{tag} Repair {workspace.snapshot}, or run with --refresh to start again without it")


def import_catalog(workspace: Workspace, store: Store, sources: Sequence[Source]) -> None:
    """Import another tool's cache of the model catalog as the first catalog to compare with. The cache is only read."""
    cache = workspace.output / "cache" / "openrouter-models.json"
    source_id = next((source.id for source in sources if source.type == "openrouter"), None)
    if not source_id or not cache.is_file():
        return
    # Import it by name, as the source type is, so that a workspace with no such source never loads the module.
    read_models = resolve_name("watchline.producers.types.openrouter:read_models")

    def decide(state: ReadModel) -> tuple[list[Payload], None]:
        if (catalog := state.sources.get(source_id)) and catalog.catalog_position:
            return [], None
        try:
            models = read_models(orjson.loads(read_text(cache))["models"])
        except (ValueError, KeyError, TypeError, FileError):
            logger.warning("%s cannot be read, so model drift is counted from now", cache)
            return [], None
        return [CatalogSeen(source_id=source_id, models=models, drift=[])] if models else [], None

    store.write(decide)
