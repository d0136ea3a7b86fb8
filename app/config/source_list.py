"""Removing sources by name, whether the whitelist or `watchline.toml` lists them."""

from collections.abc import Sequence
from pathlib import Path

from watchline.app.config.catalog import read_catalog
from watchline.app.config.settings import Settings
from watchline.app.config.watches.edit import editing
from watchline.app.config.whitelist.entry import same_feed
from watchline.app.config.whitelist_file import WhitelistEditor
from watchline.app.workspace import Workspace
from watchline.events.errors import UsageError, suggest
from watchline.events.sources import Source
from watchline.text.masking import tokens_masked


def remove_sources(workspace: Workspace, settings: Settings, names: Sequence[str]) -> dict[Path, list[Source]]:
    """What was removed from each file. If any of the names is refused, neither file is changed."""
    whitelist = WhitelistEditor(workspace, settings)
    feeds = [one.source for one in whitelist.read(must_exist=not settings.watch).listed]
    with editing(workspace) as watches:
        sources = [*feeds, *watches.sources()]
        if others := {name.strip().lower() for name in names} - {source.id for source in sources}:
            for source in read_catalog(workspace.pins, settings.openrouter):
                if source.id in others:
                    raise UsageError(f"{source.id} is on no list: {source.why_watched}")
        chosen = {source.id: source for source in (_source_named(sources, name.strip()) for name in names)}
        for route in settings.route:
            if name := min(chosen.keys() & route.sources, default=None):
                raise UsageError(f'the route "{route.name}" names {name}; take it out of {workspace.settings} first')
        if len(chosen) == len(sources):
            raise UsageError(f"that would leave {workspace.root} with no source to run; add another first")
        removed: dict[Path, list[Source]] = {workspace.whitelist: [], workspace.settings: []}
        for source in chosen.values():
            removed[workspace.settings if source.type == "watch" else workspace.whitelist].append(source)
        for source in removed[workspace.settings]:
            watches.remove(source.id)
        if removed[workspace.whitelist]:
            whitelist.remove({source.id for source in removed[workspace.whitelist]})
    return {path: gone for path, gone in removed.items() if gone}


def _source_named(sources: Sequence[Source], name: str) -> Source:
    meant = [one for one in sources if one.id == name.lower()] or [
        one
        for one in sources
        if one.title.casefold() == name.casefold()
        or name in (one.address, tokens_masked(one.url))
        or (one.type != "watch" and same_feed(one.url, name))
    ]
    if not meant:
        raise UsageError(f'there is no source "{name}"; {suggest(name, (one.id for one in sources))}')
    if len(meant) > 1:
        raise UsageError(f'"{name}" could be any of {", ".join(one.id for one in meant)}; give its id')
    return meant[0]
