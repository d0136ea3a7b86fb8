"""`damped`: the changes that were held back as noise."""

from typing import Annotated

import typer

from watchline.cli.console import print_json
from watchline.cli.context import JsonOption, application_of
from watchline.text.escaping import one_line
from watchline.text.masking import links_masked
from watchline.text.plurals import counted


def damped(
    context: typer.Context,
    source: Annotated[str | None, typer.Argument(metavar="SOURCE", help="An id, title or URL.  [default: all]")] = None,
    report: Annotated[str | None, typer.Option(metavar="ID", help="Only those that this report counts.")] = None,
    count: Annotated[int, typer.Option("-n", metavar="N", min=1, help="How many changes at most.")] = 20,
    as_json: JsonOption = False,
) -> None:
    """The changes that were held back as noise, newest first."""
    found = application_of(context).damped(source, report, count)
    total, changes = found["total"], found["changes"][:count]
    if as_json:
        print_json({"total": total, "changes": changes})
        return
    for change in changes:
        lines = [
            f"{change['heading']} ({change['source_id']})",
            f"  {change['seen_at'][:19].replace('T', ' ')} UTC: {change['why']}",
            *(f"  {name:<11}{diff}" for name, diff in change["diff"].items()),
        ]
        print(*(one_line(links_masked(line)) for line in lines), sep="\n", end="\n\n")
    more = "; -n shows more" if total > count else ""
    print(f"{counted(total, 'change was', 'changes were')} damped{more}." if total else "No change was damped.")
