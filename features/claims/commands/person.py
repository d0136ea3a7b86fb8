"""Asks a person at a terminal to review a claim."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from watchline.cli.console import print_text
from watchline.cli.context import login_name
from watchline.features.claims.commands.output import print_evidence
from watchline.features.claims.record import HIGH_CONFIDENCE
from watchline.features.claims.review_case import Case
from watchline.features.claims.verdicts import Opinion
from watchline.text.fence import GUTTER

T = TypeVar("T")


def ask_person(case: Case) -> Opinion | None:
    """Show the case and ask for a verdict. Return None if the person skips it, and raise `EOFError` if they quit."""
    _show(case)
    choice = _ask("Verdict: [p]ass, [f]ail, [s]kip or [q]uit? ", _choice, "Type p, f, s or q.")
    if choice == "quit":
        raise EOFError
    if choice == "skip":
        return None
    reasoning = _ask("Why? ", lambda typed: typed or None, "A verdict needs its reason.")
    confidence = _ask(f"Confidence, 0 to 1 [{HIGH_CONFIDENCE:.2f}]: ", _confidence, "Type a number such as 0.9.")
    return Opinion("PASS" if choice == "pass" else "FAIL", reasoning, confidence, login_name("person"), "terminal")


def _show(case: Case) -> None:
    claim = case.record.claim
    print_text(f"Claim {claim.claim_id}: {claim.claim_type}, {case.record.risk} risk")
    for block in case.blocks:
        print()
        if block.name == "evidence-table" and case.table:
            print_text(block.text.partition("\n")[0])
            print_evidence(case.table)
            continue
        print_text(f"{block.title}:")
        # Control characters are already escaped, and the gutter sets the evidence apart from Watchline's output.
        print("\n".join(GUTTER + line for line in block.text.split("\n")))
        if block.cut:
            print("Notice: this is cut, or leaves out what is not text. Read the rest before you pass the claim.")
    print()
    print_text(f"Claim {claim.claim_id} says: {claim.description[:300]}")


def _ask(prompt: str, read: Callable[[str], T | None], hint: str) -> T:
    while True:
        print(prompt, end="", flush=True)
        if not (line := sys.stdin.buffer.readline()):
            print()
            raise EOFError
        if (value := read(line.decode(sys.stdin.encoding, "replace").strip())) is not None:
            return value
        print(hint)


def _choice(typed: str) -> str | None:
    return next((word for word in ("pass", "fail", "skip", "quit") if typed.lower() in (word, word[0])), None)


def _confidence(typed: str) -> float | None:
    with suppress(ValueError):
        if 0 <= (number := float(typed.replace(",", ".") or HIGH_CONFIDENCE)) <= 1:
            return number
    return None
