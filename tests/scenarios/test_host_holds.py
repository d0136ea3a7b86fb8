"""A Retry-After holds its host, whichever process received it."""

import pytest

from support.project import source
from support.site import post
from support.waiting import until
from watchline.app.config.settings import load_configuration
from watchline.events.hosts import host_asked


def test_it_holds_the_hosts_other_sources_across_runs_and_no_other_host(project, site, new_site, later):
    other = new_site()
    project.watch(
        source("Busy", site.answer("/busy", 429, retry_after=3600)),
        source("B", site.feed("/b", post("0"))),
        source("C", other.feed("/c", post("0"))),
    )
    project.run("--source", "busy", expect=1)
    project.run("--source", "b", expect=1)
    project.run()
    assert (site.paths(), other.paths()) == (["/busy"], ["/c"])
    assert [note.partition(" runs until")[0] for note in project.notes] == [
        f"- {name}: not checked: its Retry-After" for name in ("busy", "b")
    ]
    busy, held, _ = project.call("sources", "list", "--json").json
    assert (held["next_check"], "Retry-After" in held["reason"]) == (busy["next_check"], True)
    later(hours=2)
    project.run()
    assert site.paths() == ["/busy", "/b", "/busy"]


@pytest.mark.slow
def test_it_holds_them_under_serve(project, site, new_site):
    other = new_site()
    project.watch(
        source("Busy", site.answer("/busy", 429, retry_after=3600)),
        source("B", site.feed("/b")),
        source("C", other.feed("/c")),
    )
    project.run("--source", "busy", expect=1)
    fleet = project.serve()
    until(lambda: len(other.visits) >= 3)
    project.stop(*fleet.values())
    assert site.paths() == ["/busy"]


@pytest.mark.parametrize("count", [3, 6])
def test_a_host_that_allows_few_requests_starves_no_source(inline, site, later, count):
    allowed = []

    def answer(request):
        page(request) if allowed and allowed.pop() else request.reply(429, retry_after=60)

    site.feed("/", post("0"))
    page = site.pages["/"]
    inline.watch(*(source(f"S{number}", site.handle(f"/{number}", answer)) for number in range(count)))
    for _ in range(5):
        allowed[:] = [True, True]
        inline.run()
        later(minutes=2)
    assert len(inline.seen()) == count


def test_watches_on_one_service_share_a_host(inline):
    tables = {
        "issues": 'type = "github_issue"\nrepo = "a/b"',
        "pulls": 'type = "github_pr"\nrepo = "a/b"\nbase_url = "https://API.github.com:443/"',
        "own": 'type = "github_pr"\nrepo = "a/b"\nbase_url = "https://git.example/api/v3"',
        "daily": 'type = "schedule"\ncron = "@daily"\ntz = "UTC"',
    }
    inline.settings("".join(f'[[watch]]\nid = "{name}"\n{table}\n' for name, table in tables.items()))
    hosts = list(map(host_asked, load_configuration(inline.files).sources))
    assert hosts == ["api.github.com", "api.github.com", "git.example", "source daily"]
