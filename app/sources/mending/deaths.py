"""Whether a source that cannot be read is gone for good, or its failure may pass. Pure."""

from dataclasses import dataclass, field
from datetime import timedelta

from watchline.app.sources.mending.findings import Finding
from watchline.app.sources.mending.visits import Visit
from watchline.events import times
from watchline.events.sources import Source
from watchline.projections.sources.state import SourceState
from watchline.text.plurals import counted

LATELY = timedelta(days=7)
"""A source that was read this recently is not given up, unless its host says 410 Gone."""
LONG = timedelta(days=30)
_MANY_FAILURES = 3
_REFUSALS = (401, 403, 406, 429)


@dataclass
class SiteNotes:
    """What the search for a replacement has learnt."""

    remarks: list[str] = field(default_factory=list)
    is_advertised: bool = False
    """Whether the source's site still advertises the listed address."""
    is_site_unread: bool = False
    """Whether the homepage, or a feed that it advertises, failed in a way that may be temporary."""


def is_lasting(past: SourceState, visit: Visit) -> bool:
    is_page = bool(visit.page and not visit.page.is_stand_in)
    return visit.is_missing or visit.is_nameless or is_page or _has_long_failed(past)


def may_have_moved(past: SourceState, visit: Visit) -> bool:
    """Whether to look for a new address. A server that is in trouble, or wants fewer requests, is left alone."""
    return visit.status != 429 and (visit.status < 500 or _has_long_failed(past))


def failure(source: Source, past: SourceState, visit: Visit, site: SiteNotes, *, has_secret: bool = False) -> Finding:
    evidence = [*visit.redirects, visit.outcome, *site.remarks, *record_of(past)]
    if site.is_advertised:
        evidence.append("its site still advertises this address")
    if has_secret and visit.status != 410:
        why = "it has a login or a token, which may have expired and goes to no other address; mend it by hand"
    elif visit.is_declined or visit.status in _REFUSALS or (visit.page and visit.page.is_stand_in):
        why = ""
    elif not is_lasting(past, visit) or (visit.status != 410 and _was_read_lately(past)):
        why = "this may pass, so it is not taken for gone"
    else:
        is_plain = (visit.is_missing or visit.is_nameless) and not (site.is_advertised or site.is_site_unread)
        is_sure = visit.status == 410 or is_plain
        return Finding(source, "gone", tuple(evidence), is_sure, assumes_network=not visit.is_missing)
    return Finding(source, "no-mend", tuple(filter(None, (*evidence, why))))


def record_of(past: SourceState) -> list[str]:
    """What the log says of a source's failures."""
    read = f"it was last read on {past.covered_at[:10]}" if past.covered_at else "it has never been read"
    if not past.failures:
        return [read] if past.covered_at else []
    return [f"{read}, and has failed {counted(past.failures, 'check')} in a row"]


def _was_read_lately(past: SourceState) -> bool:
    return (past.covered_at or "") > times.stamp(times.now() - LATELY)


def _has_long_failed(past: SourceState) -> bool:
    since = past.covered_at or past.unread_since
    if past.failures < _MANY_FAILURES or not (since and past.checked_at):
        return False
    return times.parse(past.checked_at) - times.parse(since) >= LONG
