"""What every built-in type of watch must do, against its service in `support/services/`."""

import re
from base64 import b64decode
from urllib.parse import unquote

import pytest

from support.services import services
from support.services.bench import SECOND, START
from support.services.service import SECRET
from watchline.events.errors import WatchlineError
from watchline.producers import registry
from watchline.producers.source_type import missing_fields


def each(*needs):
    kinds = [kind for kind in services() if all(getattr(kind, need) for need in needs)]
    return pytest.mark.parametrize("kind", kinds, ids=lambda kind: kind.__name__)


def each_of(cases):
    pairs = [(kind, case) for kind in services() for case in getattr(kind, cases)]
    return pytest.mark.parametrize(("kind", "case"), pairs, ids=lambda value: getattr(value, "__name__", str(value)))


def spread(service, count):
    """Rows a second apart, all of them older than any lag by the next check."""
    names = [service.add(service.bench.now + (number + 1) * SECOND) for number in range(count)]
    service.bench.wait(count + 600)
    return names


def new(names):
    return sorted((name, "new") for name in names)


def is_drained(service):
    bench = service.bench
    return not service.by_time or bench.watermark >= bench.now - bench.lag - service.margin * SECOND


def assert_no_secret(bench):
    written = bench.project.everything_written().decode(errors="replace")
    encoded = re.findall("[A-Za-z0-9+/]{24,}", written)
    decoded = [b64decode(text[: len(text) // 4 * 4]).decode(errors="replace") for text in encoded]
    assert not [text for text in (unquote(written), *decoded) if SECRET[:12] in text]


@each()
def test_the_manifest_agrees_with_the_fields(kind):
    checker = registry.built_in(kind.type)
    manifest = checker.manifest
    example = {key: value for key, value in manifest.checker_example.items() if key not in ("type", "last_checked_ts")}
    checker.fields.model_validate(example)
    assert not missing_fields(manifest, example)
    named = {*manifest.identity, *(name for names in manifest.required for name in names)}
    assert named <= {"id", *checker.fields.model_fields}
    assert kind.type.startswith("slack_") == (manifest.upstream == "slack")


@each()
def test_a_misspelt_key_is_refused(kind, bench):
    with pytest.raises(WatchlineError, match='unknown key "serach"'):
        bench.watch(kind(bench), serach="x")


@each("has_requests")
def test_the_query_asks_for_what_came_after_the_watermark(kind, bench, start):
    service = start(kind)
    for _ in range(2):
        since = bench.watermark
        service.requests.clear()
        spread(service, 1)
        assert bench.check().outcome == "dirty"
        service.assert_query(since)


@each()
def test_an_empty_result_is_clean(kind, bench, start):
    service = start(kind)
    bench.wait(600)
    assert (bench.check().outcome, bench.seen) == ("clean", [])
    assert is_drained(service)


@each()
def test_a_short_page_fires_once_and_claims_no_backlog(kind, bench, start):
    service = start(kind)
    names = spread(service, 1)
    result = bench.check()
    assert result.outcome == "dirty"
    assert "backlog" not in result.reason
    assert is_drained(service)
    bench.wait(60)
    assert (bench.check().outcome, bench.seen) == ("clean", new(names))


@each("by_time")
def test_a_row_at_or_below_the_watermark_is_dropped(kind, bench, start):
    service = start(kind)
    service.add(START - SECOND)
    service.add(START)
    names = spread(service, 1)
    assert (bench.check().outcome, bench.seen) == ("dirty", new(names))


@each("has_edits")
def test_a_later_update_is_an_edit(kind, bench, start):
    service = start(kind)
    (name,) = spread(service, 1)
    bench.check()
    service.edit(name, bench.now + SECOND)
    bench.wait(2)
    assert [bench.check().outcome for _ in range(2)] == ["dirty", "clean"]
    assert bench.seen == [(name, "new"), (name, "edited")]


@each("index_lag")
def test_a_row_that_is_indexed_late_is_found_and_a_fresh_one_does_not_wait(kind, bench, start):
    service = start(kind)
    bench.wait(600.5)
    late = service.add(bench.now, visible_at=bench.now + service.index_lag * SECOND)
    fresh = service.add(bench.now + SECOND)
    bench.wait(service.index_lag - 0.001)
    assert (bench.check().outcome, bench.seen) == ("dirty", new([fresh]))
    bench.wait(1)
    assert (bench.check().outcome, bench.seen) == ("dirty", [(fresh, "new"), (late, "new")])


@each("page_size")
@pytest.mark.parametrize("more", [0, 1])
def test_a_full_page_is_not_the_end(kind, more, bench, start):
    service = start(kind)
    names = spread(service, service.page_size + more)
    assert (bench.check().outcome, sorted(bench.seen)) == ("dirty", new(names))
    assert is_drained(service)


@pytest.mark.slow
@each("per_check")
def test_a_backlog_is_named_and_shrinks_with_every_check(kind, bench, start):
    service = start(kind)
    names = spread(service, 2 * service.per_check)
    assert "backlog" in bench.check().reason
    assert 0 < len(bench.seen) < len(names)
    while len(seen := bench.seen) < len(names):
        watermark = bench.watermark
        if service.by_time:
            covered = names[: (watermark - START) // SECOND]
            assert set(new(covered)) <= set(seen)
        assert bench.check().outcome == "dirty"
        assert bench.watermark > watermark or not service.by_time
    assert sorted(bench.seen) == new(names)


@each("page_size")
@pytest.mark.parametrize("before", [0, 1])
def test_ties_beyond_a_page_are_paged_through(kind, before, bench, start):
    service = start(kind)
    names = [service.add(START + SECOND) for _ in range(before)]
    names += [service.add(START + 2 * SECOND) for _ in range(2 * service.page_size + 1)]
    names.append(service.add(START + 3 * SECOND))
    bench.wait(600)
    assert (bench.check().outcome, sorted(bench.seen)) == ("dirty", new(names))


@each("page_size", "by_time")
def test_full_pages_with_nothing_past_the_watermark_hide_nothing(kind, bench, start):
    service = start(kind)
    for _ in range(2 * service.page_size):
        service.add(START)
    names = spread(service, 1)
    assert (bench.check().outcome, bench.seen) == ("dirty", new(names))


@each("too_many_ties")
@pytest.mark.slow
def test_ties_that_cannot_be_paged_through_hold_and_become_a_named_stall(kind, bench, start):
    service = start(kind)
    for _ in range(service.too_many_ties):
        service.add(START + 5 * SECOND)
    bench.wait(600)
    results = [bench.check() for _ in range(5)]
    assert [result.outcome for result in results[2:]] == ["hold"] * 3
    assert "stalled" in results[-1].reason
    assert bench.watermark < START + 5 * SECOND


@each_of("failures")
@pytest.mark.slow
def test_a_failure_is_classified_and_loses_nothing(kind, case, bench, start):
    service = start(kind)
    names = spread(service, 1)
    service.fail(case)
    result = bench.check()
    assert (result.outcome, bench.seen) == (service.failures[case], [])
    assert not re.search(r"could not be read \(\w+:", result.reason), "a fault of ours, not the service's"
    assert_no_secret(bench)
    service.fail(None)
    bench.wait(60)
    assert (bench.check().outcome, bench.seen) == ("dirty", new(names))


@each("page_size", "failures")
def test_a_failure_between_pages_loses_nothing(kind, bench, start):
    service = start(kind)
    names = spread(service, 3 * service.page_size)
    service.fail(next(case for case, outcome in service.failures.items() if outcome == "ratelimited"), after=1)
    result = bench.check()
    assert result.outcome != "clean"
    assert result.reason
    service.fail(None)
    assert (bench.check().outcome, sorted(bench.seen)) == ("dirty", new(names))


@each("has_credential")
def test_a_wrong_credential_is_misconfig(kind, bench, start, monkeypatch):
    service = start(kind)
    spread(service, 1)
    monkeypatch.setenv("SERVICE_TOKEN", f"{SECRET}-revoked")
    assert (bench.check().outcome, bench.seen) == ("misconfig", [])
    assert_no_secret(bench)


@each("has_credential")
def test_an_unset_credential_is_misconfig_before_any_request(kind, bench, start, monkeypatch):
    service = start(kind)
    monkeypatch.delenv("SERVICE_TOKEN")
    result = bench.check()
    assert (result.outcome, service.requests) == ("misconfig", [])
    assert "SERVICE_TOKEN" in result.reason


@each_of("hostile")
def test_a_value_that_could_change_the_query_is_misconfig_before_any_request(kind, case, bench):
    bench.watch(service := kind(bench), **case)
    assert (bench.check().outcome, service.requests) == ("misconfig", [])


def test_every_built_in_type_has_a_service():
    fetched = set(registry.built_in_watches()) - {"push"}
    assert {kind.type for kind in services()} == fetched, "add one to support/services/"


def test_a_retry_after_between_pages_holds_though_the_pages_before_it_count(bench, start):
    service = start(next(kind for kind in services() if kind.type == "github_issue"))
    spread(service, 3 * service.page_size)
    service.fail("secondary limit", after=1)
    assert bench.check().outcome == "dirty"
    assert bench.project.events("source-checked")[-1]["retry_at"]
