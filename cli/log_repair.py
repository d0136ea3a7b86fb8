"""`log repair`."""

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from watchline.app.workspace import Workspace
from watchline.cli.console import print_json
from watchline.cli.context import JsonOption, application_of
from watchline.cli.prompts import confirm_or_exit
from watchline.text.escaping import one_line
from watchline.text.plurals import counted

if TYPE_CHECKING:
    from watchline.app.repair.service import Repair

_NOTES_AT_MOST = 50


def repair(
    context: typer.Context,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Repair it without asking.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be done.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Make one valid log from a merged or damaged one, and keep the original."""
    from watchline.app.repair import service  # The other `log` commands have no use for it.

    application = application_of(context)
    workspace = application.workspace
    if not service.needs_repair(application):
        finished = not dry_run and service.finish(application)
        done = "An interrupted repair is now finished." if finished else "Nothing was changed."
        print_json({"needed": False, "repaired": False}) if as_json else print(f"The log is sound. {done}")
        return
    if not dry_run:
        service.refuse_while_serving(workspace)
    if dry_run or not yes:
        _show(workspace, service.preview(application), as_json, is_done=False)
        if dry_run:
            return
        confirm_or_exit("Repair the log?", "the log is not repaired", as_json=as_json)
    plan = service.repair(application)
    if yes:
        _show(workspace, plan, as_json, is_done=True)
    if not as_json:
        print(f"Repaired. The original is {workspace.relative(workspace.log.parent / plan.event.original)}.")


def _show(workspace: Workspace, plan: "Repair", as_json: bool, *, is_done: bool) -> None:
    if not as_json:
        print(*map(one_line, _lines(plan)), sep="\n")
        return
    print_json(
        {
            "needed": True,
            "repaired": is_done,
            **plan.event.model_dump(),
            "original": workspace.relative(workspace.log.parent / plan.event.original),
            "lines": len(plan.lines),
            "first_moved": plan.first_moved or None,
            "notes": [{"line": line or None, "note": text} for line, text in plan.notes],
        }
    )


def _lines(plan: "Repair") -> Iterator[str]:
    event = plan.event
    yield f"The log was merged from {event.copies} copies." if event.copies > 1 else "The log is damaged."
    runs = [(text, [note.line for note in notes]) for text, notes in groupby(plan.notes, lambda note: note.text)]
    for text, lines in runs[:_NOTES_AT_MOST]:
        more = f" and {len(lines) - 1} more, to {lines[-1]}" if len(lines) > 1 else ""
        yield f"  line {lines[0]}{more}: {text}" if lines[0] else f"  {text}"
    if len(runs) > _NOTES_AT_MOST:
        yield f"  and {len(runs) - _NOTES_AT_MOST} more, which --json lists"
    if event.repeats:
        yield f"{counted(event.repeats, 'event repeats a fact, and is', 'events repeat a fact, and are')} left out."
    yield f"Positions change from line {plan.first_moved} on." if plan.first_moved else "Every position stays."
