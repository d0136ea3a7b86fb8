"""Jira's validation and links, and GitHub's limit."""

import json

import pytest

from support.services.bench import SECOND, START, Present
from support.services.github import GitHubIssues
from support.services.jira import JiraCloud
from support.services.service import SECRET

GATEWAY = "/ex/jira/11223344-a1b2-3b33-c444-def123456789"


def one_row(service):
    name = service.add(START + SECOND)
    service.bench.wait(600)
    return name


@pytest.mark.parametrize("jql", ["project = OSP", "project in (OPS, OSP) ORDER BY created"])
def test_a_mistyped_project_is_misconfig_and_nothing_is_lost(jql, bench, start):
    name = one_row(service := start(JiraCloud, jql=jql))
    for result in (bench.check(look_back=True), bench.check()):
        assert (result.outcome, bench.watermark) == ("misconfig", START)
        assert "'OSP' does not exist for the field 'project'; check jql" in result.reason
    bench.watch(service)
    assert (bench.check().outcome, bench.seen) == ("dirty", [(name, "new")])


def test_a_project_that_goes_away_is_found(bench, start):
    service = start(JiraCloud)
    assert bench.check().outcome == "clean"
    service.projects.clear()
    assert bench.check().outcome == "misconfig"


@pytest.mark.parametrize(
    ("status", "outcome", "said"),
    [
        (401, "misconfig", "read:jira-work"),
        (503, "ratelimited", "503"),
        (200, "error", "not a parsed query"),
        (404, "clean", "not validated"),
    ],
)
def test_a_query_that_cannot_be_validated_says_so(status, outcome, said, bench, start):
    bench.site.answer(f"{start(JiraCloud).root}/jql/parse", status, b"{}")
    result = bench.check()
    assert (result.outcome, said in result.reason) == (outcome, True)


def test_links_lead_to_the_site_behind_a_gateway(bench):
    bench.watch(service := JiraCloud(bench, GATEWAY))
    bench.check()
    assert not [path for path in bench.site.paths() if path.endswith("serverInfo")]
    one_row(service)
    bench.check()
    assert bench.project.events("item-seen")[0]["link"] == "https://acme.jira.example/browse/OPS-1"


@pytest.mark.parametrize(("status", "links"), [(503, []), (401, [""])])
def test_a_gateway_link_is_never_recorded(status, links, bench):
    bench.watch(service := JiraCloud(bench, GATEWAY))
    one_row(service)
    bench.site.answer(f"{service.root}/serverInfo", status)
    bench.check()
    assert [item["link"] for item in bench.project.events("item-seen")] == links


def test_a_backlog_stops_where_githubs_limit_is_spent(bench, start):
    service = start(GitHubIssues)
    for number in range(12):
        service.add(START + (number + 1) * SECOND)
    bench.wait(600)
    service.remaining = 2
    assert (bench.check().outcome, len(service.requests)) == ("dirty", 2)
    assert bench.project.events("source-checked")[-1]["retry_at"]


@pytest.fixture
def shared_token(project, site, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", SECRET)
    service = GitHubIssues(Present(site))
    tables = [{"id": f"w{n}", "type": service.type, "search": f"label:{n}", **service.table()} for n in range(4)]
    lines = ["[[watch]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in one.items()) for one in tables]
    project.settings("".join(lines))
    return service


def test_the_last_search_that_github_allows_holds_every_watch_and_the_next_run(project, shared_token):
    shared_token.remaining = 2
    for _ in range(2):
        project.run(expect=None)
        assert len(shared_token.requests) == 2


def test_a_secondary_limit_holds_every_watch_and_the_next_run(project, shared_token):
    shared_token.fail("secondary limit")
    for _ in range(2):
        project.run(expect=None)
        assert len(shared_token.requests) == 1


def test_watches_that_a_spent_limit_left_out_go_first_next_time(project, shared_token, later):
    for _ in range(2):
        shared_token.remaining = 2
        project.run(expect=None)
        later(seconds=61)
    assert sorted(visit.query["q"][-1] for visit in shared_token.requests) == list("0123")


def test_watches_on_one_host_share_no_cookie(inline, site):
    empty = b'{"total_count": 0, "incomplete_results": false, "items": []}'
    site.answer("/search/issues", body=empty, set_cookie="session=first")
    table = '[[watch]]\nid = "{0}"\ntype = "github_issue"\nrepo = "acme/{0}"\nbase_url = "{1}"\n'
    inline.settings("".join(table.format(name, site.url("")) for name in "ab"))
    inline.run()
    assert [visit.headers.get("cookie") for visit in site.visits] == [None, None]
