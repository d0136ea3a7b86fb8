"""What a reviewer is shown of one claim, cut to a size limit, and the six steps that a review records."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from watchline.features.claims.events import ClaimChecked, Reference, Step, Verdict
from watchline.features.claims.evidence import Excerpt
from watchline.features.claims.record import ClaimRecord, advice_for
from watchline.text.escaping import one_line
from watchline.text.fence import defused

_EXCERPTS_AT_MOST = 40


@dataclass(frozen=True)
class CaseBlock:
    name: str
    """Never taken from the claim: the prompt shows the name outside the fence around untrusted text."""
    text: str
    source: str = ""
    """The commit or path of a diff or an artifact. Only a block that has one is evidence."""
    cut: bool = False

    @property
    def title(self) -> str:
        return f"{self.name} {self.source}".strip()


@dataclass(frozen=True)
class Case:
    record: ClaimRecord
    table: tuple[Reference, ...]
    """The evidence as it is now, which may differ from what the policy found."""
    blocks: tuple[CaseBlock, ...]
    contradiction: str

    @property
    def evidence(self) -> list[CaseBlock]:
        return [block for block in self.blocks if block.source]

    @property
    def shows_evidence(self) -> bool:
        """Whether any evidence has content, and not only a note in brackets such as `[not text]`."""
        return any(not (one.cut and re.fullmatch(r"\[.*\]", one.text)) for one in self.evidence)

    @property
    def cites_evidence(self) -> bool:
        """Whether the claim cites anything besides the claimant's word."""
        return any(one.exists or one.finding != "noted" or one.kind == "pr_url" for one in self.table)

    @property
    def digest(self) -> str:
        """A hash of everything that the reviewer is shown."""
        return sha256(ascii(self.blocks).encode()).hexdigest()

    @property
    def unseen(self) -> str:
        return ", ".join(block.title for block in self.blocks if block.cut)

    def steps(self, reviewer: str, verdict: Verdict, confidence: float) -> tuple[Step, ...]:
        claim = self.record.claim
        has_spec = any(block.name == "spec" for block in self.blocks)
        loaded = ", ".join(["the spec" if has_spec else "no spec was given", *(one.title for one in self.evidence)])
        loaded += f"; not shown in full: {self.unseen}" if self.unseen else ""
        findings = ", ".join(f"{count} {name}" for name, count in Counter(one.finding for one in self.table).items())
        advice = advice_for(verdict, confidence)
        supporting, evaluated = loaded if has_spec or self.evidence else "", f"by {reviewer}" if self.evidence else ""
        return (
            _step("Load claim context", f"{claim.claim_type}, {self.record.risk} risk"),
            _step("Load supporting context", supporting, "no spec was given, and no diff or artifact could be read"),
            _step("Verify evidence exists", findings and f"references: {findings}", "the claim names no evidence"),
            _step("Semantic evaluation", evaluated, "there is no diff or artifact to compare with the claim"),
            _step("Render verdict", f"{verdict}, confidence {confidence:.2f}"),
            _step("Document state changes", f"{self.record.status} became {verdict}; advice: {advice}"),
        )


def _step(name: str, done: str, why_not: str = "") -> Step:
    return Step(name=name, status="done" if done else "n/a", note=done or why_not)


def case_of(record: ClaimRecord, now: ClaimChecked, excerpts: Sequence[Excerpt], spec: str | None, budget: int) -> Case:
    claim = record.claim
    said = claim.model_dump(include={"claim_type", "risk_level", "description", "evidence_refs"})
    said["risk_level"] = record.risk
    rows = (one_line(f"{one.kind} {one.reference}: {one.finding}; {one.notes}") for one in now.evidence_checked)
    blocks = [
        CaseBlock("claim", json.dumps(said, ensure_ascii=False, indent=1)),
        CaseBlock("evidence-table", "\n".join([one_line(f"Policy: {now.verdict}: {now.reason}"), *rows])),
        *([] if spec is None else [CaseBlock("spec", spec)]),
        *(
            CaseBlock(f"{one.kind}-{number}", one.text, one_line(one.reference)[:300], one.cut)
            for number, one in enumerate(excerpts[:_EXCERPTS_AT_MOST], 1)
        ),
        *([CaseBlock("further-evidence", "", cut=True)] if len(excerpts) > _EXCERPTS_AT_MOST else []),
    ]
    against = next((one.reason for one in (now, record.policy) if one and one.verdict == "FAIL"), "")
    return Case(record, now.evidence_checked, _fitted(blocks, budget), against)


def _fitted(blocks: Sequence[CaseBlock], budget: int) -> tuple[CaseBlock, ...]:
    """Cut the blocks to equal shares of the budget. What a short block does not use goes to the longer ones."""
    texts = {block.name: defused(block.text).rstrip("\n") for block in blocks}
    kept = {}
    for waiting, name in zip(range(len(texts), 0, -1), sorted(texts, key=lambda name: len(texts[name])), strict=True):
        kept[name] = texts[name][: budget // waiting]
        budget -= len(kept[name])
    return tuple(
        CaseBlock(one.name, kept[one.name], one.source, one.cut or kept[one.name] != texts[one.name]) for one in blocks
    )
