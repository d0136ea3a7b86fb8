"""Opening a claim's evidence: a table of what each reference shows, and the text that a reviewer reads."""

import re
from typing import NamedTuple

from watchline.consumers.claims.cited import COMMIT_KEYS, Cited, Place, row
from watchline.consumers.claims.commits import commit_rows
from watchline.consumers.claims.folder import UncheckableError
from watchline.events.claims import ClaimSubmitted, Reference
from watchline.events.typed_files import encoding_of

_READERS = (commit_rows,)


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
    rest = cited.unread().items()
    return rows + [row(key.strip() or "other", value, "noted", "the claimant's word", None) for key, value in rest]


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


def decoded(data: bytes) -> str | None:
    """None for what is not text. PowerShell saves a command's output as UTF-16."""
    encoding = encoding_of(data)
    text = data.decode("utf-8" if encoding == "cp1252" else encoding, "replace").removeprefix("\ufeff")
    return None if "\0" in text else text


def _diff(typed: str, patch: bytes, cut: bool) -> Excerpt:
    files = re.split(r"(?m)^(?=diff --git )", patch.decode(errors="replace"))
    shown = [one.partition("\n")[0] + "\n[not text]\n" if "\0" in one else one for one in files]
    return Excerpt("diff", typed, "".join(shown), cut or shown != files)
