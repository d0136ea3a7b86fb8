"""Step 0: chooses the edition that a run works on, and whether to begin a phase or resume one."""

from datetime import date, timedelta
from pathlib import Path
from textwrap import shorten, wrap

from watchline.events import times
from watchline.events.errors import FileError, UsageError
from watchline.features.editions import archive, folder, layout
from watchline.features.editions.calendar import WEEKDAYS, Calendar, weekday_named, zone_named
from watchline.features.editions.context import EditionContext, EditionHeldError
from watchline.features.editions.edition import Edition
from watchline.features.editions.events import (
    EditionDecided,
    EditionNoted,
    EditionStarted,
    EditionStepDone,
    MapUpdate,
    Phase,
    Picks,
    Theme,
    Work,
)
from watchline.features.editions.front_matter import MarkdownFile, digest
from watchline.features.editions.persona import TEAM, persona_named, write_calendar
from watchline.features.editions.questions import EditorQuestion, choice, needed
from watchline.features.editions.steps.picks import in_words, required
from watchline.system.typed_files import read_text

_ABORT = choice("abort", "Stop here")
_UNFINISHED_KEEPS, _FINISHED_KEEPS = timedelta(days=6), timedelta(days=2)
"""For how long after an edition's date a run without --date still selects that edition."""


def open_edition(
    context: EditionContext, phase: Phase | None, day: date | None, *, again: bool, picks: Picks | None = None
) -> None:
    """Set `context.edition` to the edition to work on. Until then it is a placeholder with no date."""
    begun = [one for one in context.journal.editions(context.persona.name) if one.started]
    wanted = day and day.isoformat()
    under_way = next((one for one in _open_editions(context) if one.is_roundup and wanted in (None, one.date)), None)
    if not picks and under_way and not phase:
        picks = under_way.start.picks
    elif not picks and context.persona.name == TEAM:
        can_score = context.persona.calendar and context.sources
        picks = (begun[0].start.picks if begun else None) or (None if can_score else Picks(starred=True))
    if picks:
        if phase not in (None, "full"):
            raise UsageError(f"an edition of starred items or a view has no {phase} phase; leave --phase out")
        return _open_roundup(context, picks, date.fromisoformat(under_way.date) if under_way else day, again=again)
    calendar = _calendar(context)
    if phase == "finalise":
        if prep := _prepped(context, calendar, day):
            day = date.fromisoformat(prep.date)
        else:
            lines = [f"There is no prep to finalise in {context.persona.drafts}."]
            _ask_once(context, EditorQuestion("no-prep", lines, [choice("full", "Make the whole edition now"), _ABORT]))
            phase = "full"
    day = day or _current(context, calendar, phase)
    context.edition = edition = context.journal.edition(context.persona.name, day.isoformat())
    _refuse_if_published(context, edition)
    if edition.started and phase in (None, edition.phase) and not again:
        return None
    is_next_phase = edition.started and (edition.phase, phase) == ("prep", "finalise")
    if edition.started and not again and not is_next_phase:
        following = "finalise" if edition.phase == "prep" and edition.is_finished else edition.phase
        fix = f"carry it on with --phase {following}, or set that work aside with --again"
        raise UsageError(f"the edition of {day} is in its {edition.phase} phase; {fix}")
    phase = phase or (edition.phase if edition.started else "full")
    return context.journal.record(_started(context, calendar, phase, day))


def _open_roundup(context: EditionContext, picks: Picks, day: date | None, *, again: bool) -> None:
    """Begin or resume a roundup. It stays open until published, so that no items are lost in a forgotten draft."""
    now, own = times.now(), context.persona.calendar
    day = day or (own.next_publication(now) if own else now.astimezone().date())
    edition = context.journal.edition(context.persona.name, day.isoformat())
    _refuse_if_published(context, edition)
    if edition.started and edition.start.picks != picks and not again:
        made = f"of the items {in_words(edition.start.picks)}" if edition.start.picks else "from scored stories"
        raise UsageError(f"the edition of {day} is made {made}; publish it, or set that work aside with --again")
    if again or not edition.started:
        started = _started(context, own or Calendar(day.weekday(), zone_named("UTC")), "full", day)
        since = times.whole_seconds(times.stamp(now - timedelta(days=7)))
        since = min(since, edition.start.since) if edition.is_roundup else since
        started = started.model_copy(update={"picks": picks, "week_ending": day.isoformat(), "since": since})
        context.app.workspace.require_log()
        required(context, started)  # Raises if there are no items or the view is wrong, so nothing is begun.
        context.journal.record(started)
    context.edition = edition


def _refuse_if_published(context: EditionContext, edition: Edition) -> None:
    if is_published(context, edition):
        fix = "name another day with --date"
        raise UsageError(f"the edition of {edition.date} is in {context.persona.published} already; {fix}")


def is_published(context: EditionContext, edition: Edition) -> bool:
    """Whether the edition is in the published folder, put there by `edition publish` or by hand."""
    return (context.persona.published / edition.date / f"{edition.date}.md").exists()


def _calendar(context: EditionContext) -> Calendar:
    def read(answer: EditionDecided) -> tuple[str, str]:
        if answer.choice == _ABORT.name:
            return "", ""
        return WEEKDAYS[weekday_named(answer.words["day"])], zone_named(answer.words["timezone"]).key

    if not (persona := context.persona).calendar:
        lines = [f"{persona.path} lacks publish-day or publish-timezone, and neither is ever guessed."]
        blanks = needed("day", "such as Monday"), needed("timezone", "such as Europe/London")
        choices = [choice("backfill", "Write them into the file", *blanks), _ABORT]
        write_calendar(persona, *read(_ask_once(context, EditorQuestion("calendar", lines, choices, check=read))))
        context.persona = persona_named(persona.name, persona.path.parent, context.root)
    assert context.persona.calendar
    return context.persona.calendar


def _ask_once(context: EditionContext, query: EditorQuestion) -> EditionDecided:
    """Ask before an edition has begun. The answer belongs to no edition, so it is used once and forgotten."""
    answer = context.ask(query)
    context.reopen("the answer is used", questions=[query.id])
    if answer.choice == _ABORT.name:
        raise EditionHeldError("Stopped, as you asked. No edition was begun.")
    return answer


def _open_editions(context: EditionContext) -> list[Edition]:
    found = (one for one in context.journal.editions(context.persona.name) if one.started)
    return [one for one in found if not one.published and not is_published(context, one)]


def _current(context: EditionContext, calendar: Calendar, phase: Phase | None) -> date:
    today, coming = calendar.today(times.now()), calendar.next_publication(times.now())
    for one in _open_editions(context):
        day = date.fromisoformat(one.date)
        is_unfinished = not one.is_finished or folder.edits(one, context.persona.drafts / one.date)
        if phase in (None, one.phase) and today - day <= (_UNFINISHED_KEEPS if is_unfinished else _FINISHED_KEEPS):
            return day
    return coming


def _prepped(context: EditionContext, calendar: Calendar, day: date | None) -> Edition | None:
    """The edition to finalise: the latest prep, or one whose finalise phase is under way or ended recently."""
    wanted, recent = day and day.isoformat(), (calendar.today(times.now()) - _UNFINISHED_KEEPS).isoformat()
    for one in (one for one in _open_editions(context) if wanted in (None, one.date)):
        if one.phase == "prep" and not one.is_finished:
            raise UsageError(f"the prep of {one.date} is not finished; run it again with --phase prep first")
        if one.phase == "prep" or (one.prep and (not one.is_finished or wanted or one.date >= recent)):
            return one
    files = [one for one in archive.editions_in(context.persona.drafts) if one.is_prep and wanted in (None, one.date)]
    unknown = [one for one in files if not context.journal.edition(context.persona.name, one.date).started]
    return _import_prep(context, calendar, unknown[0].path, unknown[0].date) if unknown else None


def _import_prep(context: EditionContext, calendar: Calendar, path: Path, day: str) -> Edition:
    """Record a prep that was made elsewhere, from what its file says."""
    document = MarkdownFile.of(read_text(path))
    fields = document.fields(path)
    try:
        cutoff = times.whole_seconds(times.stamp(times.parse(str(fields["prep-source-cutoff"]))))
        made, publication = date.fromisoformat(str(fields["prep-date"])), date.fromisoformat(day)
    except (KeyError, ValueError):
        fix = "give it `prep-date: YYYY-MM-DD` and `prep-source-cutoff: YYYY-MM-DDTHH:MM:SSZ`"
        raise FileError(path, 1, f"its front matter does not say when the prep was made; {fix}") from None
    if path.parent.name != day:
        raise FileError(path, None, f"a prep belongs in a dated folder; move it and its companions into {day}/")
    headline = layout.headline_in(document.body)
    hook, *rest = wrap(headline, 28) or [""]
    work = Work(
        body=document.body,
        cutoff=cutoff,
        map=MapUpdate(status=str(fields.get("map-mutation-status") or "skipped: not recorded")),
        items=tuple(f"prep-{at}" for at, _ in enumerate(layout.item_headlines(document.body))),
        theme=Theme(
            headline=headline,
            hook=hook,
            subhook=shorten(" ".join(rest), 45, placeholder="…") or "This week",
            statement="",
            opener="",
            closing=layout.question_in(document.body),
        ),
        notes=(f"{path.name} was made elsewhere, so its verdicts are not carried over.",),
    )
    started = _started(context, calendar, "prep", publication).model_copy(update={"today": made.isoformat()})
    context.edition = context.journal.edition(context.persona.name, day)
    live = EditionNoted(**context.key, key="live-body", value={"ending": ".prep.md", "digest": digest(document.body)})
    saved = EditionNoted(**context.key, key="saved", value={"names": [path.name]})
    context.journal.record(started, live, saved, EditionStepDone(**context.key, step="17", work=work))
    return context.edition


def _started(context: EditionContext, calendar: Calendar, phase: Phase, day: date) -> EditionStarted:
    number, warnings = archive.next_number(day.isoformat(), context.persona.drafts, context.persona.published)
    earlier = context.journal.edition(context.persona.name, day.isoformat()).started
    prep = earlier if phase == "finalise" else None  # The prep's text already has the number and the week.
    since, until = calendar.span(day)
    return EditionStarted(
        persona=context.persona.name,
        date=day.isoformat(),
        phase=phase,
        number=prep.number if prep else number,
        today=calendar.today(times.now()).isoformat(),
        week_ending=prep.week_ending if prep else calendar.week_ending(day).isoformat(),
        since=prep.since if prep else since,
        until=until,
        notes=tuple(f"Warning: {warning}." for warning in warnings),
    )
