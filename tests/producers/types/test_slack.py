"""What the contract suite does not ask of the Slack types."""

import random
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler

import pytest

from support.services.bench import SECOND, START
from support.services.service import SECRET
from support.services.slack import (
    ADA,
    BOB,
    CHANNEL,
    DIRECT,
    ME,
    PARENT,
    WORKSPACE,
    SlackChannel,
    SlackDirectMessages,
    SlackMentions,
    SlackThread,
    ts,
)
from watchline.events.errors import WatchlineError
from watchline.producers import registry

conversations = pytest.mark.parametrize("kind", [SlackChannel, SlackThread])
searches = pytest.mark.parametrize("kind", [SlackDirectMessages, SlackMentions])
every_type = pytest.mark.parametrize("kind", [SlackChannel, SlackThread, SlackDirectMessages, SlackMentions])
either_order = pytest.mark.parametrize("newest_first", [True, False])


def recorded(bench):
    return sorted(name for name, _ in bench.seen)


def only_item(bench):
    bench.wait(600)
    assert bench.check().outcome == "dirty"
    (item,) = bench.project.events("item-seen")
    return item


def catch_up(bench, names, most):
    """A check a minute, none of which may pass a message that is not recorded. Returns their results."""
    results = []
    while not results or results[-1].reason:
        assert len(results) < most, results[-1]
        bench.wait(60)
        results.append(bench.check())
        passed = ts(bench.watermark)
        assert {name for name in names if name.partition(":")[2] <= passed} <= set(recorded(bench))
    assert recorded(bench) == sorted(names)
    return results


@conversations
@either_order
def test_an_app_allowed_fifteen_messages_a_minute_catches_up(kind, newest_first, bench, start):
    service = start(kind)
    service.newest_first, service.page_size, service.once_a_minute = newest_first, 15, True
    names = [service.add(START + SECOND + number) for number in range(140)]
    # Each page repeats one message of the last, and the stretch at either end takes a request.
    results = catch_up(bench, names, most=140 // 14 + 2)
    assert {result.outcome for result in results} <= {"dirty", "clean"}
    assert "backlog" in results[0].reason
    assert "429" in results[0].reason


@conversations
@either_order
def test_a_limited_app_gets_past_pages_that_come_back_empty(kind, newest_first, bench, start):
    service = start(kind)
    service.newest_first, service.once_a_minute = newest_first, True
    moments = [START + number * SECOND for number in range(1, 17)]
    service.hidden = {*moments[:5], *moments[-5:]}
    names = [service.add(at) for at in moments]
    catch_up(bench, names[5:-5], most=25)


@conversations
@pytest.mark.parametrize("seed", range(4))
def test_bursts_short_pages_and_failures_lose_nothing_in_either_order(kind, seed, bench, start):
    service, chance = start(kind), random.Random(seed)
    service.newest_first = bool(seed % 2)
    bursts = [START + chance.randrange(1, 10**11) for _ in range(3)]
    moments = sorted(
        {burst + chance.randrange(10**power) for power, burst in enumerate(bursts * 3, 1) for _ in "123456789"}
    )
    service.hidden = set(chance.sample(moments, 20))
    names = [name for at in moments if (name := service.add(at)) and at not in service.hidden]
    bench.wait(200_000)
    for _ in range(4):
        service.fail(chance.choice(["429", "503", "invalid_cursor"]), after=chance.randrange(1, 6))
        bench.check()
    service.fail(None)
    catch_up(bench, names, most=6)


@conversations
def test_short_and_empty_pages_with_a_cursor_are_not_the_end(kind, bench, start):
    service = start(kind)
    moments = [START + number for number in range(1, 17)]
    service.hidden = {*moments[:5], *moments[-5:]}
    names = [service.add(at) for at in moments]
    catch_up(bench, names[5:-5], most=1)
    assert len({(asked["oldest"], asked["latest"]) for asked in service.requests}) == 1


@conversations
def test_pages_that_never_hold_anything_are_a_named_stall(kind, bench, start):
    service = start(kind)
    service.answer = lambda asked: {"ok": True, "messages": [], "response_metadata": {"next_cursor": "more"}}
    bench.wait(600)
    results = [bench.check() for _ in range(3)]
    assert ([result.outcome for result in results], bench.watermark) == (["hold"] * 3, START)
    assert "stalled" in results[-1].reason
    assert len(service.requests) == 3 * 17


@conversations
@pytest.mark.parametrize("ahead", [0, 60])
def test_a_message_that_slack_shows_a_few_seconds_late_fires(kind, ahead, bench, start, monkeypatch):
    service = start(kind)
    bench.wait(600)
    present = bench.now - ahead * SECOND
    monkeypatch.setattr(BaseHTTPRequestHandler, "date_time_string", lambda _: formatdate(present / SECOND, usegmt=True))
    name = service.add(present - 2 * SECOND, visible_at=bench.now + SECOND)
    bench.check()
    bench.wait(60)
    catch_up(bench, [name], most=1)


def test_a_span_within_the_lag_is_read_again(bench, start):
    service = start(SlackChannel, lag=30)
    service.once_a_minute = True
    bench.wait(100)
    names = [service.add(bench.now - number * SECOND) for number in range(1, 7)]
    names.append(service.add(bench.now - 2 * SECOND - 1, visible_at=bench.now + SECOND))
    bench.check()
    catch_up(bench, names, most=4)


@conversations
def test_times_are_exact_to_the_microsecond(kind, bench, start):
    service = start(kind, last_checked_ts=ts(START + 999_998) + "9")
    service.add(START + 999_998)
    names = [service.add(START + 999_999)]
    catch_up(bench, names, most=1)
    assert service.requests[0]["oldest"] == "1785920400.999998"


@pytest.mark.parametrize("parent_at", [0, 1, 9])
def test_the_parent_is_dropped_wherever_it_stands(parent_at, bench, start):
    service = start(SlackThread, last_checked_ts="1", thread_ts=float(ts(PARENT)))
    service.parent_at = parent_at
    catch_up(bench, [service.add(PARENT + number) for number in range(1, 10)], most=1)


def test_a_reply_given_as_the_thread_names_its_parent(bench, start):
    start(SlackThread, thread_ts=ts(PARENT + 1)).add(PARENT + 1)
    result = bench.check()
    assert result.outcome == "misconfig"
    assert ts(PARENT) in result.reason


@every_type
def test_filters_hide_messages_and_not_coverage(kind, bench, start):
    service = start(kind, filter_keywords=["STRASSE", "café & co"], filter_user_ids=ADA)
    for number in range(service.per_check):
        service.add(START + SECOND + number, text="Nothing of note")
    service.add(START + 2 * SECOND, text="Straße", user=BOB)
    names = [service.add(START + 3 * SECOND, text=text) for text in ("Hauptstraße 1", "CAFE\u0301 &amp; Co")]
    bench.wait(600)
    watermarks = [bench.check() and bench.watermark for _ in range(2)]
    assert START < watermarks[0] < watermarks[1] == bench.now - bench.lag
    assert recorded(bench) == names


def test_a_message_reads_as_it_does_in_slack(bench, start):
    text = "<!here> <@U0BOB> see <https://x.example/?a=1&amp;b=2|the plan> in <#C1|ops>:\n1 &lt; 2 &amp;lt; <b>"
    start(SlackChannel).add(START + 7, text=text, user_profile={"real_name": "Ada L"})
    item = only_item(bench)
    assert item["summary"] == "@here @U0BOB see the plan (https://x.example/?a=1&b=2) in #ops: 1 < 2 &lt; b"
    assert item["title"] == f"Ada L: {item['summary']}"
    assert item["link"] == f"{WORKSPACE}archives/{CHANNEL}/p1785920400000007"
    assert item["published"] == "2026-08-05T09:00:00Z"


def test_an_app_is_matched_by_its_bot_id_and_its_attachments(bench, start):
    service = start(SlackChannel, filter_user_ids="B0CI", filter_keywords="failed")
    said = [{"title": "Build 7", "text": "failed"}, None]
    service.add(START + 1, user=None, text=None, bot_id="B0CI", username="ci", attachments=said, files=None)
    assert only_item(bench)["title"] == "ci: Build 7 failed"


def test_a_reply_links_into_its_thread(bench, start):
    start(SlackThread).add(START + 7)
    assert only_item(bench)["link"].endswith(f"/p1785920400000007?thread_ts={ts(PARENT)}&cid={CHANNEL}")


def test_a_message_is_recorded_though_its_link_cannot_be_had(bench, start):
    start(SlackChannel).add(START + 7)
    bench.site.answer("/api/auth.test", 503)
    assert only_item(bench)["link"] == ""


@every_type
def test_a_token_pasted_into_a_message_is_not_recorded_even_in_part(kind, bench, start):
    start(kind).add(START + 1, text="x" * 102 + f" {SECRET} and more")
    assert only_item(bench)["title"].endswith("…")
    assert SECRET[:6].encode() not in bench.project.everything_written()


@every_type
def test_a_watch_with_no_credential_says_what_to_add(kind, bench, start):
    service = start(kind, credential=None)
    result = bench.check()
    assert (result.outcome, service.requests) == ("misconfig", [])
    assert 'credential = "SLACK_TOKEN"' in result.reason


@pytest.mark.parametrize("url", ["127.0.0.1/api", "http://me:pw@127.0.0.1/api", "http://127.0.0.1/api?token=x"])
def test_a_base_url_is_an_address_and_nothing_more(url, start):
    with pytest.raises(WatchlineError, match="base_url: write an address"):
        start(SlackChannel, base_url=url)


@searches
def test_search_is_best_effort_and_stays_two_minutes_behind_whatever_the_lag(kind, bench, start):
    start(kind, lag=0)
    bench.wait(600)
    bench.check()
    assert bench.watermark == bench.now - 120 * SECOND
    checker = registry.built_in(kind.type)
    assert checker.best_effort
    assert "best effort" in checker.about


@searches
def test_many_matches_before_the_watermark_take_few_requests(kind, bench, start):
    service = start(kind)
    for number in range(60 * service.page_size):
        service.add(START - number * SECOND)
    names = [service.add(START + number) for number in range(1, 7)]
    catch_up(bench, names, most=1)
    assert len(service.requests) <= 9


def test_mentions_by_bots_and_by_oneself_do_not_fire(bench, start):
    service = start(SlackMentions)
    name = service.add(START + 1, username="ada")
    for author in ({"user": ME}, {"user": "", "username": "ci"}, {"bot_id": "B0CI"}):
        service.add(START + 2, **author)
    item = only_item(bench)
    assert (item["item_id"], item["title"]) == (name, f"ada in #general: @{ME} Hello")
    assert item["link"] == f"{WORKSPACE}archives/C0/p1785920400000001"


def test_only_that_persons_direct_messages_fire(bench, start):
    service = start(SlackDirectMessages)
    service.add(START + 1, user=ME)
    service.add(START + 2, channel=CHANNEL)
    service.add(START + 3)
    item = only_item(bench)
    assert (item["item_id"], item["title"]) == (f"{DIRECT}:{ts(START + 3)}", f"{ADA} in a direct message: Hello")
