"""A token that is typed into a source's address."""

import json

import pytest

from support.checkers import table
from support.dashboard import Dashboard
from support.project import source
from support.site import post, rss
from watchline.text.masking import recorded_address, tokens_masked

TOKEN = "s3cr3t-t0ken"


@pytest.mark.parametrize(
    "query",
    [
        *(f"{name}={TOKEN}" for name in ("token", "key", "api_key", "apiKey", "access_token", "auth", "sig", "pass")),
        *(f"{name}={TOKEN}" for name in ("private_token", "feed-token", "X-Amz-Signature", "passkey", "rss_key")),
        "token=swordfish",
        "key=abc123",
        "key=qzxvbnmkrtw",
        "key=my-secret-key",
        "key=123e4567-e89b-12d3-a456-426614174000",
        "feed=0123456789abcdef0123456789abcdef",
        "user=me&pass=letmein",
        "a=1;token=x",
        f"url=https://inner.example/?token={TOKEN}",
    ],
)
def test_a_token_is_told_by_its_name_and_value(query):
    hidden = f"https://a.example/?{query.rpartition('=')[0]}=***&page=2"
    assert tokens_masked(url := f"https://a.example/?{query}&page=2") == hidden == tokens_masked(hidden)
    assert recorded_address(recorded_address(url)) == recorded_address(url) != url


def test_a_token_in_an_address_inside_an_address_is_hidden():
    proxied = "https://proxy.example/?url=https%3A%2F%2Fa.example%2F%3Ftoken%3D{}%26page%3D2"
    assert tokens_masked(proxied.format(TOKEN)) == proxied.format("***")


@pytest.mark.parametrize("path", ["/feed/7/private/{}.rss", "/ical/private-{}/basic.xml", "/token/{}/feed"])
def test_a_token_in_a_path_is_told_by_the_word_before_it(path):
    url = f"https://a.example{path}"
    assert tokens_masked(url.format("123e4567-e89b-12d3-a456-426614174000")) == url.format("***")
    assert tokens_masked(url.format("notes-on-design-2026")) == url.format("notes-on-design-2026")


@pytest.mark.parametrize(
    "query",
    [
        *("key=pricing", "pass=season", "key=release-notes", "key=PROJ-123", "key=releaseNotes", "key=caf%C3%A9"),
        *("auth=none", "author=t0m", "keyword=s3cr3t", "monkey=see", "feed=rss2", "t=1700000000", "code=DE", "token="),
        *("token=${TOKEN}", "auth=Bearer%20${TOKEN}", "pass=${PASS}", "channel_id=UC_x5XG1OV2P6uZZ5FSM9Ttw"),
    ],
)
def test_other_parameters_stay(query):
    assert recorded_address(url := f"https://a.example/?{query}") == url


def echoing(token, *more):
    echo = post(f"1?token={token}", f"For {token}", link=f"https://blog.example/1?token={token}", category=token)
    return [*more, echo, post("2", guid=None, link=None, pubDate=None, description=f"No id, and {token}.")]


def test_promise_11_by_default_a_typed_token_is_stored_and_shown_nowhere(project, site):
    page = site.serve(
        "/page", f'<html><body><p>Key {TOKEN}, <a href="?key={TOKEN}&amp;n=2">on</a></p></body></html>'.encode()
    )
    project.watch(
        source("Club", site.serve("/club", rss(*echoing(TOKEN))) + f"?token={TOKEN}", "general"),
        source("Moved", site.answer("/moved", 301, location=f"https://new.example/{TOKEN}") + f"?auth={TOKEN}"),
    )
    said = [project.call("watch", "add", "page", f"url={page}?key={TOKEN}", "text=p"), project.run("--json")]
    site.feed("/club", *echoing(TOKEN, post("3", "Known issues", description=f"With {TOKEN}")))
    said.append(project.run("--since", "2000-01-01", "--json"))
    for command in (
        *("status --json", "sources list --json", "sources show club", "sources export", "watch list --json"),
        *("coverage", "explain known", "search with", "log show --json", "kfm list --json", "run --dry-run --json"),
        *("review --checkpoint 2000-01-01 --json", f"sources remove https://unknown.example/?token={TOKEN}"),
    ):
        said.append(project.call(*command.split(), expect=None))
        assert said[-1].code != 2 or "remove" in command, said[-1]
    assert {value for visit in site.visits for value in visit.query.values()} == {TOKEN}
    assert len(project.events("item-seen", source_id="club", change="new")) == 1
    assert not [done for done in said if TOKEN in str(done)]
    assert TOKEN.encode() not in project.everything_written()
    if project.redis:
        assert TOKEN not in str(project.redis.client.xrange("watchline:events"))


def test_changing_or_naming_a_token_edits_nothing(project, site, monkeypatch):
    for token, written in ((TOKEN, TOKEN), ("0ther-t0ken", "0ther-t0ken"), ("th1rd-t0ken", "${CLUB}")):
        monkeypatch.setenv("CLUB", token)
        project.watch(source("Club", site.feed("/club", *echoing(token)) + f"?token={written}", "general"))
        assert project.surfaced() == project.surfaced() == []
    assert len(project.snapshot["feeds"]["club"]["entries"]) == 2


def test_a_name_that_a_publisher_writes_is_no_stand_in(inline, site):
    for text in ("Set ${HOME}.", "Set ${PATH}."):
        inline.watch(source("A", site.feed("/a", post("1", description=text)) + f"?token={TOKEN}", "general"))
        told = inline.surfaced()
    assert told == ["1"]


def test_sources_that_differ_only_in_their_token_stay_apart(project, site):
    url = site.handle("/f", lambda request: request.reply(200, rss(post(request.visit.query["token"][0]))))
    project.watch(source("Ann", f"{url}?token=a{TOKEN}"), source("Bob", f"{url}?token=b{TOKEN}"))
    project.run()
    project.watch(source("Bobby", f"{url}?token=b{TOKEN}"), source("Cy", f"{url}?token=c{TOKEN}"))
    assert project.surfaced() == []
    histories = {name: [one["id"] for one in feed["entries"]] for name, feed in project.snapshot["feeds"].items()}
    assert histories == {"ann": ["a"], "bobby": ["b"], "cy": ["c"]}


def test_a_token_that_is_a_word_is_hidden_only_after_its_name(inline, site):
    inline.watch(source("A", site.feed("/a", post("1", description="bitcoin, ?token=bitcoin")) + "?token=bitcoin"))
    inline.run()
    assert inline.events("item-seen")[0]["summary"] == "bitcoin, ?token=***"


@pytest.mark.parametrize("dry_run", [[], ["--dry-run"]])
def test_sources_add_offers_the_named_form(inline, site, dry_run):
    feed = site.feed("/feed", *echoing(TOKEN))
    link = f'<link rel="alternate" type="application/rss+xml" href="/feed?token={TOKEN}">'
    page = site.serve("/", f"<html><head>{link}</head></html>".encode())
    done = inline.call("sources", "add", f"{page}?token={TOKEN}", "--title", "My club", *dry_run)
    assert f"`url: {feed}?token=${{MY_CLUB_SECRET}}`" in done.err
    assert [visit.query for visit in site.visits] == [{"token": TOKEN}] * 2
    assert TOKEN not in done.out + done.err


def test_an_imported_snapshot_loses_its_token_and_keeps_its_items(inline, site):
    inline.watch(source("Club", site.feed("/club", *echoing(TOKEN)[:1]) + f"?token={TOKEN}"))
    at, entries = "2020-03-02T00:00:00Z", [{"id": f"1?token={TOKEN}", "hash": "0" * 64}]
    snapshot = {"version": 1, "generated_at": at, "feeds": {"club": {"last_fetched_at": at, "entries": entries}}}
    inline.write(inline.files.snapshot, snapshot)
    assert inline.surfaced() == []
    assert TOKEN.encode() not in inline.everything_written()


@pytest.mark.parametrize("query", ["pass=season", "pass=summer2026", "token=g1ft-4-you", "key=pricing"])
def test_a_publishers_link_keeps_its_query(inline, site, query):
    link = f"https://blog.example/a?{query}"
    inline.watch(source("A", site.feed("/a", post("a", "Known issues", link=link)), "general"))
    inline.settings(table("route", name="out", command=["sh", "-c", "cat >> sent"]))
    inline.run("--since", "2000-01-01")
    for command in ("report", "search known", "explain known", f"explain {link}", "kfm list --json"):
        assert link in inline.call(*command.split()).out
    assert link in inline.call("review", "--checkpoint", "2000-01-01", "--json").out
    assert json.loads((inline.root / "sent").read_text())["payload"]["link"] == link


@pytest.mark.slow
def test_the_dashboard_links_a_publishers_page_and_shows_no_token(inline, site):
    link = "https://blog.example/a?pass=season"
    feed = site.feed("/a", *echoing(TOKEN, post("a", "Known issues", link=link)))
    inline.watch(source("A", f"{feed}?token={TOKEN}", "general"))
    inline.run("--since", "2000-01-01")
    dashboard = Dashboard(inline)
    pages = {path: dashboard.text(path) for path in ("/", "/sources", "/sources/a", "/?q=known", "/metrics")}
    assert f'href="{link}"' in pages["/"]
    assert TOKEN not in str(pages)
