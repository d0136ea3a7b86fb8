"""Reads a claim's evidence into a table of what each reference shows, and excerpts for a reviewer."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from watchline.events.errors import suggest
from watchline.features.claims.archives import archive_rows
from watchline.features.claims.artifacts import artifact_rows, decoded
from watchline.features.claims.branches import branch_rows
from watchline.features.claims.citations import COMMIT_KEYS, Citations, UncheckableError, row
from watchline.features.claims.commits import commit_rows
from watchline.features.claims.events import ClaimSubmitted, Reference
from watchline.features.claims.folder import EvidenceFolder
from watchline.features.claims.logs import admits_failure
from watchline.features.claims.message_rows import message_rows

_READERS = (commit_rows, message_rows, branch_rows, artifact_rows, archive_rows)
_REMARK_KEYS = (
    *("spec_sections", "coverage_percent", "warning_count", "build_command", "test_commands", "runtime_checks"),
    *("affected_routes", "affected_surfaces", "feature_id", "files_archived", "summary_generated", "artifact_ids"),
    "tested_commit",
)
"""Known evidence keys whose values are only remarks, with no file or commit to open."""
_EVIDENCE_KEY = re.compile(
    r"(?i)(?<![a-z])(?:commit|sha|hash|digest|checksum|rev(?:ision)?|diff|patch|branch|file(?:name)?|path|artifact"
    r"|archive|report|junit|log|output|stdout|stderr|test|build|result|outcome|status|exit|returncode|success"
    r"|pass(?:ed)?|fail(?:ed|ure)?|error|evidence|proof)(?:e?s)?(?![a-z])"
)
# A commit id, a hash, a path or an address.
_EVIDENCE_VALUE = re.compile(r"(?i)(?:sha-?\d+:)?[0-9a-f]{7,}|(?=\S*[/\\])\S{4,}|\S+\.[a-z]{1,5}")


class Excerpt(NamedTuple):
    kind: str
    """`diff` or `artifact`."""
    reference: str
    text: str
    cut: bool
    """Whether any content is left out, because it is too long or is not text."""


def evidence_table(claim: ClaimSubmitted, folder: EvidenceFolder) -> list[Reference]:
    """Check the evidence as it is now, and return a row for each reference."""
    cited = Citations(claim)
    rows = [one for reader in _READERS for one in reader(cited, folder)]
    for key, value in cited.unread().items():
        # An unknown key may be a mistyped one, whose evidence would have failed the claim.
        fix = suggest(key, sorted({*cited.asked, *_REMARK_KEYS}))
        kind = key.strip()[:100] or "other"
        if key not in _REMARK_KEYS and (fix.endswith("?") or _looks_like_evidence({key: value})):
            notes = "the policy does not know this key" + (f"; {fix}" if fix.endswith("?") else "")
            rows.append(row(kind, value, "unchecked", notes, None))
        else:
            rows.append(row(kind, value, "noted", "the claimant's word", None))
    return rows


def _looks_like_evidence(value: object) -> bool:
    waiting = [value]
    while waiting:
        if isinstance(one := waiting.pop(), dict):
            if any(_EVIDENCE_KEY.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key)) for key in one):
                return True
            waiting += one.values()
        elif isinstance(one, list):
            waiting += one
        elif isinstance(one, str) and (_EVIDENCE_VALUE.fullmatch(one.strip()) or admits_failure(one)):
            return True
    return False


def excerpts(claim: ClaimSubmitted, folder: EvidenceFolder, limit: int) -> list[Excerpt]:
    """Read each cited diff and artifact, up to `limit` bytes each. The evidence table explains any that is missing."""
    cited, found = Citations(claim), []
    for typed in cited.texts(*COMMIT_KEYS, "described_commit"):
        try:
            commit = folder.git.commit(typed)
        except UncheckableError:
            continue
        try:
            found.append(_diff(typed, *folder.git.patch(*folder.git.span(commit), limit)))
        except UncheckableError as error:
            found.append(Excerpt("diff", typed, f"[{error}]", True))
    if cited.type == "PR_CREATED" or not found:
        found += _branch_diffs(cited, folder, limit)
    for typed in cited.texts("artifact_paths"):
        try:
            with folder.open(typed) as file:
                data = file.read(limit + 1)
        except UncheckableError:
            continue
        text = decoded(data[:limit])
        found.append(
            Excerpt("artifact", typed, "[not text]" if text is None else text, text is None or len(data) > limit)
        )
    return found


def _branch_diffs(cited: Citations, folder: EvidenceFolder, limit: int) -> Iterator[Excerpt]:
    """Yield the diff that a pull request shows: from the branches' merge base to the tip of the source branch."""
    git = folder.git
    for source, target in zip(cited.texts("source_branch"), cited.texts("target_branch"), strict=False):
        try:
            pairs = [(tip, base) for tip in git.tips(source)[:1] for base in git.tips(target)]
        except UncheckableError:
            continue
        name = f"{target}...{source}"
        try:
            # Use the nearest copy of the target: a stale one adds other people's work. A merged source has no diff.
            if pairs and git.ahead(*(pair := min(pairs, key=lambda pair: git.ahead(*pair)))):
                yield _diff(name, *git.patch(git.merge_base(*pair), pair[0], limit))
        except UncheckableError as error:
            yield Excerpt("diff", name, f"[{error}]", True)


def _diff(typed: str, patch: bytes, cut: bool) -> Excerpt:
    files = re.split(r"(?m)^(?=diff --git )", patch.decode(errors="replace"))
    shown = [one.partition("\n")[0] + "\n[not text]\n" if "\0" in one else one for one in files]
    return Excerpt("diff", typed, "".join(shown), cut or shown != files)
