"""`edition`: the newsletter."""

import sys
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Annotated, cast, get_args

import typer

from watchline.app.application import Watchline
from watchline.app.people.accounts import Accounts
from watchline.cli.console import print_json, say
from watchline.cli.context import JsonOption, application_of, command_for, group, named_file, workspace_of
from watchline.events.errors import UsageError, suggest
from watchline.features.editions import pipeline, publication
from watchline.features.editions.commands import lint, maps, verify
from watchline.features.editions.commands.output import is_held, options_naming, print_summary
from watchline.features.editions.context import EditionHeldError
from watchline.features.editions.edition import Edition
from watchline.features.editions.editors import editor_of
from watchline.features.editions.events import Phase, Picks
from watchline.features.editions.journal import Journal
from watchline.features.editions.persona import TEAM
from watchline.features.editions.questions import answer_to, words_in
from watchline.features.editions.service import open_context, open_journal, persona_of, usual_persona
from watchline.features.editions.start import open_edition
from watchline.features.editions.starter import make_edition_files
from watchline.features.editions.summary import summary

app = group("Make a newsletter edition from the week's items.\n\nNew here? Try `watchline edition run --starred`.")

_AnyPersona = Annotated[str | None, typer.Option("--persona", metavar="P", help="Only this persona's.")]
_Persona = Annotated[
    str | None, typer.Option("--persona", metavar="P", help="Whose edition. [default: the only one, leader or team]")
]
_Date = Annotated[str | None, typer.Option("--date", metavar="YYYY-MM-DD", help="The day of publication.")]


@app.command()
def init(
    context: typer.Context,
    no_map: Annotated[bool, typer.Option("--no-map", help="Make no Wardley map.")] = False,
) -> None:
    """Make two example personas, their guides, a map and the folders. Overwrites nothing."""
    workspace = workspace_of(context, must_exist=False)
    for path, made in make_edition_files(workspace, with_map=not no_map):
        print(f"Created {path}" if made else f"Kept {path}: it exists already")
    command = command_for(workspace.root)
    first = "" if workspace.whitelist.exists() else f"`{command} init` makes a whitelist. "
    print(f"\n{first}Add `tier: 1`, `tier: 2` or `tier: 3` to the whitelist's lines that should feed an edition,")
    print(f"or leave a note in the inbox folder. Then:\n  {command} edition run")


@app.command()
def run(
    context: typer.Context,
    starred: Annotated[bool, typer.Option("--starred", help="Make it of the items that the team starred.")] = False,
    view: Annotated[str, typer.Option("--view", metavar="VIEW", help="Make it of this view's items.")] = "",
    person: Annotated[str, typer.Option("--by", metavar="NAME", help="Count only this person's stars and marks.")] = "",
    persona: _Persona = None,
    phase: Annotated[
        str | None, typer.Option(metavar="prep|finalise|full", help="[default: the one under way, or else full]")
    ] = None,
    day: _Date = None,
    answers: Annotated[str | None, typer.Option(metavar="FILE", help="Answers to its questions, in TOML.")] = None,
    stop_after: Annotated[str | None, typer.Option(metavar="STEP", help="Stop once this step is done.")] = None,
    again: Annotated[bool, typer.Option("--again", help="Start the phase afresh.")] = False,
    offline: Annotated[bool, typer.Option("--offline", help="Fetch nothing; links are then NOT RUN.")] = False,
    allow_private: verify.AllowPrivate = False,
    no_judge: verify.NoJudge = False,
    as_json: JsonOption = False,
) -> None:
    """Make the week's edition, or carry it on. Exit 3 if it waits for you, or a gate holds it."""
    wanted, publish_on, steps = _phase(phase), _day(day), [step.id for step in pipeline.STEPS]
    if stop_after is not None and (stop_after := stop_after.strip().lower()) not in steps:
        raise UsageError(f'--stop-after "{stop_after}" is not a step; use one of: {", ".join(steps)}')
    editor = editor_of(Path(named_file(context, answers)) if answers else None, at_terminal=sys.stdin.isatty())
    options = {"offline": offline, "allow_private": allow_private, "no_judge": no_judge}
    watchline = application_of(context)
    picks, usual = _picks(watchline, starred, view.strip().lower(), person), usual_persona(watchline)
    with open_context(watchline, persona or (TEAM if picks else usual), editor, **options) as opened:
        held = None
        try:
            open_edition(opened, wanted, publish_on, again=again, picks=picks)
            pipeline.advance(opened, stop_after, _announce)
        except EditionHeldError as error:
            held = str(error)
        found = summary(opened.edition, opened.folder)
        if as_json:
            print_json(found)
        elif found["date"] or found["pending"]:
            print_summary(opened.root, opened.edition, found, usual)
        if held:
            say(held)
    if held is not None or is_held(found):
        raise typer.Exit(3)


@app.command()
def status(context: typer.Context, persona: _AnyPersona = None, day: _Date = None, as_json: JsonOption = False) -> None:
    """Show each persona's latest edition: its next step, its verdicts and the questions that wait."""
    watchline, wanted = application_of(context), _day(day)
    workspace, settings = watchline.workspace, watchline.settings
    name = persona and persona_of(workspace, settings, persona).name
    latest: dict[str, Edition] = {}
    for one in Journal(watchline.store).editions(name):
        if (one.started or one.pending) and (not wanted or one.date == wanted.isoformat()):
            latest.setdefault(one.persona, one)
    found = []
    for one in latest.values():
        owner = persona_of(workspace, settings, one.persona)
        found.append(summary(one, (owner.published if one.published else owner.drafts) / one.date))
    if as_json:
        return print_json(found)
    for at, one in enumerate(latest.values()):
        if at:
            print()
        print_summary(workspace.root, one, found[at], usual_persona(watchline))
    if not found:
        print(f"There is no edition{f' of {wanted}' if wanted else ' yet'}. `watchline edition run` makes one.")
    return None


@app.command()
def decide(
    context: typer.Context,
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="Its id, as `edition status` shows it.")],
    choice: Annotated[str, typer.Argument(metavar="CHOICE", help="One of those that the question offers.")],
    fields: Annotated[
        list[str] | None, typer.Argument(metavar="FIELD=TEXT", help="What that choice asks for.", show_default=False)
    ] = None,
    persona: _AnyPersona = None,
) -> None:
    """Answer a question that waits. The next `edition run` takes it from there."""
    watchline, name = application_of(context), question.strip(" []").lower()
    with open_journal(watchline) as journal:
        waiting = [one for edition in journal.editions(persona and persona.lower()) for one in edition.pending.values()]
        if not (found := [one for one in waiting if one.question == name]):
            names = [one.question for one in waiting]
            fix = suggest(name, names) if names else "none is; run `watchline edition run`"
            raise UsageError(f'the question "{question}" is not waiting; {fix}')
        if len(owners := sorted({one.persona for one in found})) > 1:
            raise UsageError(f'"{name}" waits in the editions of {" and ".join(owners)}; say which with --persona')
        asked = found[0]
        try:
            answer = answer_to(asked, choice, words_in(asked, choice, fields or []))
        except ValueError as error:
            raise UsageError(f"{name}: {error}") from None
        journal.record(answer)
        edition = journal.edition(asked.persona, asked.date)
        if left := len(edition.pending):
            then = f"Still waiting: {left}."
        elif name in ("calendar", "no-prep"):
            then = "Carry on with: the same `edition run` command as before"
        else:
            then = f"Carry on with: {_run_command(watchline, edition)}"
        print(f"Recorded {name}: {answer.choice}. {then}")


@app.command()
def publish(
    context: typer.Context,
    persona: _Persona = None,
    day: _Date = None,
    override: Annotated[str, typer.Option(metavar="REASON", help="Publish it although a gate holds it.")] = "",
) -> None:
    """Move a finished edition to the published folder, and delete the note files that it used. A route can send it."""
    wanted, editor = _day(day), editor_of(None, at_terminal=sys.stdin.isatty())
    watchline = application_of(context)
    with open_context(watchline, persona or usual_persona(watchline), editor, no_judge=True) as opened:
        drafts = [one for one in opened.journal.editions(opened.persona.name) if one.started and not one.published]
        drafts = [one for one in drafts if not wanted or one.date == wanted.isoformat()]
        saved = {one.persona for one in opened.journal.editions() if one.is_finished and not one.published}
        if saved and not persona and opened.persona.name not in saved:
            options = " or ".join(f"--persona {name}" for name in sorted(saved))
            raise UsageError(f"{opened.persona.name} has no finished edition; to publish another's, add {options}")
        if not drafts:
            raise UsageError(f"{opened.persona.name} has no edition to publish; `watchline edition run` makes one")
        opened.edition = max(drafts, key=lambda one: one.phase != "prep" and "16" in one.done)
        reason = override.strip().encode(errors="replace").decode()
        try:
            target, cleared = publication.publish(opened, reason, _run_command(watchline, opened.edition))
        except EditionHeldError as error:
            say(str(error) or "Not published: a question waits; see `watchline edition status`.")
            raise typer.Exit(3) from None
        for remark in publication.cut_remarks(opened.edition):
            say(f"note: {remark}")
        notes = f" Notes deleted from {opened.inbox}: {len(cleared)}." if cleared else ""
        print(f"Published issue {opened.edition.number:02} to {target}.{notes}")
        print('It is sent only by routes that have events = ["edition-published"].')


def _run_command(watchline: Watchline, edition: Edition) -> str:
    return f"{command_for(watchline.workspace.root)} edition run{options_naming(edition, usual_persona(watchline))}"


def _picks(watchline: Watchline, starred: bool, view: str, person: str) -> Picks | None:
    if not (starred or view or person):
        return None
    name = person and Accounts(watchline.workspace).acting_as(person).name
    if view in ("", "starred"):
        return Picks(starred=True, person=name)
    return Picks(starred=starred, view=view, person=name)


def _announce(step: pipeline.EditionStep) -> None:
    if sys.stderr.isatty():
        say(f"Step {step.id}: {step.title}")


def _phase(written: str | None) -> Phase | None:
    phase = written and written.strip().lower().replace("finalize", "finalise")
    if phase is not None and phase not in get_args(Phase):
        raise UsageError(f"unknown phase '{written}'. Valid phases: {', '.join(get_args(Phase))}.")
    return cast("Phase | None", phase)


def _day(written: str | None) -> date | None:
    if written is None:
        return None
    with suppress(ValueError):
        day = date.fromisoformat(written.strip().replace("/", "-"))
        if 1970 < day.year < 9000:
            return day
    raise UsageError(f'--date "{written}" is not a date; write YYYY-MM-DD')


app.command()(lint.lint)
app.command()(verify.verify)
app.add_typer(maps.app, name="map")
