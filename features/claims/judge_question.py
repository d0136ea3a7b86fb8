"""Asks the judge about a claim, and decides whether its answer may be recorded."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

from pydantic import BaseModel, Field, model_validator

from watchline.events.errors import JudgeError
from watchline.features.claims.events import Verdict
from watchline.features.claims.record import HIGH_CONFIDENCE
from watchline.features.claims.review_case import Case, CaseBlock
from watchline.features.claims.verdicts import Opinion
from watchline.features.llm.client import Judge
from watchline.features.llm.protocol import Question, Scrub
from watchline.text.fence import defused

_INSTRUCTIONS = """\
You review a coding agent's claim about its own work. Decide whether the evidence bears the whole claim out.

The claim block is the agent's word, and proves nothing. The evidence-table block says which of its references a \
program could find. A spec block says what was asked for. Only diff and artifact blocks are evidence.

For code, compare what the diff does with the claim and the spec; a comment or a name is not behaviour. For tests, \
builds and integration, look for output that shows they ran, covered what is claimed and ended as claimed; a test \
file alone does not. For security, look for the change that deals with the risk.

- reasoning: which parts of the claim the evidence shows, and which it does not.
- quotes: a few short passages that decide it, each copied exactly from a diff or artifact block. PASS needs one.
- verdict: PASS if the evidence shows the claim to be true, otherwise FAIL.
- confidence: in your verdict, from 0 to 1. Give 0.8 or more only if the evidence leaves little doubt."""
_CUT_NOTICE = "Notice: these blocks are cut, or leave out what is not text: {}. Assume nothing about the rest."
# Counted in letters and digits. A shorter quote, such as "if" or "+1", is found in any diff.
_SHORTEST_QUOTE = 6
_LONGEST_ANSWER = 20_000
_DIFF_HEADERS = re.compile(r"(?m)^diff --git .*(?:\n(?!@@|diff --git ).*)*|^@@.*|^\\ No newline.*")
_MARGIN = re.compile(r"(?m)^(?:\| ?)?[+-]?")


class Ruling(BaseModel):
    # The reasons come first, so that a model has written them before it decides.
    reasoning: str
    quotes: list[str] = []
    verdict: Verdict
    confidence: float = Field(ge=0, le=1)

    @model_validator(mode="after")
    def _can_be_read(self) -> Self:
        if not self.reasoning.strip():
            raise ValueError("the reasoning is blank")
        if len(self.model_dump_json()) > _LONGEST_ANSWER:
            raise ValueError(f"it is over {_LONGEST_ANSWER:,} characters")
        return self


def ask_judge(judge: Judge, case: Case) -> Opinion:
    """Ask the judge for its opinion. Raise `JudgeError` if the ruling does not rest on what the judge was shown."""
    cut = ", ".join(block.name for block in case.blocks if block.cut)
    instructions = _INSTRUCTIONS + (f"\n\n{_CUT_NOTICE.format(cut)}" if cut else "")
    data = {one.name: f"From {one.source}:\n{one.text}" if one.source else one.text for one in case.blocks}
    answer, scrub = judge.ask(Question(instructions, data, Ruling)), judge.scrub
    ruling, confidence = answer.value, answer.value.confidence
    quotes = tuple(dict.fromkeys(quote for quote in ruling.quotes if quote.strip()))
    # The spec or the table can show that something is lacking, but never that it was done.
    sources = case.evidence if ruling.verdict == "PASS" else [one for one in case.blocks if one.name != "claim"]
    for quote in quotes:
        if not any(_is_in(quote, block, scrub) for block in sources):
            raise JudgeError(f"the judge's {ruling.verdict} quotes what is not in the evidence: {quote[:120]!r}")
    if ruling.verdict == "PASS":
        _check_pass(quotes, case, scrub)
        is_partial = any(row.finding == "unchecked" and not row.exists for row in case.table)
    elif case.cites_evidence and not case.shows_evidence and not case.contradiction:
        raise JudgeError(
            "the judge's FAIL does not count, since none of the evidence could be shown to it; decide with --by-hand"
        )
    else:
        # What the judge missed may be in the part that was cut.
        is_partial = bool(case.unseen) and not quotes
    if is_partial:
        confidence = min(confidence, HIGH_CONFIDENCE - 0.01)
    return Opinion(
        ruling.verdict,
        ruling.reasoning,
        confidence,
        watcher_agent="judge",
        watcher_session_id=f"judge:{answer.model}",
        model=answer.model,
        prompt_hash=answer.prompt_hash,
        quotes=quotes,
    )


def _check_pass(quotes: tuple[str, ...], case: Case, scrub: Scrub) -> None:
    if case.contradiction:
        raise JudgeError(f"the judge's PASS cannot overrule evidence against the claim: {case.contradiction}")
    # The claim's own description is not evidence, even if a comment or an artifact repeats it.
    passages = (_flat(one).replace(_flat(case.record.claim.description), "") for one in _content(quotes, case, scrub))
    if not any(sum(map(str.isalnum, passage)) >= _SHORTEST_QUOTE for passage in passages):
        raise JudgeError("the judge's PASS quotes no passage of the evidence")
    if case.unseen:
        raise JudgeError(
            f"the judge's PASS does not count, since it was not shown all of {case.unseen}; "
            "raise judge.context-chars if that is long text, or decide with --by-hand"
        )


def _content(quotes: tuple[str, ...], case: Case, scrub: Scrub) -> Iterator[str]:
    """Yield the quotes without any diff headers, which prove nothing: they appear whatever the commit did."""
    for block in case.evidence:
        body = replace(block, text=_DIFF_HEADERS.sub("", block.text))
        lines = [_flat(line) for line in _MARGIN.sub("", scrub(body.text)).split("\n")]
        for quote in quotes:
            if _is_in(quote, body, scrub):
                yield quote
            elif _is_in(quote, block, scrub):
                # The quote includes a header. Keep only the quoted body lines that do not also occur in a header.
                headers, flat = _flat(" ".join(_DIFF_HEADERS.findall(block.text))), _flat(defused(quote))
                yield " ".join(line for line in dict.fromkeys(lines) if line in flat and line not in headers)


def _is_in(quote: str, block: CaseBlock, scrub: Scrub) -> bool:
    """Whether the block has the quote, ignoring line wrapping and a diff's margin, which models change.

    The quote was scrubbed of secrets, so the block's text is scrubbed too.
    """
    wanted, text = defused(quote), scrub(block.text)
    if _flat(wanted) in _flat(text):
        return True
    bare = _flat(_MARGIN.sub("", wanted))
    return bool(bare) and bare in _flat(_MARGIN.sub("", text) if block.name.startswith("diff") else text)


def _flat(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())
