"""Hard evidence withholds alerts, so most of these show what is not enough."""

import base64

import pytest

from support.items import item
from watchline.consumers.stories.articles import articles
from watchline.consumers.stories.subjects import subjects

ARTICLE = "https://lab.example/2031/paper"
CVE, OTHER, GHSA = "CVE-2031-4242", "CVE-2031-777777", "GHSA-jfh8-c2jp-5v3q"
TWENTY = " ".join(f"CVE-2031-{4230 + number}" for number in range(20))
ENCODED = base64.urlsafe_b64encode(b'\x08\x13"' + bytes([len(ARTICLE)]) + ARTICLE.encode() + b"\xd2\x01\x00")


@pytest.mark.parametrize(
    ("fields", "leads_there"),
    [
        ({"link": "http://www.LAB.example/2031/paper/?utm_source=x"}, True),
        ({"link": f"{ARTICLE}#part-2"}, False),
        *(
            ({"link": ARTICLE + mark}, True)
            for mark in ("?source=rss----1", "?partner=rss&emc=rss", "#atom-everything")
        ),
        ({"link": f"{ARTICLE}?at_medium=RSS&at_campaign=rss"}, True),
        ({"link": f"{ARTICLE}?source=linux"}, False),
        ({"summary": f"Article URL: {ARTICLE} Comments URL: https://news.example/item?id=1"}, True),
        ({"summary": "submitted by /u/ada [link] [comments]", "html": f'<a href="{ARTICLE}">[link]</a>'}, True),
        ({"link": f"https://news.google.com/rss/articles/{ENCODED.decode().rstrip('=')}?oc=5"}, True),
        ({"link": "https://news.google.com/rss/articles/A"}, False),
        ({"link": "https://www.google.com/url?rct=j&url=https%3A%2F%2Flab.example%2F2031%2Fpaper&ct=ga"}, True),
        ({"summary": "As the lab says", "html": f'As <a href="{ARTICLE}">the lab</a> says'}, False),
    ],
)
def test_an_entry_stands_for_the_article_that_it_points_at_and_not_for_one_that_it_cites(fields, leads_there):
    assert (ARTICLE in articles(item("A title", **fields))) == leads_there


@pytest.mark.parametrize("rest", ["", "/", "/#", "/index.html", "/en-us/", "/blog", "/?ref=feed", "/?utm_medium=rss"])
def test_a_home_page_is_no_article(rest):
    assert not articles(item("A title", link=f"https://lab.example{rest}"))
    assert articles(item("A title", link="https://lab.example/?p=12"))


@pytest.mark.parametrize(
    ("title", "fields", "own"),
    [
        ("libfoo の脆弱性（cve‑2031‑4242）", {}, {CVE}),
        ("Overflow", {"link": f"https://nvd.example/detail/{CVE}", "summary": TWENTY}, {CVE}),
        ("Overflow", {"entry_id": f"tag:github.com,2008:{GHSA}", "summary": f"Also known as {CVE}."}, {CVE, GHSA}),
        ("libfoo security update", {"summary": f"A heap overflow was found ({CVE})."}, {CVE}),
        (f"{CVE} in libfoo", {"summary": f"The fix for {OTHER} was incomplete."}, {CVE}),
        ("libfoo security update", {"summary": f"Fixes {CVE} and {OTHER}."}, set()),
        ("Our year in security", {"summary": "Long. " * 400 + CVE}, set()),
        ("Notes from the week", {"summary": f"We had lunch, and talked about {CVE}."}, set()),
        ("libfoo 2.3.1", {"summary": f"Fixes {CVE}, and adds a dark theme."}, set()),
        ("DSA-5990-1 libfoo", {"summary": f"It was found that libfoo overruns a buffer: {CVE.lower()}"}, {CVE}),
        ("libfoo", {"summary": f"{CVE}: a buffer is overrun."}, {CVE}),
        ("Hiring, burnout and our office", {"summary": f"We also chat about how we patched {CVE}."}, set()),
        ("Weekly recap: a ransomware attack", {"summary": f"Also, {CVE} was fixed."}, set()),
        ("A zero-day is exploited", {"summary": f"It comes weeks after Acme fixed {CVE}."}, set()),
        ("Code execution in httpd", {"summary": f"The fix for {CVE} was insufficient."}, set()),
        (f"{GHSA}: overflow in libbar", {"summary": f"It is similar to {CVE}."}, {GHSA}),
        (f"{CVE}, 4243, 4250: three flaws", {}, set()),
        (f"Advisory {CVE}/4243 in Zorp", {}, set()),
        ('Comment on "Scaling laws" (arXiv:3101.01234)', {}, set()),
        ("Retraction: 10.1038/s41586-031-05742-0", {}, set()),
        (f"{CVE} and {OTHER}", {}, set()),
        (f"Patch day: {CVE} and more", {"summary": TWENTY}, set()),
        ("Attention", {"link": "https://arxiv.org/pdf/3101.01234v2.pdf"}, {"arXiv:3101.01234"}),
        ("Attention", {"link": "https://doi.org/10.48550/arXiv.3101.01234"}, {"arXiv:3101.01234"}),
        (f"A study of {CVE}", {"entry_id": "oai:arXiv.org:3101.01234v1"}, {"arXiv:3101.01234"}),
        ("Cells", {"link": "https://j.example/doi/10.1101/2031.01.ABC7v2.full?rss=1"}, {"doi:10.1101/2031.01.abc7"}),
        ("Cells", {"summary": "We extend doi:10.1101/123456 and arXiv:3101.01234."}, set()),
    ],
)
def test_an_id_counts_only_as_the_subject(title, fields, own):
    seen = item(title, **fields)
    assert set(subjects(seen, articles(seen)).own) == own


def test_ties_are_transitive_and_each_has_its_reason(wire):
    wire.add("a1", f"{CVE} in libfoo", link=ARTICLE)
    wire.add("b1", link=f"{ARTICLE}/")
    assert wire.hard_groups() == ["a1 b1"]
    wire.add("c1", GHSA)
    wire.add("d1", link=ARTICLE, entry_id="https://news.ycombinator.com/item?id=1")
    wire.add("e1", f"{GHSA} ({CVE})")
    assert wire.hard_groups() == ["a1 b1 c1 d1 e1"]
    assert wire.reason("b1") == f"It has the same link as item {wire.ids['a1']}."
    assert "aggregator" in wire.reason("d1")
    assert GHSA in wire.reason("c1")


@pytest.mark.parametrize("earlier", ["baseline", "new"])
def test_a_link_that_a_source_gives_to_several_items_is_no_evidence(wire, earlier):
    wire.add("a1", link=ARTICLE, change=earlier)
    assert wire.stories() == []
    wire.add("a2", link=ARTICLE)
    wire.add("b1", link=ARTICLE)
    wire.add("c1", link="https://c.example/team")
    wire.add("d1", link="https://c.example/team")
    assert wire.stories() == []


@pytest.mark.parametrize(
    ("link", "first", "second", "is_tied"),
    [
        (ARTICLE, "Capybara 1.0 released", "Capybara 2.0 released", False),
        (ARTICLE, "Capybara 1.0 released", "The first stable rodent", True),
        (ARTICLE, f"{CVE}: heap overflow in libfoo", "Security notice 2031-17", True),
        (ARTICLE, f"{CVE}: heap overflow in libfoo", "Upgrade to libfoo 2.3.1", True),
        (ARTICLE, "USN-7001-1: libfoo vulnerability", "Upgrade to libfoo 2.3.1", True),
        (ARTICLE, "USN-7001-1: libfoo vulnerability", "USN-7001-2: libfoo regression", False),
        (ARTICLE, f"{CVE} in libfoo", f"{OTHER} in libfoo", False),
        ("https://capy.example/docs/CHANGELOG.md", "Editor update: November", "Editor update: December", False),
        ("https://status.acme.example/history", "Elevated API errors", "Acme: total outage", False),
        ("https://acme.example/pricing", "Acme raises prices of Pro plan", "Acme removes the free tier", False),
        ("https://github.com/acme/term", "Show HN: Term, a terminal in Zig", "Term archived after backdoor", False),
        ("https://github.com/acme/term", "Show HN: Term, a terminal in Zig", "Term: a terminal in Zig", True),
    ],
)
def test_a_shared_link_does_not_tie_two_releases_or_two_changes_to_a_standing_page(wire, link, first, second, is_tied):
    wire.add("a1", first, link=link)
    wire.add("b1", second, link=link, entry_id="https://news.ycombinator.com/item?id=1")
    assert wire.hard_groups() == ["a1 b1"] * is_tied


def test_an_item_with_two_subjects_bridges_nothing(wire):
    wire.add("a1", CVE)
    wire.add("b1", f"{OTHER} ({GHSA})")
    wire.add("c1", f"{CVE} and {OTHER}")
    wire.add("d1", f"{CVE} ({GHSA})")
    wire.add("e1", "Patch day", summary=TWENTY)
    assert wire.stories() == ["a1 d1"]


def test_a_round_up_joins_none_of_its_advisories_even_by_its_title(wire):
    wire.add("a1", f"{CVE}: heap overflow in libfoo")
    wire.add("b1", f"Heap overflow in libfoo ({CVE}), and more", summary=TWENTY)
    wire.add("c1", "Worth reading", link="https://b.example/posts/b1")
    assert wire.stories() == ["b1 c1"]


def test_two_releases_are_two_stories_though_they_fix_one_flaw(wire):
    wire.add("a1", f"libfoo 2.3.1 released, fixing {CVE}")
    wire.add("b1", f"libfoo 2.2.9 released, fixing {CVE}")
    wire.add("a2", f"libfoo 1.9.4 released, fixing {CVE}")
    assert wire.stories() == []


def test_a_source_that_writes_again_or_an_item_a_month_later_is_a_follow_up(wire, later):
    wire.add("a1", f"{CVE} in libfoo")
    wire.add("b1", CVE)
    wire.add("a2", f"{CVE} is now exploited", link=ARTICLE)
    wire.add("c1", f"Look at {CVE}", link=ARTICLE)
    assert wire.hard_groups() == ["a1 b1", "a2 c1"]
    later(days=31)
    wire.add("d1", f"Who was behind {CVE}?")
    assert wire.hard_groups() == ["a1 b1", "a2 c1"]
    assert wire.stories() == ["a1 b1 a2 c1 d1"]


def test_an_edit_may_give_an_item_its_subject_but_not_a_second_one(wire):
    wire.add("a1", CVE)
    wire.add("b1", "A flaw, details to follow")
    wire.add("c1", OTHER)
    assert wire.stories() == []
    wire.add("b1", f"A flaw: {CVE}", change="edited")
    assert wire.hard_groups() == ["a1 b1"]
    wire.add("b1", f"A flaw: {OTHER}", change="edited")
    assert wire.stories() == ["a1 b1"]
