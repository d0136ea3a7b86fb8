"""The steps: draft, accept, reject and defer. Each is ordered so that running it again finishes it after a crash."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path

from filelock import FileLock

from watchline.app.application import Watchline
from watchline.events import times
from watchline.events.erasures import ERASED
from watchline.events.errors import FileError, UsageError, suggest
from watchline.events.report_events import KfmCandidate
from watchline.features.kfm import catalogue
from watchline.features.kfm.draft import PREFIX, Draft, render, symptom_of, with_deferral
from watchline.features.kfm.events import Decision, KfmDecided
from watchline.features.kfm.files import Incubator, append_section, edit
from watchline.features.kfm.lookup import Row, entry_pattern, look_up
from watchline.features.kfm.matcher import SymptomMatcher
from watchline.features.kfm.proposals import KfmProposal, proposals
from watchline.projections.read_model import ReadModel
from watchline.system.files import make_folder, storage
from watchline.system.typed_files import read_text

_POLL_SECONDS = 0.5


class UnfinishedError(UsageError):
    def __init__(self, message: str, problems: Mapping[str, str]) -> None:
        super().__init__(message)
        self.problems = problems
        """The problem with each field, worded to complete "It is …"."""


class KfmService:
    def __init__(self, app: Watchline) -> None:
        self.app = app
        self.workspace = workspace = app.workspace
        self.incubator = Incubator(workspace.output / "reflections" / "incubator")
        self.catalogue = workspace.root / "reference" / "known-failure-modes.md"

    @property
    def today(self) -> date:
        return times.now().date()

    def proposals(self) -> list[KfmProposal]:
        candidates: list[KfmCandidate] = []
        decisions: list[KfmDecided] = []
        # The upstream tool's drafts need no log.
        if self.workspace.has_log() or not self.incubator.folder.is_dir():
            candidates, decisions = self.app.existing_store().read(_history)
        return proposals(candidates, decisions, *self.incubator.scan())

    def match(self, text: str) -> Row:
        """Look a text up in the catalogue. This needs no log."""
        if not (entries := catalogue.entries(self._catalogue_text())):
            problem = "it has no entries" if self.catalogue.exists() else "there is no catalogue yet"
            raise FileError(self.catalogue, None, f"{problem}; accept a candidate, or name the workspace with -C")
        return look_up(entries, text)

    def entry(self, kfm_id: str) -> dict[str, str] | None:
        entries = catalogue.entries(self._catalogue_text()) if kfm_id else ()
        return next((entry for entry in entries if entry["id"] == kfm_id), None)

    def draft_for(self, proposal: KfmProposal) -> Draft:
        """The proposal's draft, or else the one that `draft` would write."""
        return proposal.draft or Draft(render(proposal.candidate, "", self.today) if proposal.candidate else "")

    def draft(self, names: Sequence[str] = (), cycle: str = "") -> list[KfmProposal]:
        """Draft the named proposals, even if matched, or else every undecided candidate. Return the ones decided."""
        with self._locked() as known:
            if names:
                chosen = list({id(found): found for found in (self._find(known, name) for name in names)}.values())
            else:
                chosen = [proposal for proposal in known if proposal.candidate and not proposal.decided]
            for proposal in chosen:
                if proposal.status(self.today) == "accepted" or not (proposal.candidate or proposal.draft):
                    raise UsageError(f"{proposal.name} is {self._status_text(proposal)}, and cannot be drafted again")
            chosen = [one for one in chosen if one.candidate and (not one.decided or one.closed or not one.draft)]
            text = self._catalogue_text()
            matcher, kfm_id = SymptomMatcher(catalogue.entries(text)), catalogue.next_id(text)
            events: list[KfmDecided] = []
            for proposal in chosen:
                if proposal.candidate and not proposal.draft:
                    if not names and (match := matcher.match(symptom_of(proposal.candidate))):
                        events += proposal.decide("matched_existing", match.kfm_id)
                        continue
                    written = render(proposal.candidate, kfm_id, self.today, cycle)
                    proposal.draft = self.incubator.write(proposal.name, written)
                events += proposal.decide("drafted")
            # Record last: a draft with no decision is recognised later, but a decision with no draft looks deleted.
            self._record(events)
            return chosen

    def follow(self, cycle: str = "") -> Iterator[list[KfmProposal]]:
        """Draft now, and again whenever the log's candidates change.

        `run` or `serve` sends these decisions on, so that an outage or an edit of the settings cannot end this loop.
        """
        while not self.workspace.has_log():
            time.sleep(_POLL_SECONDS)
        seen = None
        while True:
            count = self.app.read(lambda state: (state.log.log_id, state.log.count_after(0, KfmCandidate.type)))
            if count != seen:
                seen = count
                yield self.draft(cycle=cycle)
            time.sleep(_POLL_SECONDS)

    def accept(self, name: str, by: str, values: Mapping[str, str] | None = None) -> tuple[KfmProposal, bool]:
        """Add a draft to the catalogue. Return the proposal, and False if the catalogue had it already.

        `values` replace the draft's fields. With them, an open candidate needs no draft.
        """
        with self._locked() as known:
            proposal = self._find(known, name)
            if not proposal.draft and proposal.status(self.today) == "accepted":
                return proposal, False
            if values is not None and proposal.status(self.today) == "rejected":
                raise UsageError(f"{proposal.name} is rejected")
            draft = self._draft_of(proposal) if proposal.draft or values is None else self.draft_for(proposal)
            path = self.incubator.path(proposal.name)
            if not draft.fields:
                raise FileError(path, None, "it has no ```yaml block with `key: value` lines; restore the block")
            draft = draft.filled_in(values) if values else draft
            text = self._catalogue_text()
            earlier = catalogue.accepted(text, proposal.mark)
            if earlier and not earlier.is_same_as(draft):
                raise UsageError(
                    f"{self.catalogue} already has {proposal.name} as {earlier.kfm_id}, and the two differ; "
                    f"delete that entry and accept again, or keep it with `watchline kfm reject {proposal.name}`"
                )
            kfm_id = earlier.kfm_id if earlier else catalogue.next_id(text)
            if not earlier:
                _check_finished(draft, path, proposal.name)
                append_section(self.catalogue, catalogue.section(draft, kfm_id, proposal.mark))
            self._close(proposal, kfm_id, by)
            return proposal, not earlier

    def reject(self, name: str, by: str) -> KfmProposal:
        with self._locked() as known:
            proposal = self._find(known, name)
            if not proposal.draft and proposal.status(self.today) == "accepted":
                raise UsageError(f"{proposal.name} is {self._status_text(proposal)}; edit {self.catalogue} instead")
            # After an interrupted `accept` the entry is in the catalogue, and the log must say so.
            earlier = catalogue.accepted(self._catalogue_text(), proposal.mark)
            self._close(proposal, earlier.kfm_id if earlier else None, by)
            return proposal

    def defer(self, name: str, until: date) -> KfmProposal:
        with self._locked() as known:
            proposal = self._find(known, name)
            if proposal.closed:
                raise UsageError(f"{proposal.name} is {self._status_text(proposal)}, and cannot be deferred")
            self._draft_of(proposal)
            edit(self.incubator.path(proposal.name), lambda text, newline: with_deferral(text, until, newline))
            self._record(proposal.decide("deferred", until=until.isoformat()))
            return proposal

    def _catalogue_text(self) -> str:
        return read_text(self.catalogue) if self.catalogue.exists() else ""

    def _close(self, proposal: KfmProposal, kfm_id: str | None, by: str) -> None:
        """Record acceptance, or rejection if there is no id. The folder is removed last, so a crash loses no edits."""
        decision: Decision = "rejected" if kfm_id is None else "accepted"
        if proposal.decided and proposal.decided.decision == decision:
            by = proposal.decided.by  # A repeat only finishes the first decision.
        self._record(proposal.decide(decision, kfm_id or "", by=by))
        if proposal.draft:
            self.incubator.remove(proposal.name)

    def _record(self, events: Sequence[KfmDecided]) -> None:
        def unrecorded(state: ReadModel) -> tuple[list[KfmDecided], None]:
            latest = {one.payload.event_id or one.payload.draft: one.payload for one in state.log.events(KfmDecided)}
            return [event for event in events if latest.get(event.event_id or event.draft) != event], None

        if events:
            self.app.writable_store.write(unrecorded)

    @contextmanager
    def _locked(self) -> Iterator[list[KfmProposal]]:
        """Yield the proposals under kfm's own lock, so that writing many drafts does not hold up the recorder."""
        path = self.workspace.lock("kfm")
        with storage("write to", path.parent):
            make_folder(path.parent)
            held = FileLock(path).acquire()
        with held:
            yield self.proposals()

    def _find(self, known: Sequence[KfmProposal], wanted: str) -> KfmProposal:
        """Find the proposal that the user means. The typed text is only compared with known names, and never opened."""
        typed = Path(wanted).absolute()
        for name in (wanted.rstrip("/"), PREFIX + wanted, wanted.lower(), PREFIX + wanted.lower()):
            for proposal in known:
                path = self.incubator.path(proposal.name).absolute()
                if name == proposal.name or wanted in proposal.event_ids or typed in (path, path.parent):
                    return proposal
        names = [proposal.name for proposal in known if not proposal.closed]
        fix = suggest(wanted, names) if names else "`watchline kfm list --all` shows what there is"
        raise UsageError(f'there is no draft or candidate "{wanted}"; {fix}')

    def _draft_of(self, proposal: KfmProposal) -> Draft:
        if not proposal.draft:
            fix = f"; `watchline kfm draft {proposal.name}` writes one" if proposal.candidate else ""
            raise UsageError(f"{proposal.name} is {self._status_text(proposal)} and has no draft{fix}")
        if proposal.draft.problem:
            raise UsageError(proposal.draft.problem)
        return proposal.draft

    def _status_text(self, proposal: KfmProposal) -> str:
        status = proposal.status(self.today)
        words = {"accepted": f"accepted as {proposal.kfm_id}", "matched_existing": f"matched to {proposal.kfm_id}"}
        return words.get(status, status)


@contextmanager
def open_kfm(app: Watchline) -> Iterator[KfmService]:
    """The service, for a command that records decisions. Routes and streams hear of them when the block ends."""
    if not app.workspace.output.is_dir():
        app.workspace.require_log()  # Says that this is no workspace, before a folder is made in it.
    with app.recording():
        yield KfmService(app)


def _check_finished(draft: Draft, path: Path, name: str) -> None:
    problems = dict.fromkeys(draft.unfinished, "blank, or still a placeholder")
    said = f"these fields are still TODO, blank or missing: {', '.join(problems)}; fill them in" if problems else ""
    try:
        entry_pattern(draft.fields.get("pattern", ""))
    except ValueError as error:
        problems.setdefault("pattern", str(error))
        said = said or f"its pattern is {error}"
    if problems:
        raise UnfinishedError(f"{path}: {said}, then run `watchline kfm accept {name}` again", problems)


def _history(state: ReadModel) -> tuple[list[KfmCandidate], list[KfmDecided]]:
    candidates = [event.payload for event in state.log.events(KfmCandidate)]
    erased = {one.event_id for one in candidates if one.article_title == ERASED}
    decisions = [event.payload for event in state.log.events(KfmDecided) if event.payload.event_id not in erased]
    return [one for one in candidates if one.event_id not in erased], decisions
