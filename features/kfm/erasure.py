"""A draft is named after its article's title, and it and the catalogue's entry repeat the article's words."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from watchline.app.application import Watchline
from watchline.app.erase.erasure import Erasure, Fields, FileChange, Holder
from watchline.events.envelope import Event
from watchline.events.erasures import ERASED
from watchline.features.kfm import blocks
from watchline.features.kfm.draft import PREFIX
from watchline.features.kfm.events import KfmDecided
from watchline.features.kfm.proposals import KfmProposal
from watchline.features.kfm.service import KfmService


def _decided(event: Event[KfmDecided], erasure: Erasure) -> Fields | None:
    is_erased = erasure.is_of_source(event) and erasure.has_candidate(event.payload.event_id)
    return {"draft": f"{PREFIX}erased"} if is_erased else None


def _files(app: Watchline, erasure: Erasure) -> Iterator[FileChange]:
    service = KfmService(app)
    erased = [one for one in service.proposals() if any(map(erasure.has_candidate, one.event_ids))]
    yield from erasure.cleaning(service.catalogue, partial(_without_entries, erased))
    for proposal in erased:
        if proposal.draft:
            folder = service.incubator.path(proposal.name).parent
            yield FileChange(folder, "remove", partial(service.incubator.remove, proposal.name))


def _without_entries(proposals: Sequence[KfmProposal], catalogue: str) -> str:
    """An entry keeps what a person wrote. Its heading and its hint are too short or cut to pass for quotations."""
    sections = re.split(r"(?m)^(?=### KFM-)", catalogue)
    marked = {f"<!-- draft {one.mark} -->": one.candidate for one in proposals}
    for number, section in enumerate(sections):
        if (mark := re.search("<!-- draft [0-9a-f]+ -->", section)) and (candidate := marked.get(mark[0])):
            section = re.sub(r"^(### KFM-\d+)[^\r\n]*", rf"\1 — {ERASED}", section)
            section = re.sub(r"(?m)^From <[^\r\n]*>\.(\r?\n)*", "", section)
            for text in filter(None, (candidate.suggested_symptom.strip(), candidate.suggested_pattern_hint)):
                section = section.replace(f": {blocks.scalar(text)}", f": {blocks.scalar(ERASED)}")
            sections[number] = section
    return "".join(sections)


HOLDERS = (Holder(KfmDecided, ("draft",), _decided),)
FILES = (_files,)
LOCKS = ("kfm",)
