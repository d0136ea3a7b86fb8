"""A claim's evidence keys, which are free-form, read as lists of text and as counts."""

import json
from pathlib import Path
from typing import Any

from watchline.features.claims.events import ClaimSubmitted, Finding, Reference
from watchline.features.claims.folder import Folder, UncheckableError
from watchline.features.claims.git import Git

COMMIT_KEYS = ("commit_sha", "commit_hashes")
BRANCH_KEYS = ("branch_name", "source_branch", "target_branch")


class EvidenceFolder:
    """Where evidence is. One serves a whole batch, so that git is asked each thing once."""

    def __init__(self, path: Path) -> None:
        self.folder = Folder(path)
        self.git = Git(self.folder.top)


class Cited:
    def __init__(self, claim: ClaimSubmitted) -> None:
        self.type = claim.claim_type
        self.description = claim.description
        self._refs = {key: value for key, value in claim.evidence_refs.items() if value not in (None, [], {})}
        self.asked: set[str] = set()

    def value(self, key: str) -> Any:
        self.asked.add(key)
        return self._refs.get(key)

    def texts(self, *keys: str) -> list[str]:
        """One value or a list of them, under any of these keys, each once."""
        values = [value for key in keys if (value := self.value(key)) is not None]
        members = (one for value in values for one in (value if isinstance(value, list) else [value]))
        return list(dict.fromkeys(map(as_text, members)))

    def count(self, key: str) -> int | None:
        if (value := self.value(key)) is None:
            return None
        digits = as_text(value).strip().removesuffix(".0")
        if not (digits.isascii() and digits.isdigit() and len(digits) < 19):
            raise UncheckableError("it is not a count")
        return int(digits)

    def unread(self) -> dict[str, Any]:
        return {key: value for key, value in self._refs.items() if key not in self.asked}


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def row(kind: str, reference: object, finding: Finding, notes: str, exists: bool | None = True) -> Reference:
    text = as_text(reference)
    shown = text if len(text) <= 300 else text[:299] + "…"
    return Reference(kind=kind, reference=shown, exists=exists, finding=finding, notes=notes)


def unchecked(kind: str, reference: object, error: UncheckableError) -> Reference:
    if not as_text(reference).strip():
        return row(kind, reference, "unchecked", "it is blank", None)
    return row(kind, reference, "unchecked", str(error), error.exists)
