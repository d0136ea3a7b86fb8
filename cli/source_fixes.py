"""`sources fix`."""

import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Annotated

import typer

from watchline.app.sources.mending.findings import DONE, HEADINGS, Action, Applied, Finding, summary
from watchline.cli.console import print_json, progress_bar, say
from watchline.cli.context import JsonOption, application_of, command_for
from watchline.events.errors import UsageError, WatchlineError
from watchline.text.escaping import one_line
from watchline.text.plurals import counted

app = typer.Typer()

Choice = tuple[Finding, Action]


@app.command()
def fix(
    context: typer.Context,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Each source's id, title or URL.  [default: all]")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Apply the sure mends without asking.")] = False,
    unsure: Annotated[bool, typer.Option("--unsure", help="With --yes: also act on what is unsure.")] = False,
    pause: Annotated[bool, typer.Option("--pause", help="With --yes: pause the gone and the duplicates.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="With --yes: remove the gone and the duplicates.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Ask nothing, and change nothing.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Find the sources that have moved or died, show the evidence, and apply the mends that you accept."""
    from watchline.app.sources.mending.service import MendingService  # It loads the parsers; `sources list` need not.

    if pause and remove:
        raise UsageError("--pause and --remove exclude each other; give one")
    if (unsure or pause or remove) and not yes:
        raise UsageError("--unsure, --pause and --remove say what --yes accepts; add --yes, and --dry-run to try it")
    service = MendingService(application_of(context), trusted=True)
    sources, paused = service.chosen(names or ())
    with progress_bar("Examining") as progress:
        findings = service.search(sources, progress)

    asks = not (yes or dry_run or as_json) and all(stream.isatty() for stream in (sys.stdin, sys.stdout))
    wanted = {"mend": yes, "pause": pause, "remove": remove}
    choices = [(one, act) for one in findings for act in one.actions if wanted[act] and (one.is_sure or unsure)]
    if not as_json:
        choices += _show(findings, asks)
        print(summary(findings, len(sources)))
    done = [Applied(*choice) for choice in choices] if dry_run or not choices else service.apply(choices)
    if as_json:
        outcomes = {one.finding.source.id: one for one in done}
        rows = [_document(one, outcomes.get(one.source.id), dry_run) for one in findings]
        print_json({"examined": len(sources), "paused": [source.id for source in paused], "findings": rows})
    else:
        _print_outcome(done, dry_run)
        if not asks:
            _print_next_steps(command_for(context.obj.directory), findings, choices)
        if paused:
            say(f"note: passed over {counted(len(paused), 'paused source')}; `sources resume` one to have it examined")
    if refused := [one for one in done if one.problem]:
        why = "; ".join(f"{one.finding.source.id}: {one.problem}" for one in refused)
        raise WatchlineError(f"{counted(len(refused), 'source was', 'sources were')} not changed ({why})")


def _show(findings: Sequence[Finding], asks: bool) -> Iterator[Choice]:
    for kind, some in groupby(findings, lambda one: one.kind):
        print(f"{HEADINGS[kind]}\n")
        for finding in some:
            source = finding.source
            lines = [
                f"{source.id}  {source.address}" + "  (unsure)" * bool(finding.actions and not finding.is_sure),
                *(f"    {sentence}" for sentence in finding.evidence),
                *(f"  → {key}: {value}" for key, value in finding.shown_change.items()),
            ]
            print(*map(one_line, lines), sep="\n")
            if asks and finding.actions:
                if (answer := _ask(finding.actions)) == "quit":
                    print()
                    return
                yield from ((finding, action) for action in finding.actions if action == answer)
            print()


def _ask(actions: Sequence[Action]) -> str:
    words = ["yes", "no", "quit"] if "mend" in actions else [*actions, "keep", "quit"]
    question = "Mend it? [y]es, [N]o, [q]uit" if "mend" in actions else "[p]ause, [r]emove, [K]eep or [q]uit"
    while True:
        try:
            typed = input(f"  {question}: ").strip().lower() or words[-2]
        except EOFError:
            return "quit"
        if word := next((one for one in words if one.startswith(typed)), None):
            return "mend" if word == "yes" else word


def _print_outcome(done: Sequence[Applied], dry_run: bool) -> None:
    for action, verb in DONE.items():
        if ids := [one.finding.source.id for one in done if one.action == action and not one.problem]:
            print(f"{f'Would {action}' if dry_run else verb} {', '.join(ids)}.")
    if dry_run or all(one.problem for one in done):
        print("Nothing was changed.")


def _print_next_steps(program: str, findings: Sequence[Finding], choices: Sequence[Choice]) -> None:
    chosen = {one.source.id for one, _ in choices}
    left = [one for one in findings if one.actions and one.source.id not in chosen]
    steps = {
        f"To be asked about each, run `{program} sources fix` at a terminal.": bool(left),
        "To apply the sure mends, add --yes.": any(one.is_sure and one.change for one in left),
        "For the gone and the duplicates, add --yes and --pause or --remove.": any(not one.change for one in left),
        "To accept what is unsure, give its id and add --yes --unsure.": any(not one.is_sure for one in left),
    }
    for step in filter(steps.get, steps):
        say(step)


def _document(finding: Finding, applied: Applied | None, dry_run: bool) -> dict[str, object]:
    source = finding.source
    return {
        "id": source.id,
        "title": source.title,
        "url": source.address,
        "finding": finding.kind,
        "sure": finding.is_sure,
        "evidence": finding.evidence,
        "change": finding.shown_change,
        "accepted": applied and applied.action,
        "applied": bool(applied and not (dry_run or applied.problem)),
        "problem": (applied and applied.problem) or None,
    }
