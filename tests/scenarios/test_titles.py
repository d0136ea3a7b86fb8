"""What an item is called: a post with no title, and a JSON Feed title that holds entities."""

import json

import pytest

from support.project import source
from watchline.app.application import Watchline

WORDS = "Shipped the new tabs today"


def json_feed(*items):
    return json.dumps({"version": "https://jsonfeed.org/version/1.1", "items": items}).encode()


def test_a_post_with_no_title_goes_by_its_first_words(project, site):
    project.settings(
        f'[[route]]\nname = "team"\nevents = ["item-classified", "report-published"]\nslack = "{site.answer("/hook")}"'
    )
    sent = []
    site.handle("/hook", lambda request: (sent.append(json.loads(request.visit.body)["text"]), request.reply()))
    project.watch(source("A", site.serve("/a", json_feed({"id": "0", "title": "First"}))))
    project.run()
    site.serve("/a", json_feed({"id": "1", "content_text": WORDS}, {"id": "0", "title": "First"}))
    project.run()
    assert f"- **{WORDS}** — feed: A" in project.call("report").out
    assert project.call("explain", "1", "--source", "a").out.startswith(WORDS)
    assert project.call("search", "tabs").out.startswith(f"1. {WORDS}")
    assert project.call("log", "tail", "-n", "99").out.count(f": {WORDS}") == 2
    assert [text.count(WORDS) for text in sent] == [1]
    assert project.events("item-classified")[0]["title"] == ""
    project.call("replay", "--check")


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Q &amp; A: I&#039;m &quot;in&quot; &#x2014; ok", 'Q & A: I\'m "in" — ok'),
        ("AT&T, R&D; <dialog> and ?a=1&copy=2 &copy", "AT&T, R&D; <dialog> and ?a=1&copy=2 &copy"),
    ],
)
def test_entities_in_a_json_feed_title_are_decoded(inline, site, written, shown):
    inline.watch(source("A", site.serve("/a", json_feed({"id": "0", "title": written}))))
    inline.run()
    assert [one["title"] for one in inline.events("item-seen")] == [shown]


@pytest.mark.parametrize("options", [(), ("watch-body: true",)])
def test_a_title_that_was_recorded_with_its_entities_is_neither_new_nor_edited(project, site, monkeypatch, options):
    def items(turn):
        return [
            {"id": "same", "title": "Q &amp; A", "content_text": "Words."},
            {"title": "No id &amp; no link", "content_text": "More."},
            {"id": f"reissued-{turn}", "title": "X &amp; Y", "date_published": "2020-01-01T00:00:00Z"},
            {"id": "counter", "title": "Up &amp; up", "summary": f"Comments: {turn}"},
            {"id": "body", "title": "In &amp; out", "summary": "Short.", "content_text": "Long."}
            | ({} if options else {"content_text": f"Long, with an advert for {'tea' if turn else 'jam'}."}),
            {"id": "edited", "title": "Old &amp; new", "summary": "It is wrong." if turn else "It is right."},
        ]

    project.watch(source("A", site.serve("/a", json_feed(*items(0))), "research", *options))
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("watchline.producers.parsing.feeds.json_feed.entities_decoded", str)
        project.run("--redis", "")
    assert "Q &amp; A" in [one["title"] for one in project.events("item-seen")]
    site.serve("/a", json_feed(*items(1)))
    project.run()
    site.serve("/a", json_feed(*items(1)) + b" ")
    project.run()
    assert [(one["title"], one["change"]) for one in project.events("item-classified")] == [("Old & new", "edited")]
    assert project.call("explain", "same").out.startswith("Q & A\n")


def test_a_known_title_is_listed_without_its_entities_once_it_is_read_again(inline, site, monkeypatch):
    inline.watch(source("A", site.serve("/a", json_feed())))
    inline.run()
    site.serve("/a", feed := json_feed({"id": "1", "title": "Q &amp; A"}))
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("watchline.producers.parsing.feeds.json_feed.entities_decoded", str)
        inline.run()
    site.serve("/a", feed + b" ")
    inline.run()
    with Watchline.open(inline.root) as app:
        assert [row["title"] for row in app.news_after(0, 9, "", "", 99)["items"]] == ["Q & A"]
    assert [(row["title"], row["read"]) for row in inline.call("inbox", "--json").json["items"]] == [("Q & A", False)]
