"""`sources pause`, `resume`, `mute` and `unmute`."""

from typing import Annotated

import typer

from watchline.app.sources.switches import Switch, switch
from watchline.cli.console import print_json
from watchline.cli.context import JsonOption, RedisOption, application_of

Names = Annotated[list[str], typer.Argument(metavar="ID...", help="Each source's id, title or URL.")]

_WORDS: dict[Switch, tuple[str, str, str]] = {
    "pause": ("Paused", "Already paused", "No check is made until `watchline sources resume`."),
    "resume": ("Resumed", "Not paused", "The next check catches up: `serve` makes it at once, or use `watchline run`."),
    "mute": ("Muted", "Already muted", "New items are recorded, and nobody is told until `watchline sources unmute`."),
    "unmute": ("Unmuted", "Not muted", "What came meanwhile stays quiet; to read it: `watchline inbox is:muted`."),
}
"""For each action: the words for the sources that changed, those for the rest, and what happens next."""
_OF_PUSH_SOURCES = {
    "pause": "Pushed items are refused until `watchline sources resume`; to keep them quietly, mute instead.",
    "resume": "Pushed items are taken again; those that were refused must be sent again.",
}


def pause(context: typer.Context, names: Names, as_json: JsonOption = False, redis: RedisOption = None) -> None:
    """Stop checking sources until they are resumed."""
    _switch(context, "pause", names, as_json, redis)


def resume(context: typer.Context, names: Names, as_json: JsonOption = False, redis: RedisOption = None) -> None:
    """Check paused sources again, and catch up on them."""
    _switch(context, "resume", names, as_json, redis)


def mute(context: typer.Context, names: Names, as_json: JsonOption = False, redis: RedisOption = None) -> None:
    """Keep recording sources' items, and tell nobody."""
    _switch(context, "mute", names, as_json, redis)


def unmute(context: typer.Context, names: Names, as_json: JsonOption = False, redis: RedisOption = None) -> None:
    """Tell of muted sources' items again, from now on."""
    _switch(context, "unmute", names, as_json, redis)


def _switch(context: typer.Context, action: Switch, names: list[str], as_json: bool, redis: str | None) -> None:
    done = switch(application_of(context, redis), action, names)
    changed, unchanged = ([one.id for one in part] for part in done)
    if as_json:
        print_json({"changed": changed, "unchanged": unchanged})
        return
    did, already, then = _WORDS[action]
    pushed = [one.id for one in done.changed if one.is_push and action in _OF_PUSH_SOURCES]
    if others := [name for name in changed if name not in pushed]:
        print(f"{did} {', '.join(others)}. {then}")
    if pushed:
        print(f"{did} {', '.join(pushed)}. {_OF_PUSH_SOURCES[action]}")
    if unchanged:
        print(f"{already}: {', '.join(unchanged)}.")
