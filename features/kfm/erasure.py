"""What `log erase` removes from kfm's events and files. A candidate quotes its article.

A draft is named after the article's title. Both the draft and the catalogue's entry repeat the article's words.
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from watchline.app.application import Watchline
from watchline.app.erase.erasure import Erasure, Fields, FileChange, Holder
from watchline.events import erasures, kfm
from watchline.events.envelope import Event
from watchline.events.erasures import ERASED, erased_id
from watchline.events.report_events import KfmCandidate
from watchline.features.kfm import blocks
from watchline.features.kfm.draft import PREFIX
from watchline.features.kfm.events import KfmDecided
from watchline.features.kfm.proposals import KfmProposal
from watchline.features.kfm.service import KfmService

_BLANK = {
    "article_url": "about:blank",
    "article_title": ERASED,
    "suggested_symptom": ERASED,
    "suggested_pattern_hint": "",
    "raw_excerpt": "",
}


def _is_erased(erasure: Erasure, event_id: str) -> bool:
    """Whether the candidate with this id was made from an erased item."""
    if KfmCandidate.source_in(event_id) not in erasure.source_ids:
        return False
    hashes = (erased_id(item_id).removeprefix(erasures.PREFIX)[:12] for item_id in erasure.ids)
    return erasure.order.item is None or kfm.event_key(event_id)[-12:] in hashes


def _candidate(event: Event[KfmCandidate], erasure: Erasure) -> Fields | None:
    return _BLANK if erasure.is_of_source(event) and _is_erased(erasure, event.payload.event_id) else None


def _decided(event: Event[KfmDecided], erasure: Erasure) -> Fields | None:
    is_erased = erasure.is_of_source(event) and _is_erased(erasure, event.payload.event_id)
    return {"draft": f"{PREFIX}erased"} if is_erased else None


def _files(app: Watchline, erasure: Erasure) -> Iterator[FileChange]:
    service = KfmService(app)
    erased = [one for one in service.proposals() if any(_is_erased(erasure, name) for name in one.event_ids)]
    yield from erasure.cleaning(service.catalogue, partial(_without_entries, erased))
    for proposal in erased:
        if proposal.draft:
            folder = service.incubator.path(proposal.name).parent
            yield FileChange(folder, "remove", partial(service.incubator.remove, proposal.name))


def _without_entries(proposals: Sequence[KfmProposal], catalogue: str) -> str:
    """Remove the articles' words from these proposals' entries, and keep what a person wrote.

    The heading and the hint are replaced here, because they are too short or cut off to be recognised as quotations.
    """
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


HOLDERS = (Holder(KfmCandidate, tuple(_BLANK), _candidate), Holder(KfmDecided, ("draft",), _decided))
FILES = (_files,)
LOCKS = ("kfm",)
