"""Reads the values under a claim's evidence keys, and makes the rows of its evidence table."""

import json
from typing import Any

from watchline.features.claims.events import ClaimSubmitted, Finding, Reference
from watchline.text.headings import clipped

COMMIT_KEYS = ("commit_sha", "commit_hashes")
BRANCH_KEYS = ("branch_name", "source_branch", "target_branch")


class UncheckableError(Exception):
    """A reference cannot be checked. The message becomes the note in its row."""

    def __init__(self, why: str, exists: bool | None = None) -> None:
        super().__init__(why)
        self.exists = exists


class Citations:
    """Reads a claim's free-form `evidence_refs`, and remembers the keys asked for, so that `unread` finds the rest."""

    def __init__(self, claim: ClaimSubmitted) -> None:
        self.type = claim.claim_type
        self.description = claim.description
        self._refs = {key: value for key, value in claim.evidence_refs.items() if value not in (None, [], {})}
        self.asked: set[str] = set()

    def value(self, key: str) -> Any:
        self.asked.add(key)
        return self._refs.get(key)

    def texts(self, *keys: str) -> list[str]:
        """The distinct values under these keys, each of which may hold one value or a list."""
        values = [value for key in keys if (value := self.value(key)) is not None]
        members = (one for value in values for one in (value if isinstance(value, list) else [value]))
        return list(dict.fromkeys(map(as_text, members)))

    def count(self, key: str) -> int | None:
        if (count := self.valid_count(key)) is None and self.value(key) is not None:
            raise UncheckableError("it is not a count")
        return count

    def valid_count(self, key: str) -> int | None:
        """Like `count`, but return None for a value that is not a count, instead of raising."""
        digits = as_text(self.value(key)).strip().removesuffix(".0")
        return int(digits) if digits.isascii() and digits.isdigit() and len(digits) < 19 else None

    def unread(self) -> dict[str, Any]:
        return {key: value for key, value in self._refs.items() if key not in self.asked}


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def row(kind: str, reference: object, finding: Finding, notes: str, exists: bool | None = True) -> Reference:
    shown = clipped(as_text(reference), 300)
    return Reference(kind=kind, reference=shown, exists=exists, finding=finding, notes=notes)


def unchecked(kind: str, reference: object, error: UncheckableError) -> Reference:
    if not as_text(reference).strip():
        return row(kind, reference, "unchecked", "it is blank", None)
    return row(kind, reference, "unchecked", str(error), error.exists)
