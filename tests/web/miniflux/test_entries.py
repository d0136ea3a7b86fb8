"""Entries, through Miniflux's own Python client."""

import time
from datetime import UTC, datetime

import miniflux
import pytest

from support.site import post
from support.waiting import until
from watchline.app.application import Watchline
from watchline.app.inbox import syncing
from watchline.app.inbox.service import Inbox
from watchline.app.people.roles import ME
from watchline.events.errors import UsageError
from watchline.store.lines import Lines

NEWS = ["a2", "b1", "a1", "c1"]


def march(day):
    return int(datetime(2020, 3, day, 12, tzinfo=UTC).timestamp())


def next_second():
    """`changed_after` is in whole seconds."""
    second = int(time.time()) + 1
    until(lambda: time.time() > second + 0.002)
    return second


@pytest.mark.slow
def test_an_entry_is_the_inboxs_item_with_safe_content(shared, reader):
    entry, item = reader.entry("c1"), shared.project.call("inbox", "--json", "--source", "c").json["items"][0]
    assert (entry["id"], entry["title"], entry["status"]) == (item["id"], "Post c1", "unread")
    assert entry["content"] == '<b>Bold</b><img src="https://blog.example/i.png" loading="lazy">'
    assert (entry["published_at"], entry["changed_at"]) == ("2020-03-06T12:00:00Z", item["seen_at"])
    assert entry["feed"] == reader.get_feed(entry["feed_id"])
    assert entry == reader.get_entry(entry["id"]) == reader.get_feed_entry(entry["feed_id"], entry["id"])
    assert entry == reader.get_category_entry(reader.category_ids()["All"], entry["id"])
    assert reader.fetch_entry_content(entry["id"]) == {"content": entry["content"], "reading_time": 1}
    with pytest.raises(miniflux.ResourceNotFound):
        reader.get_feed_entry(reader.feed_ids()["a"], entry["id"])


@pytest.mark.parametrize(
    ("filters", "wanted"),
    [
        ({"status": "unread"}, NEWS),
        ({"status": "read", "after": march(1)}, ["ad"]),
        ({"status": ["read", "unread"], "published_after": march(1), "direction": "desc"}, [*NEWS[::-1], "ad"]),
        ({"after": march(3), "before": march(6)}, ["b1", "a1"]),
        ({"published_after": march(3), "published_before": march(6) * 1000}, ["b1", "a1", "c1"]),
        ({"status": "unread", "limit": 2, "offset": 1}, ["b1", "a1"]),
        ({"status": "unread", "limit": 0, "offset": -1, "starred": "maybe", "globally_visible": True}, NEWS),
        ({"offset": 2**63 - 1}, []),
        ({"after_entry_id": 2**63 - 1}, []),
        ({"starred": True}, []),
        ({"search": "menus"}, ["a2"]),
        ({"tags": "Ux"}, ["a2", "b1"]),
        ({"tags": ["ux", "other"]}, []),
        ({"status": "unread", "order": "title"}, ["a2", "b1", "c1", "a1"]),
        ({"status": "unread", "order": "author", "direction": "desc", "limit": 2}, ["a1", "b1"]),
    ],
)
def test_filters(reader, filters, wanted):
    assert reader.names(**filters) == wanted


@pytest.mark.parametrize("order", ["id", "status", "changed_at", "created_at", "category_title", "category_id"])
def test_pages_of_any_order_add_up_to_the_whole(reader, order):
    def key(entry):
        of_category = order.startswith("category_")
        return entry["feed"]["category"][order.removeprefix("category_")] if of_category else entry[order], entry["id"]

    for direction in ("asc", "desc"):
        pages = [reader.get_entries(order=order, direction=direction, limit=5, offset=offset) for offset in (0, 5)]
        entries = [entry for page in pages for entry in page["entries"]]
        assert [page["total"] for page in pages] == [8, 8] == [len({entry["id"] for entry in entries})] * 2
        assert entries == sorted(entries, key=key, reverse=direction == "desc")


def test_entries_by_feed_category_and_id(reader):
    feed, category = reader.feed_ids()["a"], reader.category_ids()["Beta"]
    assert reader.names(feed_id=feed) == ["a0", "a2", "a1"]
    assert reader.names(category_id=category) == ["b0", "ad", "b1"]
    assert reader.get_feed_entries(feed) == reader.get_entries(feed_id=feed)
    assert reader.get_category_entries(category) == reader.get_entries(category_id=category)
    assert reader.names(feed_id=feed, category_id=category) == []
    ids = reader.send("GET /entries/ids").json()["entry_ids"]
    between = reader.get_entries(after_entry_id=ids[4], before_entry_id=ids[1], order="id", direction="desc")
    assert [entry["id"] for entry in between["entries"]] == ids[2:4]
    unread = sorted(reader.ids(*NEWS), reverse=True)
    assert reader.send("GET /entries/ids?status=unread&offset=1&limit=2").json() == {
        "total": 4,
        "entry_ids": unread[1:3],
    }


def test_marks_are_the_persons_own_and_reach_the_inbox(shared, reader):
    ada = shared.person("ada", "viewer")
    a0, a1, a2 = ada.ids("a0", "a1", "a2")
    ada.update_entries([a1, a2, 1, -1, 2**63 - 1], "read")
    ada.update_entries([a0, a2], "unread")
    ada.toggle_bookmark(a1)
    assert (ada.names(status="unread"), ada.names(starred=True)) == (["a0", "a2", "b1", "c1"], ["a1"])
    assert shared.project.call("inbox", "--json", "--as", "ada").json["total"] == 4
    assert ada.send(f"PUT /entries/{a1}/star").status_code == 204
    assert ada.send("PUT /entries", json={"entry_ids": [a2], "starred": True}).status_code == 204
    assert (ada.names(starred=True), reader.names(starred=True), reader.names(status="unread")) == (["a2"], [], NEWS)


def test_marking_all_as_read_is_one_short_event(shared):
    bo = shared.person("bo")
    feeds, categories = bo.feed_ids(), bo.category_ids()
    a, b, c = (str(feeds[name]) for name in "abc")
    assert bo.get_feed_counters() == {"reads": {a: 1, b: 2, c: 1}, "unreads": {a: 2, b: 1, c: 1}}
    counts = [
        (one["title"], one["feed_count"], one["total_unread"]) for one in bo.send("GET /categories?counts=1").json()
    ]
    assert counts == [("All", 1, 1), ("Alpha", 1, 2), ("Beta", 1, 1)]
    bo.mark_category_entries_as_read(categories["All"])
    assert bo.names(status="unread") == ["a2", "b1", "a1"]
    bo.mark_feed_entries_as_read(feeds["b"])
    assert bo.names(status="unread") == ["a2", "a1"]
    bo.mark_user_entries_as_read(bo.me()["id"])
    assert bo.get_feed_counters()["unreads"] == {}
    marks = shared.project.events("items-marked", person="bo")
    assert [(mark["count"], bool(mark.get("items"))) for mark in marks] == [(1, False), (1, False), (2, False)]


@pytest.mark.slow
def test_a_syncing_app_sees_marks_and_edits(server):
    ada = server.person("ada")
    a1, a2, b1 = ada.ids("a1", "a2", "b1")
    ada.update_entries([a1], "read")
    since = next_second()
    assert ada.names(changed_after=since) == []
    ada.toggle_bookmark(a2)
    server.project.call("mark", "done", b1)
    server.publish(a=[post("a1", "Pelican crossings are safer", day=5, author="Yun")])
    assert ada.names(changed_after=since, order="changed_at") == ["a2", "b1", "a1"]
    assert ada.names(changed_before=since, after=march(1)) == ["ad", "c1"]
    edited = ada.get_entry(a1)
    assert (edited["title"], edited["status"]) == ("Pelican crossings are safer", "unread")
    assert edited["created_at"] < edited["changed_at"]
    assert ada.names(before_entry_id=a1 + 1, after_entry_id=a1 - 1, order="id") == ["a1"]


@pytest.mark.slow
def test_unread_wakes_an_item_and_reopens_it_only_for_those_who_may(server):
    ada, vi = server.person("ada"), server.person("vi", "viewer")
    a1, b1, ad = ada.ids("a1", "b1", "ad")
    server.project.call("mark", "snooze", a1, "--until", "2d", "--as", "vi")
    server.project.call("mark", "done", b1, ad)
    vi.update_entries([a1], "read")
    assert (vi.names(status="unread"), server.project.events("items-marked", mark="read")) == (["a2", "c1"], [])
    vi.update_entries([a1, b1, ad], "unread")
    assert vi.names(status="unread") == ["a2", "a1", "c1"]
    ada.update_entries([b1, ad], "unread")
    assert ada.names(status="unread") == NEWS
    assert [mark["items"] for mark in server.project.events("items-marked", mark="reopen")] == [[b1]]


@pytest.mark.slow
def test_enclosures(server):
    enclosure = b'<enclosure url="https://blog.example/e.mp3" type="audio/mpeg" length="12"/>'
    item = b"<item><guid>e</guid><link>https://blog.example/e</link><title>E</title>%s</item>" % enclosure
    server.site.serve("/c", b'<rss version="2.0"><channel>%s</channel></rss>' % item)
    server.project.run()
    [found] = (ada := server.person("ada")).entry("e")["enclosures"]
    assert (found["url"], found["mime_type"], found["size"]) == ("https://blog.example/e.mp3", "audio/mpeg", 12)
    assert ada.get_enclosure(found["id"]) == found


def test_a_page_reads_only_its_own_lines_and_sorting_by_text_has_a_limit(shared, monkeypatch):
    def read(state, views):
        lines = []
        monkeypatch.setattr(Lines, "_texts", lambda log, rows: lines.extend(rows) or texts(log, rows))
        found = syncing.Syncing(state, views)
        entries = found.filtered(views.current, syncing.SyncFilters(changed_after=1, published_after=1))
        for order in ("id", "published_at", "changed_at"):
            found.items(found.page(entries, order, 1, 2, descending=True))
        assert len(lines) == 6
        with pytest.raises(UsageError, match="8 entries are too many to sort by title; narrow them to 7"):
            found.page(entries, "title", 0, 1, descending=False)

    texts = Lines._texts
    monkeypatch.setattr(syncing, "MOST_READ", 7)
    with Watchline.open(shared.project.root, redis="") as app:
        Inbox(app, ME).read(read)


@pytest.mark.parametrize(
    ("sent", "body", "status", "message"),
    [
        ("GET /entries?status=removed", None, 400, 'valid status values are: "read" and "unread"'),
        ("GET /entries?order=size", None, 400, "invalid entry order"),
        ("GET /entries?direction=up", None, 400, "invalid direction"),
        ("GET /entries?limit=1001", None, 400, "limit value should be <= 1000"),
        ("GET /entries/ids?starred=1", None, 400, "invalid starred parameter"),
        ("GET /feeds/7/entries", None, 400, "invalid feed ID"),
        ("GET /categories/7/entries", None, 400, "invalid category ID"),
        ("GET /entries/x", None, 400, "invalid entry ID"),
        ("GET /entries/1", None, 404, "resource not found"),
        ("GET /entries/9999999999999999999", None, 404, "resource not found"),
        ("PUT /entries/1/bookmark", None, 404, "resource not found"),
        ("GET /enclosures/3", None, 404, "resource not found"),
        ("GET /feeds/7", None, 404, "resource not found"),
        ("GET /feeds/7/icon", None, 404, "resource not found"),
        ("GET /nothing/", None, 404, "resource not found"),
        ("PATCH /me", None, 405, "Method Not Allowed"),
        ("DELETE /flush-history", None, 400, "never changed or deleted"),
        ("PUT /users/7/mark-all-as-read", None, 403, "access forbidden"),
        ("PUT /entries", b"\xff{", 400, "the body: Invalid JSON"),
        ("PUT /entries", b'{"entry_ids": ["1"], "status": "read"}', 400, "entry_ids.0: "),
        ("PUT /entries", b'{"entry_ids": [], "status": "read"}', 400, "the list of entries cannot be empty"),
        ("PUT /entries", b'{"entry_ids": [1]}', 400, "either the status or the starred field"),
        pytest.param("PUT /entries", b" " * 1_000_001, 413, "over 1 MB", id="a long body"),
    ],
)
def test_a_mistake_gets_minifluxs_json_error(reader, sent, body, status, message):
    response = reader.send(sent, data=body)
    assert (response.status_code, response.headers["content-type"]) == (status, "application/json")
    assert message in response.json()["error_message"]
