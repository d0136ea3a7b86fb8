"""All of an entry is recorded, once, and can be found."""

import json

import pytest

from support.dashboard import Dashboard
from support.project import source
from support.site import post
from watchline.events.limits import Limits
from watchline.producers.parsing.feeds import read_feed

CVE = "CVE-2031-4455"
BODY = f'<p>A flaw in the parser, known as <a href="https://cve.example/4455">{CVE}</a>, lets anybody in.</p>'
ENTRIES = {
    "content": post("1", description="A teaser.", **{"content:encoded": BODY}),
    "long summary": post("1", description="word " * 4000 + CVE),
    "notes": post("1", description="A teaser.", **{"itunes:summary": f"In this episode: {CVE}"}),
}


def publish(project, site, *posts, options=()):
    project.watch(source("A", site.feed("/a", *posts, post("0")), "research", *options))
    return project.surfaced()


def hits(project, query):
    return project.call("search", query, "--json").json["hits"]


def latest(project):
    return project.call("explain", "1", "--json").json["items"][0]["versions"][-1]


@pytest.mark.slow
@pytest.mark.parametrize("form", ENTRIES)
def test_text_beyond_the_summary_is_logged_once_and_found(project, site, form):
    publish(project, site)
    assert publish(project, site, ENTRIES[form]) == ["1"]
    assert project.files.log.read_text().count(CVE) == 1
    [hit] = hits(project, CVE)
    assert (hit["item_id"], CVE in hit["snippet"]["text"], hit["earlier"]) == ("1", True, False)
    assert CVE in Dashboard(project).text(f"/items/{hit['position']}")


@pytest.mark.parametrize("fields", [{}, {"content:encoded": BODY}])
def test_a_summarys_html_is_kept_without_repeating_its_text(inline, site, fields):
    publish(inline, site, post("1", description=BODY, **fields))
    assert inline.files.log.read_text().count("A flaw in the parser") == 1
    assert (latest(inline)["html"], latest(inline)["content"]) == (BODY, "")


ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><author><name>Ada</name></author><entry><id>1</id>
<summary>Teaser</summary><link rel="enclosure" href="/1.mp3" type="audio/mpeg" length="42"/><content type="xhtml">
<div xmlns="http://www.w3.org/1999/xhtml"><a href="/x?a=1&amp;b=2">1 &lt; 2</a><br/></div></content></entry></feed>"""
RSS = """<rss><channel><item><guid>1</guid><description>Teaser</description><dc:creator>Ada</dc:creator>
<content:encoded><![CDATA[<div><a href="/x?a=1&amp;b=2">1 &lt; 2</a><br></div>]]></content:encoded>
<enclosure url="https://me:secret@a.example/1.mp3" type="audio/mpeg" length="42"/>
<media:content url="https://a.example/1.mp3"/></item></channel></rss>"""
HTML = '<div><a href="/x?a=1&amp;b=2">1 &lt; 2</a><br></div>'
ITEM = {"id": "1", "summary": "Teaser", "content_html": HTML, "authors": [{"name": "Ada"}]}
FILES = [{"url": "/1.mp3", "mime_type": "audio/mpeg", "size_in_bytes": 42}]
JSON = json.dumps({"version": "https://jsonfeed.org/version/1.1", "items": [ITEM | {"attachments": FILES}]})


@pytest.mark.parametrize("document", [ATOM, RSS, JSON], ids=["atom", "rss", "json"])
def test_each_format_gives_its_html_author_and_enclosures(document):
    [entry] = read_feed(document.encode(), base_url="https://a.example/feed", charset=None, limits=Limits())
    assert (entry.summary, entry.html, entry.content, entry.author) == ("Teaser", HTML, "", "Ada")
    assert [(one.url, one.type, one.length) for one in entry.enclosures] == [
        ("https://a.example/1.mp3", "audio/mpeg", 42)
    ]


def test_an_entry_that_is_only_an_image_keeps_it(inline, site):
    publish(inline, site, post("1", description='<img src="https://comic.example/1.png" alt="A joke">'))
    assert latest(inline)["html"] == '<img src="https://comic.example/1.png" alt="A joke">'


def test_a_change_in_the_content_alone_is_kept_counted_and_found(project, site):
    publish(project, site, post("1", **{"content:encoded": "<p>Nothing is known yet.</p>"}))
    assert publish(project, site, post("1", **{"content:encoded": BODY})) == []
    assert project.call("report", "--json").json["damped"] == 1
    assert (latest(project)["change"], latest(project)["reason"], latest(project)["html"]) == (
        "damped",
        "content",
        BODY,
    )
    assert [hit["earlier"] for query in (CVE, "nothing") for hit in hits(project, query)] == [False, True]


def test_switching_watch_body_hides_no_edit(inline, site):
    publish(inline, site, post("1", **{"content:encoded": "a"}))
    assert publish(inline, site, post("1", "Edited", **{"content:encoded": "a"}), options=["watch-body: true"]) == ["1"]
    assert publish(inline, site, post("1", "Edited again", **{"content:encoded": "a"})) == ["1"]


@pytest.mark.slow
def test_search_finds_every_earlier_version_as_one_hit(inline, site):
    filler = "and some more words " * 20
    texts = [
        f"The {name} is down. {filler} Code E{code}"
        for name, code in zip(["bus"] + ["tram"] * 6, range(7), strict=True)
    ]
    for text in texts:
        publish(inline, site, post("1", description=text))
        assert len(hits(inline, "down")) == 1  # So the index is caught up step by step.
    assert latest(inline)["change"] == "damped"
    for _ in ("caught up", "rebuilt"):
        assert [[hit["earlier"] for hit in hits(inline, f"e{code}")] for code in range(7)] == [[True]] * 6 + [[False]]
        [hit] = hits(inline, '"the bus is down"')
        assert "The bus is down" in hit["snippet"]["text"]
        assert [len(hits(inline, query)) for query in ("down -bus", "down -tram")] == [1, 0]
        assert "in an earlier version" in inline.call("search", "bus").out
        inline.call("replay", "--check")
        inline.call("replay")


def test_a_publishers_login_is_never_recorded(project, site):
    link = "https://me:hunter2@blog.example/1"
    publish(project, site)
    entry = post(None, "See " + link, link=link, description=f'<a href="{link}">{link}</a>')
    assert publish(project, site, entry) == ["https://blog.example/1"]
    assert b"hunter2" not in project.everything_written()


def test_a_teaser_that_opens_the_content_is_logged_once_with_its_own_links(inline, site):
    teaser = "<p>The parser has a flaw, we have found.</p>"
    more = '<a href="https://keep.example/x">More</a>'
    publish(inline, site, post("1", description=teaser + more, **{"content:encoded": teaser + BODY}))
    assert inline.files.log.read_text().count("The parser has a flaw") == 1
    assert (latest(inline)["html"], CVE in latest(inline)["content"]) == (teaser + BODY, True)
    assert [len(hits(inline, link)) for link in ("https://keep.example/x", "https://cve.example/4455")] == [1, 1]


@pytest.mark.parametrize(
    ("form", "changes"),
    [
        ('<description><![CDATA[<a href="https://x.example/{}">patch</a>]]></description>', 1),
        ('<enclosure url="https://x.example/{}.mp3"/>', 1),
        ("<author>{}</author>", 1),
        ('<description><![CDATA[<a href="https://x.example/?utm_source={}">patch</a>]]></description>', 0),
        ('<enclosure url="https://x.example/1.mp3?expires={}"/>', 0),
    ],
)
def test_another_link_file_or_author_is_kept_and_counted(inline, site, form, changes):
    inline.watch(source("A", site.url("/a")))
    for word in ("former", "latter"):
        site.serve(
            "/a",
            f"<rss><channel><item><guid>1</guid><link>/1</link>{form.format(word)}</item></channel></rss>".encode(),
        )
        report = inline.run("--json").json
    assert (report["surfaced"], report["damped"], len(hits(inline, "latter"))) == (0, changes, changes)
    assert ("latter" in inline.call("damped").out) == bool(changes)
