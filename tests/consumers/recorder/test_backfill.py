"""Random histories against a paging publisher, through the producer's paging and the recorder, with no server."""

import asyncio
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from watchline.consumers.recorder.backfill import backfill
from watchline.events import times
from watchline.events.checks import Check, FetchResult, PageLink, Paging, Request
from watchline.events.entries import Entry
from watchline.events.errors import SourceError
from watchline.events.sources import Source
from watchline.producers.attempt import Attempt
from watchline.producers.older_pages import with_older_pages
from watchline.projections.items.queries import Item
from watchline.projections.sources.state import SourceState

LAST_CHECK = times.parse("2030-01-01T00:00:00Z")
REQUEST = Request(source=Source(id="a", title="A", kind="general", url="https://a.example/feed"))


def entry(number, minutes, dated=True):
    date = times.whole_seconds(times.stamp(LAST_CHECK + timedelta(minutes=minutes))) if dated else None
    return Entry(id=str(number), hash=str(number), title="", summary="", link=f"/{number}", published=date)


def paged(known, pages):
    """What the recorder makes of these pages, and how many were read. The first is the feed itself; None fails."""
    history = [Item(one.id, one.id, one.hash, one.link, 1, one.published) for one in reversed(known)]
    state = SourceState(seeded_position=1, covered_at=times.stamp(LAST_CHECK), version="v")

    def result_of(number):
        if pages[number] is None:
            raise SourceError("HTTP 500")
        link = PageLink(target=f"?{number + 1}", is_archive=True) if number + 1 < len(pages) else None
        return FetchResult(entries=pages[number], paging=Paging(next=link))

    async def fetch(request):
        return lambda: result_of(int(request.page[1:] or 0))

    result = result_of(0)
    check = Check(check_id="c", source_id="a", version="v", checked_at="2031-01-01T00:00:00.000Z", result=result)
    while (found := backfill(state, history, check, pages[0], result.paging, recall=None)) is None:
        result = asyncio.run(with_older_pages(Attempt(REQUEST), result, fetch))
    return found, len(result.paging.read)


@settings(max_examples=80)
@given(
    old=st.integers(10, 30),
    count=st.integers(5, 30),
    size=st.integers(1, 20),
    overlap=st.integers(0, 5),
    deleted=st.integers(0, 5),
    dated=st.booleans(),
    oldest_first=st.booleans(),
)
def test_exactly_the_missed_entries_are_recovered(old, count, size, overlap, deleted, dated, oldest_first):
    """Older pages may be longer than the feed, overlap it, list the oldest first, and lack the latest known posts."""
    deleted = deleted if dated else min(deleted, 4)
    before = [entry(-number, -number, dated) for number in range(1, old + 1)]
    since = [entry(number, number, dated) for number in range(count, 0, -1)]
    listed = since + before[deleted:]
    older = [listed[at : at + size] for at in range(5 - overlap, len(listed), size)]
    found, _ = paged(before[:5], [listed[:5], *(page[::-1] if oldest_first and dated else page for page in older)])
    assert list(found.missed) == since[5:]
    # Without dates, a few known posts may be pinned ones, or stand on a page that lists the oldest first.
    assert not found.gap or (not dated and deleted)


def test_undated_pages_that_may_list_the_oldest_first_leave_the_gap():
    posts = [entry(number, 0, dated=False) for number in range(13)]
    found, _ = paged(posts[:5], [posts[8:], posts[3:8], posts[:3]])
    assert (list(found.missed), found.gap) == (posts[5:8], None)  # Every page was read.
    posts = [entry(number, 0, dated=False) for number in range(16)]
    found, _ = paged(posts[:5], [posts[11:], posts[1:11], posts[:1]])
    assert "oldest entry first" in found.gap.reason
    assert not found.recovered_from


@pytest.mark.parametrize("dated", [True, False], ids=["dated", "undated"])
@pytest.mark.parametrize("how", ["pinned last", "pinned within", "two edited", "all redated", "a page backdated"])
def test_entries_out_of_place_end_no_paging_and_close_no_gap(how, dated):
    known = [entry(-number, -number, dated) for number in range(1, 9)]
    since = [entry(number, number, dated) for number in range(20, 0, -1)]
    page = {
        "pinned last": [*since[5:9], known[0]],
        "pinned within": [*since[5:7], known[0], *since[7:9]],
        "two edited": [*since[5:9], *(replace(one, hash="edited") for one in known[:2])],
        "all redated": [*since[5:9], *(entry(-number, 12, dated) for number in range(1, 5 if dated else 4))],
        "a page backdated": [entry(number, -number, dated) for number in range(100, 105)],
    }[how]
    rest = [one for one in since[5:] + known if one.id not in {one.id for one in page}]
    found, _ = paged(known, [since[:5], page, rest])
    assert {one.id for one in found.missed} == {one.id for one in page + rest} - {one.id for one in known}
    assert not found.gap
    found, _ = paged(known, [since[:5], page, None])
    assert "page 3 could not be read" in found.gap.reason


def test_a_backdated_post_does_not_narrow_a_gap_past_what_was_read():
    since = [entry(number, number) for number in range(20, 10, -1)]
    found, _ = paged([entry(-1, -1)], [since[:5], [*since[5:], entry(99, 1)], None])
    assert found.gap.end == found.recovered_from >= since[-1].published


def test_a_gap_that_the_dates_hide_is_told_when_its_pages_fail():
    known, since = [entry(-1, -1), entry(-2, -2)], [entry(number, number) for number in range(12, 0, -1)]
    window = [*since[:2], entry(99, -500)]
    for pages, missed in ([[since[2:5], None], since[2:5]], [[None], []]):
        found, _ = paged(known, [window, *pages])
        assert list(found.missed) == missed
        assert "could not be read" in found.gap.reason


def test_a_backdated_or_an_updated_post_does_not_end_the_paging():
    known = [entry(-number, -number) for number in range(1, 6)]
    since = [entry(number, number) for number in range(20, 0, -1)]
    backdated = [*since[:9], entry(99, -500)]
    found, _ = paged(known, [since[:5], backdated[5:], since[9:] + known])
    assert (list(found.missed), found.gap) == ([*backdated[5:], *since[9:]], None)
    found, _ = paged(known, [since[:5], [known[0], *since[5:9]], since[9:] + known[1:]])
    assert (list(found.missed), found.gap) == (since[5:], None)


@pytest.mark.parametrize("how", ["one date for all", "undated and pinned", "backdated at the end"])
def test_an_overflow_that_the_dates_hide_is_recovered_too(how):
    def post(number):
        return entry(number, -9 if how == "one date for all" else number, how != "undated and pinned")

    known, since = [post(-number) for number in range(1, 6)], [post(number) for number in range(12, 0, -1)]
    window = {"undated and pinned": [known[-1], *since[:4]], "backdated at the end": [*since[:4], entry(99, -500)]}
    rest = since[4 if how in window else 5 :]
    older = [rest[:5], rest[5:] + known[:4] + [post(-50)], [post(-51)]]
    found, pages = paged(known, [window.get(how, since[:5]), *older])
    assert (list(found.missed), found.gap, bool(found.recovered_from), pages) == (rest, None, True, 2)


def test_old_posts_that_deletions_pull_into_the_feed_recover_nothing():
    known, old = [entry(-1, -1), entry(-2, -2), entry(-99, -99)], [entry(-number, -number) for number in range(3, 20)]
    found, pages = paged(known, [[known[0], *old[:2]], old[2:5], old[5:] + known[2:]])
    assert (found.missed, found.gap, found.recovered_from, pages) == ((), None, None, 1)
