"""Feeds and categories, through Miniflux's own Python client."""

import miniflux
import pytest

from support.project import source
from support.site import post
from support.waiting import until
from watchline.projections.sources.numbers import number_for

SECRET = "9f8Ke2Lq7ZxW4vB1nM6tR3yU"


def folders(client):
    return {feed["title"]: feed["category"]["title"] for feed in client.get_feeds()}


def test_feeds_are_the_sources_and_categories_their_folders(shared, reader):
    assert folders(reader) == {"a": "Alpha", "b": "Beta", "c": "All"}
    [feed] = reader.get_category_feeds(reader.category_ids()["Beta"])
    assert (feed["feed_url"], feed["site_url"]) == (shared.site.url("/b"), "https://home.example/")
    assert feed["checked_at"] < feed["next_check_at"]
    assert all(0 < number < 2**31 for number in [*reader.feed_ids().values(), *reader.category_ids().values()])
    with pytest.raises(miniflux.ResourceNotFound):
        reader.get_feed_icon(feed["id"])


def test_a_number_that_is_taken_gives_way_to_another():
    assert number_for("a") == number_for("a") != number_for("a", {number_for("a")})


@pytest.mark.slow
def test_a_feeds_id_outlasts_its_first_check_renames_moves_and_replay(server):
    ada, site, project = server.person("ada"), server.site, server.project
    before = ada.feed_ids()
    new = source("d", site.feed("/d", post("d0")))
    project.watch(new, source("Renamed", site.url("/a")), source("b", site.feed("/moved", *server.posts["b"])))
    ids = ada.feed_ids()
    assert (ids["Renamed"], ids["b"], ada.get_feed_entries(ids["d"])["total"]) == (before["a"], before["b"], 0)
    assert ada.names(status="unread") == ["a2", "b1", "a1"]
    ada.mark_feed_entries_as_read(ids["Renamed"])
    ada.mark_feed_entries_as_read(ids["d"])
    project.run()
    project.call("replay")
    assert (ada.feed_ids(), ada.names(feed_id=ids["d"]), ada.names(status="unread")) == (ids, ["d0"], ["b1"])


@pytest.mark.slow
def test_an_admin_adds_files_renames_checks_and_removes_a_feed(server):
    ada, site = server.person("ada", "admin"), server.site
    url = site.feed("/d", post("d0"))
    page = site.serve("/page", b'<html><head><link rel="alternate" type="application/rss+xml" href="/d"></head></html>')
    assert ada.discover(page) == [{"title": "Not the whitelist title", "url": url, "type": "rss"}]
    category = ada.create_category("New things")["id"]
    feed = ada.create_feed(url, category, crawler=False)
    assert (ada.get_feed(feed)["category"]["id"], ada.names(feed_id=feed, status="read")) == (category, ["d0"])
    site.feed("/d", post("d1", day=2), post("d0"))
    ada.refresh_feed(feed)
    assert ada.names(feed_id=feed, status="unread") == ["d1"]
    site.feed("/d", post("d2", day=3), post("d1", day=2))
    ada.refresh_category(category)
    until(lambda: ada.names(feed_id=feed, status="unread") == ["d1", "d2"])
    site.feed("/d", post("d3", day=4), post("d2", day=3))
    ada.refresh_all_feeds()
    until(lambda: "d3" in ada.names(feed_id=feed))

    assert ada.update_category(category, "Newer")["id"] == ada.category_ids()["Newer"] == category
    assert "## Newer" in server.project.files.whitelist.read_text()
    changed = ada.update_feed(feed, **ada.get_feed(feed) | {"title": "Dee", "category_id": ada.category_ids()["Beta"]})
    assert (changed["id"], changed["title"], changed["category"]["title"]) == (feed, "Dee", "Beta")
    ada.delete_category(category)
    ada.delete_category(ada.category_ids()["Beta"])
    assert list(ada.category_ids()) == ["All", "Alpha"]
    assert folders(ada) == {"a": "Alpha", "b": "All", "c": "All", "Dee": "All"}

    site.answer("/d", 404)
    with pytest.raises(miniflux.BadRequest, match="404"):
        ada.refresh_feed(feed)
    assert ada.get_feed(feed)["parsing_error_count"] == 1
    [entry] = ada.ids("d1")
    ada.delete_feed(feed)
    assert ("Dee" in folders(ada), "d1" in ada.names(), str(feed) in ada.get_feed_counters()["unreads"]) == (False,) * 3
    with pytest.raises(miniflux.ResourceNotFound):
        ada.get_entry(entry)


@pytest.mark.slow
def test_what_the_web_may_not_add_the_api_may_not_either(server):
    ada, url = server.person("ada", "admin"), server.site.feed("/d", post("d0"))
    whitelist, feed = server.project.files.whitelist.read_text(), ada.feed_ids()["a"]
    for attempt, message in (
        (lambda: ada.create_feed(f"file://{server.project.files.settings}"), "starts with https://"),
        (lambda: ada.create_feed(url + "?${HOME}"), "environment variable"),
        (lambda: ada.create_feed(server.site.url("/a")), "This feed already exists."),
        (lambda: ada.create_feed(server.site.serve("/page", b"<html><body>News</body></html>")), "advertises no feed"),
        (lambda: ada.create_feed(url, 7), "This category does not exist"),
        (lambda: ada.create_feed(url, password="p"), "cannot set password"),
        (lambda: ada.update_feed(feed, feed_url=url), "cannot change feed_url"),
        (lambda: ada.update_feed(feed, title=" "), "cannot be empty"),
        (lambda: ada.create_category("alpha"), "This category already exists."),
        (lambda: ada.delete_category(1), "cannot be renamed or removed"),
        (lambda: ada.import_feeds("<html>"), "not OPML"),
    ):
        with pytest.raises(miniflux.BadRequest, match=message):
            attempt()
    server.project.settings("")
    with pytest.raises(miniflux.BadRequest, match="private"):
        ada.create_feed(url)
    assert (server.project.files.whitelist.read_text(), "/d" in server.site.paths()) == (whitelist, False)


@pytest.mark.slow
def test_import_and_export(server):
    ada = server.person("ada", "admin")
    exported, ids = ada.export_feeds(), ada.feed_ids()
    for feed in ids.values():
        ada.delete_feed(feed)
    assert (ada.get_feeds(), ada.get_entries()) == ([], {"total": 0, "entries": []})
    for _ in range(2):
        assert ada.import_feeds(exported) == {"message": "Feeds imported successfully"}
    assert (folders(ada), ada.feed_ids()) == ({"a": "Alpha", "b": "Beta", "c": "All"}, ids)
    local = '<opml><body><outline text="Local" xmlUrl="file:///feed.xml"/></body></opml>'
    assert ada.import_feeds(local)["message"].startswith("Imported 0 feeds, and left out 1: Local (")


@pytest.mark.slow
def test_no_answer_has_a_feeds_secret(server):
    ada, url = server.person("ada", "admin"), server.site.feed(f"/d?token={SECRET}", post("d0"))
    server.site.feed("/d", post("d0"))
    failing = server.site.url("/gone").replace("//", f"//ada:{SECRET}@")
    server.project.watch(source("d", url).replace("https://home.example/", url), source("e", failing))
    server.project.run(expect=None)
    answers = [ada.send(f"GET /{path}").text for path in ("feeds", "entries", "export")]
    answers += [ada.send(f"PUT /feeds/{ada.feed_ids()['e']}/refresh").text]
    assert ada.names() == ["d0"]
    assert not [text for text in answers if SECRET in text]


@pytest.mark.slow
def test_a_watch_is_a_feed_and_moves_with_its_category(server):
    ada, page = server.person("ada", "admin"), server.site.serve("/p", b"<html><body><p>Hello.</p></body></html>")
    server.project.watch("## Alpha", source("a", server.site.url("/a")), source("b", server.site.url("/b")))
    server.project.settings(f'[[watch]]\nid = "p"\ntype = "page"\nurl = "{page}"\nin_folder = "Alpha"\n')
    ids = ada.feed_ids()
    server.project.run()
    ada.update_category(ada.category_ids()["Alpha"], "Omega")
    assert (ada.feed_ids(), folders(ada)) == (ids, dict.fromkeys("abp", "Omega"))
    assert " " not in ada.get_feed(ids["p"])["feed_url"]


@pytest.mark.slow
def test_broken_settings_are_an_error_and_not_an_empty_list(server):
    ada = server.person("ada")
    server.project.settings("nonsense")
    with pytest.raises(miniflux.ServerError, match=r"watchline\.toml") as caught:
        ada.get_feeds()
    assert caught.value.status_code == 503
    assert ada.send("GET /export").status_code == 503
