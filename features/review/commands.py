"""The `review` command."""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from watchline.cli.console import print_json, progress_bar, say
from watchline.cli.context import JsonOption, workspace_of
from watchline.cli.interpreter import collector_paused
from watchline.features.ranking import open_ranker
from watchline.features.review.checkpoints import may_write
from watchline.features.review.markdown import markdown
from watchline.features.review.review import review_of
from watchline.features.review.service import ReviewService
from watchline.features.review.state import state_json
from watchline.features.semantic.vectors import FILE as VECTORS
from watchline.system.files import replace_file


@collector_paused()
def review(
    context: typer.Context,
    sources: Annotated[
        list[str] | None,
        typer.Option(metavar="LIST", help="Ids, feed or YouTube addresses, an OPML file, repo:PATH.  [default: all]"),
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
    service = ReviewService(
        workspace_of(context),
        sources=sources or (),
        checkpoint=checkpoint,
        interests=interests or (),
        exclude=exclude or (),
        limit=limit,
        profile=profile,
        audience=audience,
        as_of=as_of,
        depth=depth,
        state_out=state_out,
        accept_gap=accept_gap or (),
        max_age=max_age,
    )
    options = service.options
    target = state_out if state_out and may_write(state_out, options.checkpoint) else None
    vectors = workspace_of(context).output / VECTORS
    ranker = open_ranker(ranking if options.interests or options.profile_interests else "terms", model, vectors)
    if offline:
        os.environ["HF_HUB_OFFLINE"] = "1"  # The ranker's model must not be downloaded either.
        observations = service.observe(offline=True)
    else:
        with progress_bar("Reading sources") as progress:
            observations = service.observe(offline=False, progress=progress)
    result = review_of(observations, options, ranker)
    if target:
        result["capabilities"]["persistence"] = "the state is saved with --state-out"
    if as_json:
        print_json(result)
    else:
        print(markdown(result), end="")
    # The report goes first: a state saved for a report that nobody got would hide its items.
    sys.stdout.flush()
    if target:
        replace_file(target.resolve(), state_json(result["state"] or result["proposed_baseline"]).encode())
    if error := options.checkpoint.error:
        fate = f"; {state_out} " + ("holds a proposed baseline" if target else "is left as it is") if state_out else ""
        say(f"warning: {error}; nothing was compared{fate}")
