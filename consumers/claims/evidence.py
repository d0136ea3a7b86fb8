"""Opening a claim's evidence: a table of what each reference shows, and the text that a reviewer reads."""

import re
from typing import NamedTuple

from watchline.consumers.claims.archives import archive_rows
from watchline.consumers.claims.artifacts import artifact_rows, decoded
from watchline.consumers.claims.branches import branch_rows
from watchline.consumers.claims.cited import COMMIT_KEYS, Cited, Place, row
from watchline.consumers.claims.commits import commit_rows
from watchline.consumers.claims.folder import UncheckableError
from watchline.events.claims import ClaimSubmitted, Reference
from watchline.events.errors import suggest

_READERS = (commit_rows, branch_rows, artifact_rows, archive_rows)
_REMARKS = (
    *("spec_sections", "coverage_percent", "warning_count", "build_command", "test_commands", "runtime_checks"),
    *("affected_routes", "affected_surfaces", "feature_id", "files_archived", "summary_generated", "artifact_ids"),
)
"""Keys that point at nothing which could be opened."""


class Excerpt(NamedTuple):
    kind: str
    """`diff` or `artifact`."""
    reference: str
    text: str
    cut: bool
    """Whether any of it is left out, for its length or because it is not text."""


def evidence_table(claim: ClaimSubmitted, place: Place) -> list[Reference]:
    """A row for each reference, as the evidence is now."""
    cited = Cited(claim)
    rows = [one for reader in _READERS for one in reader(cited, place)]
    for key, value in cited.unread().items():
        if key in _REMARKS:
            rows.append(row(key, value, "noted", "the claimant's word", None))
        else:
            # It may be a known key mistyped, whose value would have failed the claim.
            fix = suggest(key, sorted({*cited.asked, *_REMARKS}))
            notes = "the policy does not know this key" + (f"; {fix}" if fix.endswith("?") else "")
            rows.append(row(key.strip()[:100] or "other", value, "unchecked", notes, None))
    return rows


def excerpts(claim: ClaimSubmitted, place: Place, limit: int) -> list[Excerpt]:
    """Each commit's diff and each artifact, up to `limit` bytes apiece. The table says why one is not here."""
    cited, found = Cited(claim), []
    for typed in cited.texts(*COMMIT_KEYS):
        try:
            commit = place.git.commit(typed)
        except UncheckableError:
            continue
        try:
            found.append(_diff(typed, *place.git.patch(commit, limit)))
        except UncheckableError as error:
            found.append(Excerpt("diff", typed, f"[{error}]", True))
    for typed in cited.texts("artifact_paths"):
        try:
            with place.folder.open(typed) as file:
                data = file.read(limit + 1)
        except UncheckableError:
            continue
        text = decoded(data[:limit])
        found.append(
            Excerpt("artifact", typed, "[not text]" if text is None else text, text is None or len(data) > limit)
        )
    return found


def _diff(typed: str, patch: bytes, cut: bool) -> Excerpt:
    files = re.split(r"(?m)^(?=diff --git )", patch.decode(errors="replace"))
    shown = [one.partition("\n")[0] + "\n[not text]\n" if "\0" in one else one for one in files]
    return Excerpt("diff", typed, "".join(shown), cut or shown != files)
