"""What the pages and the commands say of a source that is in trouble, has recovered, or was never checked."""

import pytest
from lxml import html

from support.dashboard import Dashboard, pages_from, texts
from support.project import source
from watchline.app.ops.next_steps import after_failure


def row_of(page, title):
    [row] = html.fromstring(page).xpath("//ul/li[.//h2[normalize-space() = $title]]", title=title)
    return html.tostring(row, encoding="unicode")


def test_a_source_with_a_gap_is_never_ok(troubled):
    listed = [row_of(troubled.text(path), "Usability Lab") for path in ("/sources", "/sources?days=1")]
    for page in (*listed, troubled.text("/sources/usability-lab")):
        assert texts(page, ".standing .tag, li .tag") == ["possible gap"]
        [told] = texts(page, ".trouble")
        assert all(words in told for words in ("may have been missed", "From 20", "the source's own site"))
    status = troubled.project.call("status").out
    assert "Sources  5: 3 ok, 1 possible gap, 1 failing" in status
    assert "items may have been missed; see `watchline sources show usability-lab`" in status
    states = {row["id"]: row["state"] for row in troubled.project.call("status", "--json").json["sources"]}
    assert states["usability-lab"] == "ok"


def test_a_failing_source_says_since_when_and_what_to_do(troubled):
    failures = troubled.project.events("source-checked", source_id="field-notes", outcome="error")
    for page in (row_of(troubled.text("/sources"), "Field Notes"), troubled.text("/sources/field-notes")):
        [told] = texts(page, ".trouble")
        assert "Its last 4 checks failed" in told
        assert f"Failing since {failures[0]['checked_at'][:16].replace('T', ' ')}" in told
        assert all(words in told for words in ("HTTP 404", "The address is gone", "watchline run --source field-notes"))


def test_failing_since_is_the_start_of_this_run_of_failures(inline, site, later):
    inline.watch(source("A", site.url("/a")))
    for is_up in (False, True, False, False):
        site.feed("/a") if is_up else site.answer("/a", 500)
        later(hours=1)
        inline.run(expect=0 if is_up else 1)
    [row] = inline.call("sources", "list", "--json").json
    assert row["failing_since"] == inline.events("source-checked", outcome="error")[1]["checked_at"]
    assert "(2 in a row, since 60m ago)" in inline.call("sources", "list").out


@pytest.mark.parametrize(
    ("reason", "step"),
    [
        ("HTTP 410 Gone", "The address is gone"),
        ("HTTP 403 Forbidden", "renew its password or token"),
        ("HTTP 429 Too Many Requests", "fewer requests"),
        ("HTTP 502 Bad Gateway", "usually passes"),
        ("HTTP 404 Not Found; check repo", "the change that the message names"),
        ("timed out after 30 s, the limit for one fetch; raise limits.fetch-seconds", "slow or out of reach"),
        ("its host name could not be resolved", "spelling"),
        ("the connection was refused", "firewall"),
        ("its TLS certificate was refused (certificate has expired)", "renew a certificate"),
        ("the response is an HTML page, not a feed", "the feed's own address"),
        ("the body is cut off: the server closed the connection early", "damaged document"),
        ("the environment variable JIRA_TOKEN is not set", "Set that variable"),
        ("there is no file a.xml (a relative path starts at the workspace)", "correct its path"),
        ("something never seen", "tries again"),
    ],
)
def test_each_kind_of_failure_has_its_own_next_step(reason, step):
    assert step in after_failure("a", reason)


def test_a_source_that_has_recovered_looks_recovered(troubled):
    listed, own = row_of(troubled.text("/sources"), "Pebble Components"), troubled.text("/sources/pebble-components")
    for page in (listed, own):
        assert texts(page, ".tag.good")[0] == "recovered"
        assert "being read again after 1 failed check, and has caught up." in texts(page, ".trouble")[0]
        assert texts(page, ".strip rect.failed, .trouble.bad, [aria-label=Spans] .bad") == []
    assert texts(own, "[aria-label=Checks] .tag")[:2] == ["recovered", "failed"]


def test_the_list_has_folders_unread_counts_and_filters(troubled):
    busy = row_of(troubled.text("/sources"), "Busy")
    assert texts(busy, "a[href='/?source=busy'], a.folder") == ["62 unread", "Microblogs"]
    assert "3 of 5 sources are covered" in texts(troubled.text("/sources"), ".verdict")[0]
    for query, titles in {
        "folder=microblogs": ["Busy"],
        "q=LAB+usab": ["Usability Lab"],
        "state=failing": ["Field Notes"],
        "state=not+covered": ["Field Notes", "Usability Lab"],
        "state=ok&q=notes": [],
    }.items():
        assert texts(troubled.text(f"/sources?{query}"), ".health h2") == titles
    assert 'did you mean "failing"' in texts(troubled.text("/sources?state=faling", 400), "main")[0]


@pytest.mark.slow
def test_before_the_first_run_sources_are_not_checked_yet_and_are_paged_both_ways(inline, site):
    titles = [f"Source {number}" for number in range(120)]
    inline.watch(*(source(title, site.url(f"/{number}")) for number, title in enumerate(titles)))
    dashboard = Dashboard(inline)
    pages = list(pages_from(dashboard, "/sources"))
    assert [title for page in pages for title in texts(page, ".health h2")] == titles
    assert [html.fromstring(page).xpath("//a[@rel='prev']/@href") for page in pages] == [[], ["?"], ["?offset=50"]]
    assert texts(dashboard.text("/sources?offset=999"), ".health h2") == titles[100:]
    assert set(texts(pages[0], ".health .tag")) == {"not checked yet"}
    shown = [texts(page, "main")[0] for page in (pages[0], dashboard.text("/sources/source-0"))]
    for text in (*shown, inline.call("status", "--check", expect=3).out):
        assert ("not checked yet" in text, "watchline run" in text, "overdue" in text) == (True, True, False)
    assert "source-0 (not checked yet)" in inline.call("coverage").out
    assert 'watchline_sources{state="overdue"} 120.0' in dashboard.text("/metrics")
