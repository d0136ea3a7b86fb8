"""`review`."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from watchline.cli.console import JsonOption, print_json, progress_bar, say, workspace_of
from watchline.events import times
from watchline.events.errors import UsageError, suggest

_BLOCK_ROWS = 200
"""A longer state would bury the report that it is printed in."""


def _listed(given: Sequence[str] | None) -> list[str]:
    parts = (part.strip() for one in given or () for part in re.split("[,;\n]", one.encode(errors="replace").decode()))
    return list(dict.fromkeys(filter(None, parts)))


def review(
    context: typer.Context,
    sources: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LIST", help="Ids, feed or YouTube addresses, an OPML file, repo:PATH.  [default: the whitelist]"
        ),
    ] = None,
    checkpoint: Annotated[str, typer.Option(metavar="new|DATE|FILE", help="What is new is counted from here.")] = "new",
    interests: Annotated[
        list[str] | None, typer.Option(metavar="LIST", help="Topics to rank by, between commas.")
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LIST",
            help="source:ID, topic:WORDS, language:CODE, format:NAME, duration<10m, duration>2h, repeats.",
        ),
    ] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="The rest stay pending.")] = None,
    profile: Annotated[str, typer.Option(metavar="off|auto|FILE", help="More interests, from a file.")] = "off",
    audience: Annotated[str, typer.Option(metavar="NAME", help="Who will read it.")] = "self",
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="Leave what is later for the next review.")] = None,
    depth: Annotated[
        Literal["brief", "standard"], typer.Option(case_sensitive=False, help="Of the text.")
    ] = "standard",
    state_out: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the next checkpoint.")] = None,
    accept_gap: Annotated[
        list[str] | None, typer.Option(metavar="SOURCE", help="Move a truncated source's boundary.")
    ] = None,
    max_age: Annotated[str | None, typer.Option(metavar="TIME", help="Call an older state stale, such as 7d.")] = None,
    ranking: Annotated[
        Literal["auto", "terms", "semantic"], typer.Option(help="auto is semantic where it is installed.")
    ] = "auto",
    model: Annotated[
        str | None, typer.Option(metavar="NAME|DIR", envvar="WATCHLINE_MODEL", help="For semantic ranking.")
    ] = None,
    offline: Annotated[bool, typer.Option("--offline", help="Read the log, and fetch nothing.")] = False,
    as_json: JsonOption = False,
) -> None:
    """The few new things worth attention. Records nothing."""
    from watchline.curation.ranking import open_ranker
    from watchline.curation.review.exclusions import exclusion
    from watchline.curation.review.markdown import markdown
    from watchline.curation.review.profile import interests_for
    from watchline.curation.review.review import Terms, review
    from watchline.curation.review.selection import Wishes
    from watchline.curation.review.sightings import Observation
    from watchline.curation.review.state import written
    from watchline.events.files import replace_file
    from watchline.reviewing import checkpoints, observing
    from watchline.reviewing.scope import Scope
    from watchline.settings import load_settings

    workspace, audience = workspace_of(context), audience.strip().lower().replace("_", "-")
    through = times.whole_seconds(times.stamp(times.typed_moment("--as-of", as_of) if as_of else times.now()))
    if not "1971" < through < "9000":
        raise UsageError(f"--as-of {as_of} is out of range")
    try:
        freshness = times.seconds_in(max_age) if max_age else None
    except ValueError as error:
        raise UsageError(f"--max-age: {error}") from None
    scope = Scope(workspace, offline=offline).of(sources or ())
    ids = [(one.source if isinstance(one, Observation) else one).id for one in scope]
    if unknown := next((name for name in _listed(accept_gap) if name.lower() not in ids), None):
        raise UsageError(f"--accept-gap {unknown}: there is no such source here; {suggest(unknown, ids)}")
    path = checkpoints.profile_path(profile, workspace)
    more = interests_for(audience, path) if path else []
    terms = Terms(
        checkpoint=checkpoints.read_checkpoint(checkpoint, through, state_out),
        wishes=Wishes(_listed(interests), more, [exclusion(rule, ids) for rule in _listed(exclude)], limit),
        as_of=through,
        is_as_of_given=bool(as_of),
        latest_boundary=through if through <= (now := times.stamp(times.now()))[:19] + "Z" else f"{now[:10]}T00:00:00Z",
        accepted=[name.lower() for name in _listed(accept_gap)],
        max_age=freshness,
        audience=audience,
        profile="on" if path else "off" if profile.lower() == "off" else "auto, but none was found",
        depth=depth,
    )
    saves = state_out if state_out and checkpoints.may_write(state_out, terms.checkpoint) else None
    ranker = open_ranker(ranking if terms.wishes.interests or more else "terms", model)
    settings, readable = load_settings(workspace), [one for one in scope if not isinstance(one, Observation)]
    if offline:
        os.environ["HF_HUB_OFFLINE"] = "1"  # Nor is the model fetched.
        found = observing.from_log(workspace, settings.schedule, readable, through)
    else:
        with progress_bar("Reading sources") as progress:
            found = observing.fetched(workspace, settings, readable, progress)
    done = review([one if isinstance(one, Observation) else found[one.id] for one in scope], terms, ranker)
    state = done.document["state"] or done.document["proposed_baseline"]
    if saves:
        done.document["capabilities"]["persistence"] = "the state is saved with --state-out"
    if as_json:
        print_json(done.document)
    else:
        print(
            markdown(
                done.document,
                None if saves or sys.stdout.isatty() or len(done.state.items) > _BLOCK_ROWS else written(state),
            ),
            end="",
        )
    # The report goes first: a state saved for a report that nobody got would hide its items.
    sys.stdout.flush()
    if saves:
        replace_file(saves.resolve(), written(state).encode())
    if terms.checkpoint.error:
        fate = f"; {state_out} " + ("holds a proposed baseline" if saves else "is left as it is") if state_out else ""
        say(f"warning: {terms.checkpoint.error}; nothing was compared{fate}")
