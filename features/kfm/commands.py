"""The `kfm` command and its subcommands."""

import sys
from datetime import date, timedelta
from typing import Annotated

import typer

from watchline.app.people.accounts import Accounts
from watchline.app.people.roles import Right
from watchline.cli.console import print_json, print_table, print_text, say, short_cell
from watchline.cli.context import JsonOption, application_of, group
from watchline.cli.search import As
from watchline.events.errors import UsageError
from watchline.features.kfm.lookup import LONGEST, TOO_LONG, Row
from watchline.features.kfm.proposals import KfmProposal
from watchline.features.kfm.service import KfmService, open_kfm
from watchline.system.typed_files import encoding_of

app = group("Collect known failure modes, and look errors up in them.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="As `kfm list` shows it.", show_default=False)]

_DEFER_DAYS = 30


@app.command()
def match(
    context: typer.Context,
    words: Annotated[
        list[str], typer.Argument(metavar="TEXT", help="An error message, or - for standard input.", show_default=False)
    ],
    as_json: JsonOption = False,
) -> None:
    """Look an error message, a stack trace or a log up in the catalogue.

    Exits 0 if an entry's pattern is found, 3 if none is, and 1 if none is but some could not be tried.
    """
    found = KfmService(application_of(context)).match(_standard_input() if words == ["-"] else " ".join(words))
    for entry in found["untried"]:
        say(f"warning: {entry['id']} was not tried: {entry['problem']}")
    if as_json:
        print_json(found)
    else:
        _print_found(found)
    if not found["matches"]:
        raise typer.Exit(1 if found["untried"] else 3)


@app.command("list")
def list_proposals(
    context: typer.Context,
    everything: Annotated[bool, typer.Option("--all", help="Also those accepted or rejected.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List the candidates and drafts that wait for you."""
    service = KfmService(application_of(context))
    shown = [proposal for proposal in service.proposals() if everything or proposal.draft or not proposal.closed]
    shown.sort(key=lambda proposal: (proposal.closed, proposal.status(service.today) == "deferred"))
    if as_json:
        print_json([_document(service, proposal) for proposal in shown])
    elif shown:
        rows = [[one.name, one.status(service.today), _note(service, one), short_cell(one.symptom)] for one in shown]
        print_table(["NAME", "STATUS", "NOTE", "SYMPTOM"], rows)
    else:
        print_text("No candidates or drafts are waiting.")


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
    if follow:
        service = KfmService(application_of(context))
        say("waiting for candidates; Ctrl-C stops")
        for decided in service.follow(cycle):
            _print_drafted(service, decided)
        return
    with open_kfm(application_of(context)) as service:
        decided = service.draft(names or (), cycle)
        if as_json:
            print_json([_document(service, proposal) for proposal in decided])
        elif decided:
            _print_drafted(service, decided)
        else:
            print_text("Already drafted, and left as it is." if names else "No new candidates.")


@app.command()
def accept(context: typer.Context, name: Name, person: As = None) -> None:
    """Add a finished draft's YAML block to the catalogue, and remove the draft."""
    with open_kfm(application_of(context)) as service:
        proposal, added = service.accept(name, _decider(service, person))
        catalogue = service.workspace.relative(service.catalogue)
        print_text(
            f"{'Accepted' if added else 'Already accepted'} {proposal.name} as {proposal.kfm_id} in {catalogue}."
        )


@app.command()
def reject(context: typer.Context, name: Name, person: As = None) -> None:
    """Remove a draft, or dismiss a candidate. It does not come back."""
    with open_kfm(application_of(context)) as service:
        proposal = service.reject(name, _decider(service, person))
        if proposal.kfm_id:
            print_text(f"Removed the draft {proposal.name}. The catalogue has it as {proposal.kfm_id}, which stays.")
        else:
            print_text(f"Rejected {proposal.name}.")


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
    with open_kfm(application_of(context)) as service:
        today = service.today
        day = today + timedelta(_DEFER_DAYS if days is None else days) if until is None else _date(until, today)
        print_text(f"Deferred {service.defer(name, day).name} until {day}.")


def _standard_input() -> str:
    if len(data := sys.stdin.buffer.read(LONGEST + 1)) > LONGEST:
        raise UsageError(TOO_LONG)
    return data.decode(encoding_of(data), errors="replace")


def _print_found(found: Row) -> None:
    if not found["matches"]:
        others = " These have similar words:\n" if found["similar"] else ""
        print(f"No {'other ' if found['untried'] else ''}entry's pattern is in the text.{others}")
    for number, entry in enumerate(found["matches"] or found["similar"]):
        print(end="\n" if number else "")
        severity = f" ({entry['severity']})" if entry["severity"] else ""
        print_text(f"{entry['id']}{severity}: {entry['diagnosis'] or entry['symptom'] or ''}")
        details = {
            f"line {entry['line']}": entry["matched"],
            "cause": entry["root_cause"],
            "remedy": entry["remedy"],
            "fix": entry["fix"] != entry["remedy"] and entry["fix"],
        }
        for label, text in details.items():
            if text:
                print_text(f"  {label:<8} {text}")


def _decider(service: KfmService, name: str | None) -> str:
    person = Accounts(service.workspace).acting_as(name)
    person.require(Right.TRIAGE)
    return person.name


def _date(typed: str, today: date) -> date:
    try:
        day = date.fromisoformat(typed)
    except ValueError:
        raise UsageError(f'--until "{typed}" is not a date; write it as YYYY-MM-DD') from None
    if day < today:
        raise UsageError(f"--until {day} is in the past; give {today} or later")
    return day


def _print_drafted(service: KfmService, decided: list[KfmProposal]) -> None:
    for proposal in decided:
        if proposal.draft:
            print_text(f"Drafted {service.workspace.relative(service.incubator.path(proposal.name))}")
        else:
            name = proposal.name
            print_text(f"Skipped {name}: matched_existing {proposal.kfm_id}. To draft it: watchline kfm draft {name}")


def _note(service: KfmService, proposal: KfmProposal) -> str:
    status, draft = proposal.status(service.today), proposal.draft
    if not draft:
        return "its draft is gone" if status == "missing" else proposal.kfm_id
    if proposal.closed:
        return "its draft is left; repeat the command"
    if not draft.fields:
        return "unreadable" if draft.problem else "no YAML block"
    if status == "deferred":
        return f"until {draft.deferred_until}"
    return f"{len(draft.unfinished)} TODO" if draft.unfinished else "ready"


def _document(service: KfmService, proposal: KfmProposal) -> dict[str, object]:
    draft = proposal.draft
    return {
        "name": proposal.name,
        "status": proposal.status(service.today),
        "symptom": proposal.symptom,
        "article_url": proposal.url or None,
        "event_ids": proposal.event_ids,
        "path": service.workspace.relative(service.incubator.path(proposal.name)) if draft else None,
        "kfm_id": proposal.kfm_id or None,
        "deferred_until": str(draft.deferred_until) if draft and draft.deferred_until else None,
        "todo": draft.unfinished if draft else [],
    }
