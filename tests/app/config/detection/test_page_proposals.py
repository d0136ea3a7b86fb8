import sys

import pytest

from watchline.app.config.detection.outline import is_stable
from watchline.app.config.detection.pages import study_page
from watchline.producers.types.page.tree import parse_page, select, text_of

PROSE = "Words that go on for long enough to be a paragraph of a real document, and then for a little longer. "


def each(template, numbers=(4, 3, 2, 1)):
    return "".join(template.format(n=number, side=("odd", "even")[number % 2]) for number in numbers)


def framed(content, title="Acme"):
    """The content, among all that must not be taken for it."""
    links = each('<li><a href="/section/{n}">Everything about section {n}</a></li>', range(12))
    recent = each('<li><a href="/old/{n}">An older post, number {n}</a> <time>2020-01-0{n}</time></li>', range(1, 8))
    tags = each('<a href="/tag/{n}">tag{n}</a> ', range(40))
    return (
        f"<!doctype html><html><head><title>{title}</title></head><body><header><nav><ul>{links}</ul></nav></header>"
        f'<div class="layout has-sidebar"><div id="content">{content}</div>'
        f'<div class="sideBar"><ul>{recent}</ul><div class="tags">{tags}</div></div></div>'
        f"<footer><ul>{links}</ul></footer></body></html>"
    )


def best(page):
    return study_page(page).proposals[0].keys


def picked(page, keys):
    return [text_of(one) for one in select(parse_page(page)[0], keys.get("items") or keys["text"])]


LISTS = {
    "posts": (
        '<div class="post-{n} {side} post tag-t{n} css-1x{n}zq" id="p{n}"><h2><a href="/p/{n}">Item {n}</a></h2>'
        f'<span class="meta">March {{n}}, 2026</span><p>{PROSE}</p><a href="/by/ada">Ada</a></div>',
        "{}",
        {"items": "div.post", "item_date": "span.meta"},
    ),
    "posts in full": (
        f'<article><h2><a href="/p/{{n}}">Item {{n}}</a></h2>'
        f"<div><h1>Why</h1><h2>How</h2><p>{PROSE * 9}</p></div></article>",
        "{}",
        {"items": "article"},
    ),
    "cards whose first link is their category": (
        '<div class="Card_root__a1B2c"><a href="/topic/css">CSS</a>'
        '<a class="name" href="/p/{n}">Item {n} of the grid</a>'
        "<time datetime=2026-03-0{n}></time></div>",
        '<div class="flex cards">{}</div>',
        {"items": "div.cards > div", "item_title": "a.name"},
    ),
    "advisories": (
        '<tr class="{side}"><td><a href="/product">Acme</a></td><td><a href="/a/{n}">CVE-2026-100{n} Item {n}</a></td>'
        "<td>2026-03-0{n}</td></tr>",
        "<table><tr><th>Product</th><th>Advisory</th><th>Date</th></tr>{}</table>",
        {
            "items": "#content > table > tbody > tr:has(td)",
            "item_title": "td:nth-of-type(2)",
            "item_date": "td:nth-of-type(3)",
        },
    ),
    "a flat changelog with a table of contents": (
        "<h2>1.{n}.0 Item {n}</h2><h3>Fixed</h3><ul>"
        + '<li>A crash on start (<a href="/issues/{n}">#{n}</a>)</li>' * 3
        + "</ul>",
        "<h1>Changelog</h1><ul>" + each('<li><a href="#v{n}">1.{n}.0</a></li>') + "</ul>{}",
        {"items": "#content > h2", "sections": True, "item_id": "h2"},
    ),
    "headings that are wrapped with their permalinks": (
        '<div class="wrap"><h2>1.{n} Item {n}</h2><a href="#v{n}.0">§</a></div>'
        f'<div class="wrap"><h3>Added</h3><a href="#added">§</a></div><p>{PROSE}</p>',
        "{}",
        {"items": "div.wrap:has(h2)", "sections": True, "item_id": "h2"},
    ),
    "releases whose anchors are numbered from the top": (
        '<section class="release"><h2>2.{n} Item {n}<a href="#id{n}">¶</a></h2><p>Changes.</p></section>',
        "<h1>Releases</h1>{}",
        {"items": "section.release", "item_id": "h2"},
    ),
}


@pytest.mark.parametrize("name", LISTS)
def test_a_list_is_picked_by_what_outlives_a_new_item(name):
    item, around, expected = LISTS[name]
    keys = best(framed(around.format(each(item))))
    assert keys == expected
    later = picked(framed(around.format(each(item.replace("a1B2c", "Zz9_x"), (5, 4, 3, 2, 1)))), keys)
    assert [text[text.index("Item") :][:6] for text in later] == [f"Item {n}" for n in (5, 4, 3, 2, 1)]


def test_posts_are_picked_across_the_years_that_group_them():
    posts = '<li><a href="/p/{n}">The post numbered {n}</a> <span>2026-03-0{n}</span></li>'
    page = framed(
        "".join(f"<section><h2>{2026 - n}</h2><ul>{each(posts, (n, n + 4))}</ul></section>" for n in (1, 2, 3))
    )
    assert len(picked(page, best(page))) == 6


@pytest.mark.parametrize(
    ("title", "content"),
    [
        (
            "An article",
            f"<h1>An article</h1>{f'<p>{PROSE * 4}</p>' * 6}"
            + each('<div class="card"><h3><a href="/p/{n}">Read this one next, {n}</a></h3> March {n}, 2026</div>'),
        ),
        (
            "Pricing",
            "<h1>Pricing</h1>" + each('<div class="plan"><h2><a href="/buy/{n}">Plan {n}</a></h2>${n}.99</div>'),
        ),
        ("Rules", "<h1>Rules</h1>" + each(f"<h2>1.{{n}} Use of the service</h2><p>{PROSE}</p>", range(1, 9))),
    ],
)
def test_a_document_gets_its_main_text(title, content):
    assert best(framed(content, title)) == {"text": "#content"}


def test_a_page_with_no_wrapper_leaves_out_its_margins():
    page = f"<html><body><nav>Home</nav><h1>Notice</h1><p>{PROSE}</p><footer>2026</footer></body></html>"
    assert picked(page, best(page)) == ["Notice", PROSE.strip()]


def test_only_an_empty_shell_is_said_to_need_scripts():
    shell = '<html><body><nav>Home</nav><noscript>Enable JavaScript</noscript><div id="root"></div><script></script>'
    assert study_page(shell).proposals == []
    assert study_page("<html><body><p>All systems go.</p><script></script></body></html>").proposals


def test_generated_and_passing_names_are_not_relied_on():
    fleeting = (
        "post-123 css-1q2w3e sc-bdVaJa Card_root__aBcDe jsx-42 odd row-even tag-css is-active md:flex mt-4 kJhGfD"
    )
    assert [name for name in fleeting.split() if is_stable(name)] == []
    assert all(map(is_stable, ("post", "post-card", "card__title", "PostCard", "listingRow", "news_item")))


@pytest.mark.parametrize(
    "part",
    ["<div class=a><a href=/{n}>Item {n}", "<h2>1.{n}</h2>text", "<tr><td><a href=/{n}>{n}", "<p>{n} </b></div>"],
)
def test_work_grows_no_faster_than_the_page(part):
    def calls(count):
        page, counted = f"<html><body>{each(part, range(count))}", iter(range(10**9))
        sys.setprofile(lambda *_: next(counted))
        try:
            study_page(page)
        finally:
            sys.setprofile(None)
        return next(counted)

    assert calls(400) < 5 * calls(100)
