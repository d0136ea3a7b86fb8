"""Where each candidate stands: the log's candidates and decisions, joined with the drafts on disk."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from hashlib import sha256
from itertools import chain, count
from typing import Literal

from watchline.events.report_events import KfmCandidate
from watchline.features.kfm.draft import PREFIX, Draft, slug, symptom_of
from watchline.features.kfm.events import Decision, KfmDecided

Status = Literal["new", "missing"] | Decision

_OUR_NAME = re.compile(f"{PREFIX}[a-z0-9-]+")


@dataclass
class KfmProposal:
    """One candidate article with its draft and decision, or a draft that belongs to no candidate."""

    name: str = ""
    candidate: KfmCandidate | None = None
    event_ids: list[str] = field(default_factory=list)
    """There is more than one if several sources carried the very same article."""
    decided: KfmDecided | None = None
    draft: Draft | None = None

    @property
    def symptom(self) -> str:
        if self.draft and self.draft.symptom:
            return self.draft.symptom
        return symptom_of(self.candidate) if self.candidate else ""

    @property
    def url(self) -> str:
        return self.candidate.article_url if self.candidate else self.draft.url if self.draft else ""

    @property
    def kfm_id(self) -> str:
        return self.decided.kfm_id if self.decided else ""

    @property
    def closed(self) -> bool:
        return self.decided is not None and self.decided.decision in ("accepted", "rejected")

    @property
    def mark(self) -> str:
        """Identifies this proposal's entry in the catalogue. Editing the draft's YAML does not change it."""
        origin = self.event_ids[0] if self.event_ids else self.draft.text.partition("\n```")[0] if self.draft else ""
        return sha256(f"{self.name}\n{origin}".encode(errors="replace")).hexdigest()[:12]

    def status(self, today: date) -> Status:
        if self.draft and not self.closed:
            return "deferred" if (self.draft.deferred_until or today) > today else "drafted"
        if not self.decided:
            return "new"
        return "missing" if self.decided.decision in ("drafted", "deferred") else self.decided.decision

    def decide(self, decision: Decision, kfm_id: str = "", until: str = "", by: str = "") -> list[KfmDecided]:
        """Take the decision, and return the events that record it."""
        events = [
            KfmDecided(decision=decision, event_id=event_id, draft=self.name, kfm_id=kfm_id, until=until, by=by)
            for event_id in self.event_ids or [""]
        ]
        self.decided = events[0]
        return events


def proposals(
    candidates: Iterable[KfmCandidate],
    decisions: Iterable[KfmDecided],
    drafts: Mapping[str, Draft],
    occupied: Collection[str] = (),
) -> list[KfmProposal]:
    """Every proposal, oldest first, each with a name. `occupied` names whatever else is in the incubator."""
    articles: dict[tuple[str, str, str], KfmProposal] = {}
    by_event: dict[str, KfmProposal] = {}
    for candidate in candidates:
        if candidate.event_id not in by_event:
            key = (candidate.suggested_symptom, candidate.article_url, candidate.raw_excerpt)
            by_event[candidate.event_id] = proposal = articles.setdefault(key, KfmProposal(candidate=candidate))
            proposal.event_ids.append(candidate.event_id)
    without_candidate: dict[str, KfmDecided] = {}
    for decided in decisions:
        if decided.event_id not in by_event:
            without_candidate[decided.draft] = decided
        elif _OUR_NAME.fullmatch(decided.draft):  # The name becomes a path, and any tool can write to the log.
            by_event[decided.event_id].decided = decided
            by_event[decided.event_id].name = decided.draft

    ours = list(articles.values())
    unclaimed = _attach_drafts(ours, drafts)
    _assign_names(ours, {*drafts, *occupied}, without_candidate)
    theirs = [KfmProposal(name, draft=draft) for name, draft in sorted(unclaimed.items())]
    # The upstream tool reuses names, so a draft on disk is open, whatever was decided under its name before.
    gone = [KfmProposal(name, decided=decided) for name, decided in without_candidate.items() if name not in unclaimed]
    return [*ours, *theirs, *(proposal for proposal in gone if proposal.closed)]


def _attach_drafts(ours: list[KfmProposal], drafts: Mapping[str, Draft]) -> dict[str, Draft]:
    """Give each proposal its draft, and return the rest."""
    rest = dict(drafts)
    for proposal in ours:
        if proposal.candidate and proposal.decided and (draft := rest.get(proposal.name)):
            written = proposal.decided.decision in ("drafted", "deferred")
            if draft.is_of(proposal.candidate) or (written and not draft.is_of_another(proposal.candidate)):
                proposal.draft = rest.pop(proposal.name)
    # A draft that the log does not know was written just before a crash, or by the upstream tool.
    for proposal in ours:
        if rest and proposal.candidate and not (proposal.draft or proposal.closed):
            stem = _stem(proposal.candidate)
            for name in sorted((name for name in rest if name.startswith(stem)), key=lambda name: (len(name), name)):
                if _OUR_NAME.fullmatch(name) and rest[name].is_of(proposal.candidate):
                    proposal.name, proposal.draft = name, rest.pop(name)
                    break
    return rest


def _assign_names(ours: list[KfmProposal], on_disk: set[str], used: Collection[str]) -> None:
    """Name the proposals that need a name. None is reused, so a repeated command cannot hit a later draft."""
    taken = {*on_disk, *used, *(proposal.name for proposal in ours)}
    closed = {*used, *(proposal.name for proposal in ours if proposal.closed)}
    for proposal in ours:
        # The upstream tool may have written another draft under this proposal's name.
        displaced = not proposal.draft and (
            proposal.name in on_disk or (proposal.name in closed and not proposal.closed)
        )
        if proposal.candidate and (displaced or not proposal.name):
            stem = _stem(proposal.candidate)
            names = chain([stem], (f"{stem}-{number}" for number in count(2)))
            proposal.name = next(name for name in names if name not in taken)
            taken.add(proposal.name)


def _stem(candidate: KfmCandidate) -> str:
    return PREFIX + slug(symptom_of(candidate))
