"""`ignore`: what it names is held back and can be seen, and all else is told."""

import pytest

from support.pdf import pdf
from support.project import source
from support.services.bench import Bench
from support.services.page import html, showing
from support.site import post
from watchline.app.config.whitelist.reader import read_line
from watchline.consumers.recorder import ignoring
from watchline.text.ignore_rules import checked_rule

AGO = r"/updated \d+ minutes ago/"


@pytest.fixture
def bench(inline, site, cleanup, monkeypatch):
    return Bench(inline, site, cleanup, monkeypatch)


@pytest.fixture
def told(bench):
    """Shows a page, and gives the change and the text of each item that this surfaces."""
    show = showing(bench)

    def check(body, **fields):
        before = len(bench.project.events("item-seen"))
        assert show(body if "content_type" in fields else html(body), **fields).succeeded
        events = bench.project.events("item-seen")[before:]
        return [(one["change"], one["summary"]) for one in events if one["change"] != "baseline"]

    return check


def reasons(project):
    return [one["reason"] for event in project.events("items-damped") for one in event["items"]]


def shop(advert, minutes=1, words="Kettle 20. Sale ends soon."):
    aside = f'<aside class="ad" data-slot=1><a href="/to/{advert}"><img src="/{advert}.png">Buy {advert}</a></aside>'
    return f'<div id="page"><main><p>{words}</p>{aside * bool(advert)}<p>Updated {minutes} minutes ago</main></div>'


def test_an_ignored_change_is_held_back_and_shown_and_a_real_one_beside_it_is_told(bench, told):
    keys = {"text": "main", "ignore": ["#page .ad", AGO]}
    for page in (shop("soup"), shop("hats", 2), shop("", 3), shop("tea", 4), shop("tea", 4)):
        assert told(page, **keys) == []
    assert told(shop("jam", 5, "Kettle 20."), **keys) == [("edited", "Kettle 20. Buy jam Updated 5 minutes ago")]
    assert told(shop("rye", 6, "<a href=/a>Kettle 20.</a>"), **keys) != []
    held = bench.project.call("damped", "--json").json
    assert (held["total"], {one["reason"] for one in held["changes"]}) == (3, {"ignored"})
    assert "[-soup-]{+hats+}" in held["changes"][-1]["diff"]["summary"]


@pytest.mark.parametrize(("words", "count"), [("Kettle 20. Sale ends soon.", 0), ("Kettle 20.", 1)])
def test_setting_changing_or_removing_it_neither_makes_nor_hides_an_edit(words, count, told):
    def check(advert, minutes, comments, *ignore, words=words):
        return len(told(shop(advert, minutes, f"{comments} comments | {words}"), text="main", ignore=ignore))

    check("soup", 1, 11, words="Kettle 20. Sale ends soon.")
    assert check("hats", 2, 11, ".ad", AGO) == count
    assert check("tea", 3, 11, "main > aside", r"\d+ minutes") == 0
    assert check("tea", 3, 12) == check("tea", 3, 13) == 0
    assert check("tea", 3, 13, "[data-slot]") == check("jam", 3, 14, "[data-slot]") == 0
    assert check("rye", 3, 14) == 1


def test_a_pattern_ends_with_its_line_and_a_countdown_is_one_element(told):
    page = "<main><dl><dt>Last updated<dd>{}</dl><p class=left><b>{}</b><b>59</b><p>Price {}</main>"
    keys = {"text": "main", "ignore": ["/last updated .*/", ".left"]}
    steps = [("Monday", 12, 20), ("Friday", 11, 20), ("Sunday", 10, 25)]
    assert [len(told(page.format(*step), **keys)) for step in steps] == [0, 0, 1]
    keys = {"content_type": "text/plain", "ignore": "/^Built .*/"}
    assert [len(told("Built {}\nPrice {}".format(*step[::2]), **keys)) for step in steps] == [0, 0, 1]


def test_a_pattern_hides_one_line_of_a_pdf_and_not_all_the_rest(told):
    keys = {"content_type": "application/pdf", "ignore": "/printed on .*/"}
    versions = (("Monday", 20), ("Tuesday", 20), ("Friday", 25))
    assert [len(told(pdf(f"Printed on {day}", f"Fee {fee}"), **keys)) for day, fee in versions] == [0, 0, 1]


def test_rows_that_are_known_by_a_title_with_an_ignored_part(bench, told):
    def rows(minutes, *names, note="open"):
        row = "<li><h3>{} <i class=age>{} days</i></h3> {}, updated {} minutes ago</li>"
        bare = f"<li>{'Long words. ' * 9}updated {minutes} minutes ago, and more"
        return "".join(row.format(name, minutes + at, note, minutes) for at, name in enumerate(names)) + bare

    keys = {"items": "li", "ignore": [".age", AGO]}
    told(rows(1, "Dock", "Pier"), items="li")
    assert told(rows(22, "Dock", "Pier"), **keys) == []
    assert told(rows(3, "Dock", "Dock", "Pier"), **keys) == [("new", "Dock 3 days open, updated 3 minutes ago")]
    assert told(rows(4, "Dock", "Dock"), **keys) == []
    assert told(rows(5, "Pier", note="shut"), **keys) == [("edited", "Pier 5 days shut, updated 5 minutes ago")]
    assert told(rows(5, "Pier", note="shut"), items="li") == []


def test_a_row_that_a_selector_matches_is_held_back_until_it_no_longer_does(bench, told):
    def rows(*names):
        return "".join(f'<li class="{name[2:]}"><a href="/{name[0]}">Post {name[0]}</a>' for name in names)

    keys = {"items": "li", "ignore": "li.paid"}
    told(rows("x paid", "a"), items="li")
    assert told(rows("x paid", "a"), **keys) == []
    assert told(rows("y paid", "b", "a"), **keys) == [("new", "Post b")]
    (held,) = bench.project.call("damped", "--json").json["changes"]
    assert (held["title"], held["reason"], held["diff"]["summary"]) == ("Post y", "ignored", "{+Post y+}")
    assert told(rows("z paid", "y", "b"), **keys) == [("edited", "Post y")]
    assert bench.project.events("coverage-gap") == []
    assert told(rows("z paid", "c"), **keys) == [("new", "Post c")]
    assert len(bench.project.events("coverage-gap")) == 1  # A row that always stays shows nothing of the rest.
    assert told(rows("z paid", "c"), items="li") == []


def test_a_feeds_entries(inline, site):
    def run(advert, minutes, *options, words="Hello", more=()):
        linked = post("a", description=f'<p>{words}</p><div class="ad"><a href="/{advert}">{advert}</a></div>')
        nameless = post("", f"Storm, updated {minutes} minutes ago", link=None)
        inline.watch(source("Blog", site.feed("/feed", *more, linked, nameless), "research", *options))
        return inline.surfaced()

    options = ("ignore: .ad", f"ignore: {AGO}")
    assert run("soup", 1) == run("hats", 2, *options) == run("tea", 3, *options) == []
    assert reasons(inline) == ["ignored"] * 4
    assert "2 changes" in inline.report
    assert sorted(run("jam", 4, *options, words="Goodbye", more=[post("b")])) == ["a", "b"]
    assert run("rye", 5, *options, words="Goodbye") == run("rye", 5, words="Goodbye") == []


def test_the_inbox_shows_a_real_change_beside_an_ignored_title(inline, site):
    for likes, words in ((1, "Hello"), (2, "Goodbye")):
        feed = site.feed("/feed", post("a", f"Storm ({likes} likes)", description=words))
        inline.watch(source("Blog", feed, "research", r"ignore: /\d+ likes/"))
        inline.run()
    assert "[-Hello-]{+Goodbye+}" in inline.call("inbox").out


def test_a_pattern_that_takes_too_long_hides_nothing(told, monkeypatch, caplog):
    monkeypatch.setattr(ignoring, "_SECONDS", 0.02)
    keys = {"text": "p", "ignore": [r"/(a|aa)+$/", r"/\d/"]}
    assert [len(told(f"<p>{'a' * 80}! {number}", **keys)) for number in (1, 2)] == [0, 1]
    assert "ignore /(a|aa)+$/ timed out" in caplog.text


def test_a_selector_that_takes_too_long_hides_nothing(inline, site, monkeypatch, caplog):
    monkeypatch.setattr(ignoring, "_SELECTOR_SECONDS", 0.001)
    for word in ("Soup", "Hats"):
        url = site.feed("/a", post("0", description=f"{'<div>' * 150}<b>{word}</b>{'</div>' * 150}"))
        inline.watch(source("A", url, "research", "ignore: div div div div:has(div b)"))
        surfaced = inline.surfaced()
    assert surfaced == ["0"]
    assert "ignore div div div div:has(div b) timed out" in caplog.text


def test_a_price_that_settles_beside_an_advert_is_told(told):
    pages = (shop(f"lot{n}", words=f"The kettle costs {price}") for n, price in enumerate((50, 45, 40, 35, 35, 35)))
    assert [len(told(page, text="main", ignore=".ad")) for page in pages] == [0, 1, 1, 0, 1, 0]


@pytest.mark.parametrize("page", ['<p class="{0}{1}">{0}{1}', "<p><b>{0}</b>{1}"])
def test_the_outline_holds_no_secret(page, bench, told, monkeypatch):
    monkeypatch.setenv("KEY", "front&back-9z2q")
    told(page.format("front&amp;", "back-9z2q"), text="p", url=bench.site.url("/news?key=${KEY}"))
    assert b"9z2q" not in bench.project.files.log.read_bytes()


def test_a_selector_is_told_from_a_pattern():
    for selector in (".ad", "time", "div.ad, #x > p", "relative-time", "[data-ad]", r".md\:flex", "ASIDE", "h2 + p"):
        assert checked_rule(f" {selector} ") == selector
    for pattern in (r"Updated \d+ minutes ago", "Last updated.*", r"\d", "[0-9]+ views", "v[a-z]"):
        assert checked_rule(pattern) == checked_rule(f"/{pattern}/i") == f"/{pattern}/"
    for unclear in ("Last updated", "advertisement", "Summary", "example.com", "div..ad", "Price: $5"):
        with pytest.raises(ValueError, match="for these words, write /"):
            checked_rule(unclear)
    for wrong, said in {"": "one line", "\bx": "single quotes", "/(/": "not a regular", "//div": "a slash"}.items():
        with pytest.raises(ValueError, match=said):
            checked_rule(wrong)


def test_the_option_is_told_from_prose_and_survives_opml(inline, tmp_path):
    line = source("Blog", "https://blog.example/feed").removesuffix(" · *Trusted.*")
    for prose in (" · *Ignore: ads*", " · Ignore: the adverts", " · ignore: footer", " · *Good · ignore: the rest*"):
        assert read_line(line + prose, ["research"]).ignore == ()
    for option in (" · ignore: .ad", " · ignore: `.ad`", ' · `Ignore = ".ad"`'):
        assert read_line(line + option, ["research"]).ignore == (".ad",)
    for unclear in (
        " · ignore: /two words/",
        " · *ignore: .ad*",
        " · `ignore:`",
        " · `ignore: Last updated`",
        " and `ignore: .ad`",
    ):
        with pytest.raises(ValueError, match="ignore"):
            read_line(line + unclear, ["research"])
    rules = ("div.ad, p > b", r'/a  "b" | <c> \d+ ·/')
    inline.watch(line + "".join(f" · `ignore: {rule}`" for rule in rules), "Ignore: the adverts.")
    (exported := tmp_path / "feeds.opml").write_text(inline.call("sources", "export").out)
    inline.watch(source("Other", "https://other.example/feed"))
    inline.call("sources", "import", exported)
    (imported,) = (one for one in inline.files.whitelist.read_text().splitlines() if "Blog" in one)
    assert read_line(imported, ["research"]).ignore == rules
