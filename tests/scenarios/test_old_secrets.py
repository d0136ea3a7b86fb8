"""A log in which the first release recorded a source's token and a publisher's login."""

import pytest

from support.paths import TESTS
from support.project import source
from support.site import post, rss

OLD = TESTS / "fixtures" / "old-secrets"
"""What that release made of two runs: with `arrange(count=1)`, and then with all the posts."""
TOKEN, LOGIN = "s3cr3t-0ld-t0ken", "reader:hunter2@"


def posts(token):
    return [
        post("plain"),
        post(f"1?token={token}", "Known issues", description=f"Read it with {token}."),
        post("2", guid=None, link=f"https://blog.example/2?token={token}", pubDate=None),
        post("3", guid=None, link=None, pubDate=None, description=f"No id, and {token}."),
        post("4", "Pitfalls", guid=None, link=f"https://{LOGIN}blog.example/4"),
        post("5", description=f"Mirror at https://{LOGIN}blog.example/5"),
        post("6", encoded=f"Only the content has {token}."),
    ]


def arrange(project, site, token, written=None, count=None, more=(), edit=lambda body: body):
    feed = rss(*more, *posts(token)[:count]).replace(b"encoded>", b"content:encoded>")
    feed = feed.replace(b"<rss", b'<rss xmlns:content="http://purl.org/rss/1.0/modules/content/"')
    tickets = [post("gate"), post("season-1", "A season ticket")][:count]
    page = site.serve("/page", f"<html><body><p>Your key is {token}.</p></body></html>".encode())
    project.watch(
        source("Club", f"{site.serve('/club', edit(feed))}?token={written or token}", "general", "watch-body: true"),
        source("Tickets", f"{site.feed('/tickets', *tickets)}?pass=season", "general"),
    )
    project.settings(f'[[watch]]\nid = "page"\ntype = "page"\nurl = "{page}?key={written or token}"\ntext = "p"\n')


@pytest.fixture
def old(project, site):
    project.write(project.files.log, (OLD / "events.jsonl").read_text().replace("feeds.example", site.host))
    project.old_lines = len(project.lines())
    return project


def assert_no_secret(*texts):
    for text in texts:
        assert TOKEN not in str(text)
        assert "hunter2" not in str(text)


def assert_nothing_new_holds_one(project):
    files = (project.files.snapshot, project.files.report, project.files.index)
    assert_no_secret(project.lines()[project.old_lines :], *(path.read_bytes() for path in files))


@pytest.mark.parametrize(
    ("echoed", "token", "written"),
    [
        pytest.param(TOKEN, TOKEN, TOKEN, id="as it was"),
        pytest.param(TOKEN, TOKEN, "${CLUB}", id="named"),
        pytest.param("n3w-t0ken", "n3w-t0ken", "n3w-t0ken", id="changed"),
        pytest.param("n3w-t0ken", "n3w-t0ken", "${CLUB}", id="changed and named"),
        pytest.param(TOKEN, "n3w-t0ken", "${CLUB}", id="changed, and the old one is still echoed"),
    ],
)
def test_after_an_upgrade_no_item_looks_new_or_edited(old, site, monkeypatch, echoed, token, written):
    monkeypatch.setenv("CLUB", token)
    arrange(old, site, echoed, written)
    candidates = old.events("kfm-candidate")
    assert old.surfaced() == []
    arrange(old, site, echoed, written, more=[post("7")], edit=lambda body: body.replace(b"Read it", b"Get it"))
    assert sorted(old.surfaced()) == ["1?token=***", "7"]
    assert old.events("kfm-candidate") == candidates
    assert not old.events("coverage-gap")
    assert_nothing_new_holds_one(old)


def test_a_real_edit_at_the_upgrade_is_told(old, site, monkeypatch):
    monkeypatch.setenv("CLUB", TOKEN)
    arrange(old, site, TOKEN, "${CLUB}", edit=lambda body: body.replace(b"About", b"On").replace(b"Read", b"Get"))
    told = {item["item_id"]: item["change"] for item in old.run("--json").json["items"]}
    names = ("plain", "1?token=***", "https://blog.example/2?token=***", "https://blog.example/4", "6")
    assert told == dict.fromkeys(names, "edited")


def test_no_output_or_route_repeats_an_old_secret(old, site):
    arrange(old, site, TOKEN)
    route = '[[route]]\nname = "out"\nevents = ["item-seen", "item-classified", "report-published"]\n'
    old.settings(f"{old.files.settings.read_text()}\n{route}command = \"sh -c 'cat >> sent'\"\n")
    said = [old.run("--since", "2000-01-01", "--json")]
    for command in (
        "log show --json",
        "sources list --all --json",
        "sources show club --json",
        "report 2 --json",
        "explain pitfalls --json",
        "explain known --json",
        "search read --json",
        "search mirror --json",
        "kfm list --json",
        "subscribe all --group all --no-follow",
    ):
        said.append(old.call(*command.split()))
        assert len(said[-1].out) > 200
    sent = (old.root / "sent").read_text()
    assert "https://blog.example/4" in sent
    assert_no_secret(sent, *said)
    assert_nothing_new_holds_one(old)
    if old.redis:
        assert_no_secret(old.redis.client.xrange("watchline:events"))


def test_an_old_report_replays_as_it_was_and_a_new_one_has_no_secret(old, site):
    old.call("replay")
    assert old.report == (OLD / "report.md").read_text(encoding="utf-8")
    # As if that release had been stopped before it wrote its last report.
    old.files.log.write_bytes(b"\n".join([*old.lines()[:-1], b""]))
    arrange(old, site, TOKEN)
    assert "https://blog.example/4" in old.surfaced()
    assert_no_secret(old.report)
    old.call("replay", "--check")


@pytest.mark.slow
def test_the_diff_of_an_edit_at_the_upgrade_repeats_no_old_secret(old, site):
    arrange(old, site, "n3w-t0ken", edit=lambda body: body.replace(b"Read", b"Get").replace(b"Mirror", b"Copy"))
    old.settings(f'{old.files.settings.read_text()}\n[[route]]\nname = "out"\nslack = "{site.answer("/hook")}"\n')
    old.run()
    sent = b"".join(visit.body for visit in site.visits).decode()
    assert "[-Read-] {+Get+} it with ***" in sent
    assert_no_secret(sent)
