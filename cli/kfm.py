"""`kfm`."""

from datetime import date, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from watchline.cli.console import JsonOption, cut, group, print_json, print_table, say, workspace_of
from watchline.events.errors import UsageError

if TYPE_CHECKING:
    from watchline.features.kfm.proposals import KfmProposal
    from watchline.features.kfm.service import KfmService

app = group("Turn kfm-candidate events into entries of the catalogue of known failure modes.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="As `kfm list` shows it.", show_default=False)]

_DEFER_DAYS = 30


@app.command("list")
def list_proposals(
    context: typer.Context,
    everything: Annotated[bool, typer.Option("--all", help="Also those accepted or rejected.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List the candidates and drafts that wait for you."""
    desk = _desk(context)
    shown = [proposal for proposal in desk.proposals() if everything or proposal.draft or not proposal.closed]
    shown.sort(key=lambda proposal: (proposal.closed, proposal.status(desk.today) == "deferred"))
    if as_json:
        print_json([_document(desk, proposal) for proposal in shown])
    elif shown:
        rows = [[one.name, one.status(desk.today), _note(desk, one), cut(one.symptom)] for one in shown]
        print_table(["NAME", "STATUS", "NOTE", "SYMPTOM"], rows)
    else:
        _print("No candidates or drafts are waiting.")


@app.command()
def draft(
    context: typer.Context,
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME", help="Draft only these, even if matched, missing or rejected."),
    ] = None,
    cycle: Annotated[
        str,
        typer.Option(metavar="NAME", help="The first_observed_cycle.  [default: cycle-YYYY-MM]", show_default=False),
    ] = "",
    follow: Annotated[bool, typer.Option("--follow", help="Keep drafting as candidates arrive.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Write a draft for each new candidate. No draft is overwritten."""
    if follow and (names or as_json):
        raise UsageError("--follow goes with neither a name nor --json")
    desk = _desk(context)
    if follow:
        say("waiting for candidates; Ctrl-C stops")
        for decided in desk.follow(cycle):
            _print_drafted(desk, decided)
        return
    decided = desk.draft(names or (), cycle)
    if as_json:
        print_json([_document(desk, proposal) for proposal in decided])
    elif decided:
        _print_drafted(desk, decided)
    else:
        _print("Already drafted, and left as it is." if names else "No new candidates.")


@app.command()
def accept(context: typer.Context, name: Name) -> None:
    """Add a finished draft's YAML block to the catalogue, and remove the draft."""
    desk = _desk(context)
    proposal, added = desk.accept(name)
    catalogue = desk.workspace.relative(desk.catalogue.path)
    _print(f"{'Accepted' if added else 'Already accepted'} {proposal.name} as {proposal.kfm_id} in {catalogue}.")


@app.command()
def reject(context: typer.Context, name: Name) -> None:
    """Remove a draft, or dismiss a candidate. It does not come back."""
    proposal = _desk(context).reject(name)
    if proposal.kfm_id:
        _print(f"Removed the draft {proposal.name}. The catalogue has it as {proposal.kfm_id}, which stays.")
    else:
        _print(f"Rejected {proposal.name}.")


@app.command()
def defer(
    context: typer.Context,
    name: Name,
    days: Annotated[
        int | None, typer.Option(min=0, max=36500, metavar="N", help=f"For this many days.  [default: {_DEFER_DAYS}]")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="Until this date.")] = None,
) -> None:
    """Put a draft off until a later date."""
    if days is not None and until is not None:
        raise UsageError("give --days or --until, not both")
    desk = _desk(context)
    day = desk.today + timedelta(_DEFER_DAYS if days is None else days) if until is None else _date(until, desk.today)
    _print(f"Deferred {desk.defer(name, day).name} until {day}.")


def _desk(context: typer.Context) -> "KfmService":
    from watchline.features.kfm.service import KfmService

    return KfmService(workspace_of(context))


def _date(typed: str, today: date) -> date:
    try:
        day = date.fromisoformat(typed)
    except ValueError:
        raise UsageError(f'--until "{typed}" is not a date; write it as YYYY-MM-DD') from None
    if day < today:
        raise UsageError(f"--until {day} is in the past; give {today} or later")
    return day


def _print(line: str) -> None:
    from watchline.text.escaping import one_line

    print(one_line(line), flush=True)


def _print_drafted(desk: "KfmService", decided: list["KfmProposal"]) -> None:
    for proposal in decided:
        if proposal.draft:
            _print(f"Drafted {desk.workspace.relative(desk.incubator.path(proposal.name))}")
        else:
            name = proposal.name
            _print(f"Skipped {name}: matched_existing {proposal.kfm_id}. To draft it: watchline kfm draft {name}")


def _note(desk: "KfmService", proposal: "KfmProposal") -> str:
    status, draft = proposal.status(desk.today), proposal.draft
    if not draft:
        return "its draft is gone" if status == "missing" else proposal.kfm_id
    if proposal.closed:
        return "its draft is left; repeat the command"
    if not draft.fields:
        return "unreadable" if draft.problem else "no YAML block"
    if status == "deferred":
        return f"until {draft.deferred_until}"
    return f"{len(draft.unfinished)} TODO" if draft.unfinished else "ready"


def _document(desk: "KfmService", proposal: "KfmProposal") -> dict[str, object]:
    draft = proposal.draft
    return {
        "name": proposal.name,
        "status": proposal.status(desk.today),
        "symptom": proposal.symptom,
        "article_url": proposal.url or None,
        "event_ids": proposal.event_ids,
        "path": desk.workspace.relative(desk.incubator.path(proposal.name)) if draft else None,
        "kfm_id": proposal.kfm_id or None,
        "deferred_until": str(draft.deferred_until) if draft and draft.deferred_until else None,
        "todo": draft.unfinished if draft else [],
    }
