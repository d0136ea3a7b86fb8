"""What the contract suite does not ask of `page`."""

import codecs

import pytest

from support.services.page import html, showing
from support.services.service import SECRET
from watchline.events.errors import WatchlineError

POSTS = """
<article><a href="/by/ada">Ada</a> <h2><a href="posts/1">First &amp; best</a></h2> <b>Lead</b>
  <time datetime="2026-08-01T10:00:00+02:00">Saturday</time><p>One<script>var x</script></p></article>
<article><a href="javascript:go()">Second</a> <i>2 August 2026</i> <p>Two</p></article>
"""


@pytest.fixture
def show(bench):
    return showing(bench)


def items(bench, *keys):
    return sorted(tuple(item[key] for key in keys) for item in bench.project.events("item-seen"))


def test_an_items_parts_are_found_and_its_link_is_not_fetched(bench, show):
    assert show(html(POSTS, '<base href="/blog/">'), items="ARTICLE").outcome == "clean"
    link = bench.site.url("/blog/posts/1")
    assert items(bench, "title", "link", "published", "summary", "change") == [
        ("First & best", link, "2026-08-01T08:00:00Z", "Ada First & best Lead Saturday One", "baseline"),
        ("Second", "", None, "Second 2 August 2026 Two", "baseline"),
    ]
    assert bench.site.paths() == ["/news"]


def test_selectors_pick_an_items_parts(bench, show):
    show(html(POSTS), items="article", item_title="b", item_link="a", item_date="i", item_summary="p")
    assert items(bench, "title", "link", "published", "summary") == [
        ("Lead", bench.site.url("/by/ada"), None, "One"),
        ("Second", "", "2026-08-02T00:00:00Z", "Two"),
    ]


def test_a_block_of_text_is_edited_only_when_its_words_change(bench, show):
    pages = ["<p id=a>Open <b>now</b>", "<p id=a class=x>Open\n now<!-- 2 --><p>Advert", "<p id=a>Closed"]
    assert [show(html(page), text="#a").outcome for page in pages] == ["clean", "clean", "dirty"]
    assert items(bench, "change", "summary") == [("baseline", "Open now"), ("edited", "Closed")]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"items": "article"}, {"items": "article", "item_summary": "p"}),
        ({"items": "article"}, {"items": "h2"}),
        ({"text": "article"}, {"text": "article, h2 ~ p"}),
        ({"text": "article"}, {"text": "h2"}),
        ({"text": "article"}, {"text": "article", "title": "Renamed"}),
    ],
)
def test_changing_a_selector_edits_nothing(before, after, bench, show):
    show(html(POSTS), **before)
    assert (show(html(POSTS), **after).outcome, bench.seen) == ("clean", [])
    assert "if-none-match" not in bench.site.visits[-1].headers
    show(html(POSTS.replace("best", "worst")), **after)
    assert [change for _, change in bench.seen] == ["edited"]


@pytest.mark.parametrize(("status", "seen"), [("Closed", [("text", "edited")]), ("Open <i>ad</i>", [])])
def test_a_new_title_hides_no_change_of_the_text(status, seen, bench, show):
    show(html("<p>Open"), text="p", ignore="i")
    show(html(f"<p>{status}"), text="p", ignore="i", title="Renamed")
    assert bench.seen == seen


@pytest.mark.parametrize("key", ["text", "items", "item_title", "item_link", "item_date", "item_summary"])
def test_a_selector_that_stops_matching_fails_every_check(key, bench, show):
    fields = {"text": ".it"} if key == "text" else {"items": "li", key: ".it"}
    assert show(html("<li><a class=it href=/1>1 May 2026</a>"), **fields).outcome == "clean"
    for _ in range(2):
        result = show(html("<li><a href=/1>1 May 2026</a>"), **fields)
        assert (result.outcome, f'{key} = ".it" matches nothing' in result.reason) == ("error", True)


@pytest.mark.parametrize("ending", ["", "<!-- </html> -->", "<script>write('</body>')</script>"])
def test_a_page_with_no_end_is_cut_off_unless_it_never_has_one(ending, show):
    page = f"<html><body><p>Text{ending}"
    assert "cut off" in show(page, text="p").reason
    assert show(page, text="p", open_ended=True).outcome == "clean"


def test_a_page_too_deep_to_parse_is_not_read_in_part(show):
    result = show(html("<p>One</p>" + "<div>" * 3000 + "<p>Two"), items="p")
    assert (result.outcome, "cannot be read to its end" in result.reason) == ("error", True)


def test_the_tree_is_a_browsers(bench, show):
    page = html("<table><tr><td>One<tr><td>Two</table><template><p>No</template>") + "<p>Three"
    show(page, items="table > tbody > tr, p")
    assert items(bench, "title") == [("One",), ("Three",), ("Two",)]


@pytest.mark.parametrize(
    ("codec", "mark", "label", "head"),
    [
        ("utf-8", b"", "", ""),
        ("utf-8", codecs.BOM_UTF8, "; charset=koi8-r", ""),
        ("utf-16-le", codecs.BOM_UTF16_LE, "; charset=utf-8", "<meta charset=utf-8>"),
        ("cp1251", b"", "; charset=windows-1251", "<meta charset=koi8-r>"),
        ("koi8-r", b"", "; charset=none", "<!-- <meta charset=cp1251> --><META CHARSET='KOI8-R'>"),
        ("shift_jis", b"", "", '<meta http-equiv="Content-Type" content="text/html; charset=Shift_JIS">'),
    ],
)
def test_a_mark_outranks_the_header_and_that_a_meta_tag(codec, mark, label, head, bench, show):
    show(mark + html("<p>Привет", head).encode(codec), f"text/html{label}", text="p")
    assert items(bench, "summary") == [("Привет",)]


def test_a_secret_in_the_address_is_sent_and_never_recorded(bench, show):
    url = bench.site.url("/news?key=${SERVICE_TOKEN}")
    show(html(f'<li><a href="#top">Your key</a> is {SECRET}<li>{"x" * 105}{SECRET}'), url=url, items="li")
    assert (bench.site.visits[0].query["key"][:12], len(items(bench, "title"))) == (SECRET[:12], 2)
    assert SECRET[:6].encode() not in bench.project.everything_written()


def test_a_redirect_to_another_host_needs_naming(bench, show, new_site):
    other = new_site()
    url = other.answer("/old", 301, location=bench.site.url("/news"))
    assert show(html(POSTS), url=url, items="article").outcome == "misconfig"
    assert show(html(POSTS), url=url, items="article", redirect_host=bench.site.host).outcome == "clean"


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"items": "li["}, "items: not a CSS selector"),
        ({"items": "li", "item_title": "a::text"}, "item_title: not a CSS selector"),
        ({"text": "svg|a"}, "text: not a CSS selector"),
        ({"text": "p", "items": "li"}, "remove one of them"),
        ({"item_title": "h2"}, "add items"),
        ({"text": "p", "user_agent": "Bot\nX-Other: 1"}, "one line of ASCII"),
        ({"text": "p", "url": "file:notes.html"}, "starts with https://"),
    ],
)
def test_a_page_that_cannot_be_read_is_a_settings_error(fields, problem, show):
    with pytest.raises(WatchlineError, match=problem):
        show("", **fields)


def test_sections_take_what_follows_each_heading_and_item_id_outlasts_a_renumbered_anchor(bench, show):
    def changelog(*versions):
        heading = '<h2><b>{0}</b><a href="#id{1}"></a></h2>Notes<h3>Fixed</h3><p>In {0}</p>'
        return html("".join(heading.format(one, at) for at, one in enumerate(versions)) + "<h1>About</h1><p>Us")

    for versions in (["1.1", "1.0"], ["1.2", "1.1", "1.0"]):
        show(changelog(*versions), items="h2", sections=True, item_id="b")
    assert items(bench, "item_id", "summary", "change") == [
        ("1.0", "1.0 Notes Fixed In 1.0", "baseline"),
        ("1.1", "1.1 Notes Fixed In 1.1", "baseline"),
        ("1.2", "1.2 Notes Fixed In 1.2", "new"),
    ]
