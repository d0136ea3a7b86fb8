"""What the GitHub and Jira types must do beyond the contract."""

import pytest

from support.services.bench import SECOND, START
from support.services.github import GitHubIssues
from support.services.jira import JiraCloud, JiraDataCenter
from support.services.service import SECRET
from watchline.events import times
from watchline.events.errors import SourceError, WatchlineError
from watchline.producers import scanning
from watchline.producers.types import github
from watchline.producers.types.jira.jql import condition

ALL = [GitHubIssues, JiraCloud, JiraDataCenter]


def recorded(bench):
    return sorted(name for name, change in bench.seen if change == "new")


def fill(service, count, apart=SECOND):
    names = [service.add(START + SECOND + number * apart) for number in range(count)]
    service.bench.wait(count + 600)
    return names


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize("apart", [0, SECOND])
def test_a_row_that_moves_between_pages_makes_no_other_be_skipped(kind, apart, bench, start):
    service = start(kind)
    names = fill(service, 150 if kind is GitHubIssues and not apart else 8, apart)

    searches = []

    def move(visit):
        is_a_later_offset = visit.query.get("page") == "2" or {"startAt", "nextPageToken"} & set(visit.query)
        searches.append(visit)
        if is_a_later_offset or (apart and len(searches) == 2):
            service.edit(names[0], bench.now)

    service.before_search = move
    assert ("changed while they were read" in bench.check().reason) == (not apart)
    bench.check()
    assert recorded(bench) == sorted(names)
    assert bench.project.events("item-seen", item_id=names[0])[-1]["published"] > "2026-08-05T09:10"
    assert bench.watermark > START + 500 * SECOND


@pytest.mark.parametrize("kind", ALL)
def test_a_page_that_ends_on_a_row_sorted_by_its_old_time_hides_nothing(kind, bench, start):
    service = start(kind)
    names = fill(service, 6)
    row = service.rows[names[2]]
    row.sorted_at, row.at = row.at, bench.now
    bench.check()
    row.sorted_at = None
    bench.check()
    assert recorded(bench) == sorted(names)


@pytest.mark.parametrize("kind", [GitHubIssues, JiraCloud])
def test_a_row_that_is_sorted_by_its_old_time_for_long_hides_no_backlog_beyond_the_look_back(kind, bench, start):
    names = fill(service := start(kind), 6)
    bench.wait(3 * times.DAY)
    row = service.rows[names[2]]
    row.sorted_at, row.at = row.at, bench.now - 300 * SECOND
    bench.check(look_back=True)
    row.sorted_at = None
    bench.check(look_back=True)
    assert recorded(bench) == sorted(names)


@pytest.mark.parametrize("kind", ALL)
def test_a_backlog_is_crossed_under_a_tight_rate_limit(kind, bench, start):
    service = start(kind)
    names = fill(service, 12)
    for _ in range(5 if kind is GitHubIssues else 10):  # Jira also confirms the login, and Cloud the query.
        service.fail("429", after=3 if kind is JiraCloud else 2)
        assert bench.check().succeeded
    assert recorded(bench) == sorted(names)


def test_github_is_read_past_its_cap_of_1000_results(bench, start):
    names = fill(start(GitHubIssues, limit=500), 1050)
    assert ["backlog" in bench.check().reason for _ in range(2)] == [True, False]
    assert recorded(bench) == sorted(names)


def test_an_update_in_the_second_when_the_watch_was_added_fires(bench, start):
    bench.wait(0.2)
    name = start(GitHubIssues).add(START + SECOND // 2)
    bench.wait(1)
    assert (bench.check().outcome, recorded(bench)) == ("dirty", [name])


@pytest.mark.parametrize(("case", "waits"), [("429", [30]), ("secondary limit", [60]), ("primary limit", [48, 49, 50])])
def test_github_says_how_long_to_wait(case, waits, bench, start):
    start(GitHubIssues).fail(case)
    bench.check()
    assert (times.micros(bench.project.events("source-checked")[-1]["retry_at"]) - START) // SECOND in waits


def test_an_existing_github_entry_needs_no_credential(bench, start):
    service = start(GitHubIssues, credential=None, gh_account="work", limit="50", search="(label:a OR label:b)")
    service.rows[fill(service, 1)[0]].body = "It *breaks*.\r\n"
    assert bench.check().outcome == "dirty"
    (visit,), (item,) = service.requests, bench.project.events("item-seen")
    assert "authorization" not in visit.headers
    assert visit.query["q"].endswith("Z (label:a OR label:b)")
    assert visit.query["advanced_search"] == "true"
    assert [item[key] for key in ("item_id", "title", "summary", "link", "published")] == [
        *("acme/app#1", "Number 1", "It *breaks*."),
        *("https://github.example/acme/app/issues/1", "2026-08-05T09:00:01Z"),
    ]


@pytest.mark.parametrize(
    "search",
    ["-label:x", 'label:"a OR (b"', '"repo:x is:pr" in:title', "is:open is:issue", "type:Bug", "created:>2026-01-01"],
)
def test_a_search_that_only_narrows_is_allowed(search):
    github.ISSUES.vet(github.GitHubFields(repo="a/b.js", search=search))


@pytest.mark.parametrize(
    "search",
    [
        *("-R x/y", "--repo:x/y", "ORG:x", "-repo:a/b", "user:x", "(repo:x/y)", "a\trepo:x/y", 'is:"pr"', "-is:issue"),
        *("type:pr", "is:pull-request", "sort:created", "updated:<2020-01-01", "a OR b", "a) OR (b", "(a", '"a'),
    ],
)
def test_a_search_that_could_widen_or_reorder_is_refused(search):
    with pytest.raises(SourceError, match=r"^search has"):
        github.ISSUES.vet(github.GitHubFields(repo="a/b", search=search))


@pytest.mark.parametrize(
    "jql",
    [
        "a = 1 OR b = 2",
        'summary ~ "x) order by updated"',
        r"summary ~ 'it\'s (' AND created > -7d",
        "status = Updated",
        "labels in (updated, x) AND issue in updatedBy(ana)",
    ],
)
def test_jql_is_kept_but_for_its_order(jql):
    assert condition(jql) == condition(f"{jql}\norder  BY updated DESC") == jql


@pytest.mark.parametrize(
    "jql",
    ["(a = 1", 'a = "1', "a = 1\\", r"a = \( ) OR (b = \)", "(a = 1 ORDER BY b)", "ORDER BY a", '"updatedDate"<=-1d'],
)
def test_jql_that_could_escape_is_refused(jql):
    with pytest.raises(SourceError, match=r"^jql has"):
        condition(jql)


def test_a_users_order_gives_way_so_that_a_backlog_is_crossed(bench, start):
    names = fill(start(JiraCloud, jql="project = OPS ORDER BY priority DESC"), 30)
    assert [bench.check().outcome for _ in range(2)] == ["dirty", "dirty"]
    assert recorded(bench) == sorted(names)


def test_an_empty_jira_page_with_a_token_is_not_the_end(bench, start):
    service = start(JiraCloud)
    names, service.empty_pages = fill(service, 1), 2
    assert (bench.check().outcome, recorded(bench)) == ("dirty", names)


def test_a_jira_issue_becomes_text_with_no_form_of_the_credential(bench, start):
    service = start(JiraCloud)
    words = [{"type": "text", "text": "Ask "}, {"type": "mention", "attrs": {"id": "1", "text": "@Ana"}}]
    pasted = [{"type": "text", "text": f"{service.login} {SECRET}"}]
    paragraphs = [{"type": "paragraph", "content": content} for content in (words, pasted)]
    service.rows[fill(service, 1)[0]].body = {"type": "doc", "version": 1, "content": paragraphs}
    bench.check()
    (item,) = bench.project.events("item-seen")
    assert item["summary"] == "Ask @Ana Basic *** ${SERVICE_TOKEN}"
    assert (item["link"], item["published"]) == (bench.site.url("/browse/OPS-1"), "2026-08-05T09:00:01Z")


@pytest.mark.parametrize(("kind", "fix"), [(JiraCloud, "410 Gone"), (JiraDataCenter, "set data_center = true")])
def test_the_wrong_kind_of_jira_is_named(kind, fix, bench, start):
    start(kind, data_center=kind is JiraCloud)
    result = bench.check()
    assert result.outcome == "misconfig"
    assert fix in result.reason
    assert "data_center" in result.reason


@pytest.mark.parametrize("base_url", ["acme.example", "https://ana:hunter2@127.0.0.1", "file:///x"])
def test_a_base_url_is_a_plain_web_address(base_url, start):
    with pytest.raises(WatchlineError, match="base_url: write an address") as refused:
        start(JiraCloud, base_url=base_url)
    assert "hunter2" not in str(refused.value)


def test_a_token_that_expires_among_tied_pages_does_not_empty_them(bench, start, monkeypatch):
    monkeypatch.setattr(scanning, "PAGES", 2)
    service = start(JiraCloud)
    fill(service, 7, apart=0)
    service.fail("expired with no header", after=4)
    assert bench.check().outcome == "misconfig"


def test_an_expired_token_is_found_though_a_public_backlog_has_no_last_page(bench, start):
    service = start(JiraCloud)
    fill(service, service.per_check)
    bench.site.pages[f"{service.root}/myself"] = lambda request: request.reply(401)
    assert (bench.check().outcome, bench.watermark) == ("misconfig", START)


def test_after_a_repository_is_renamed_only_what_is_new_or_changed_fires(bench, start):
    service = start(GitHubIssues)
    _, changed = fill(service, 2)
    service.add(bench.now - SECOND)
    bench.check()
    service.repo = "acme/renamed"
    bench.watch(service)
    service.edit(changed, bench.now + SECOND)
    service.add(START + SECOND)
    for _ in range(2):
        bench.wait(600)
        bench.check(look_back=True)
    assert [name for name, _ in bench.seen[3:]] == ["acme/renamed#4", "acme/renamed#2"]
