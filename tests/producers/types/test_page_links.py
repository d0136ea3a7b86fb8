"""Link targets and images' descriptions are part of what a page says."""

import pytest

from support.pdf import pdf
from support.services.page import html, showing
from support.services.service import SECRET
from watchline.producers.types.page.links import References
from watchline.producers.types.page.tree import parse_page, select
from watchline.system.secrets import NO_SECRETS

REFERENCES = References("https://lab.example/a/news", "https://lab.example/a/news", NO_SECRETS)
ROW = '<li><a href="{}">Timetable</a> <time datetime="2026-03-01">March</time>'


@pytest.fixture
def show(bench):
    return showing(bench)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("/spring.pdf", "/summer.pdf"),
        ("https://video.example/watch?v=1699999999", "https://video.example/watch?v=1700000000"),
        ("/docs?v=2", "/docs?v=3"),
        ("/manual.pdf?v=2", "/manual.pdf?v=3"),
        ("/manual.pdf?v=2025", "/manual.pdf?v=2026"),
        ("/summer.pdf?v=20260401", "/summer.pdf?v=20260901"),
        ("/summer.pdf?t=2026040112", "/summer.pdf?t=2026090112"),
        ("/summer.pdf?v=20260401a", "/summer.pdf?v=20260401b"),
        ("/t.pdf?rev=101", "/t.pdf?rev=102"),
        ("/menu-feb2026.png", "/menu-feb2027.png"),
        ("/uploads/9f8e7d6c.png", "/uploads/1a2b3c4d.png"),
        ("/list?si=10", "/list?si=20"),
        ("/route?via=a&via=b", "/route?via=b&via=a"),
        ("/app.zip?v=1.2.3", "/app.zip?v=1.2.4"),
        ("/get.pdf?id=12345", "/get.pdf?id=12346"),
        ("/topic.php?t=12345&sid=7", "/topic.php?t=12345&sid=8"),
        ("/topic.php?t=12345", "/topic.php?t=12346"),
        ("/offer?expires=1", "/offer?expires=2"),
        ("/rules#2025", "/rules#2026"),
        ("#/one", "#/two"),
        ("mailto:ada@lab.example", "mailto:bob@lab.example"),
        ("https://lab.example.org/a", "https://lab.example.net/a"),
        (f"/{'x' * 600}1", f"/{'x' * 600}2"),
    ],
    ids=lambda link: link[:40],
)
def test_another_target_differs(before, after):
    assert REFERENCES.target(before) != REFERENCES.target(after)


@pytest.mark.parametrize(
    ("link", "target"),
    [
        ("b.pdf?utm_source=x&page=2&fbclid=1#top", "/a/b.pdf?page=2#top"),
        ("http://LAB.example/b?_=1&cb=2&_ga=3&_wpnonce=4&t=1699999999", "/b"),
        ("/b.pdf?v=1699999999", "/b.pdf"),
        ("/b.pdf?v=9f8e7d6c&t=1699999999000&_=1&cb=2", "/b.pdf"),
        ("/b?z=1&si=abc&a=2", "/b?a=2&z=1"),
        ("/logo.3f9a8c7b.png", "/logo.png"),
        ("/photo-300x200@2x.jpg?w=300", "/photo.jpg"),
        ("/b.pdf?1699999999", "/b.pdf"),
        ("/map.png?ver=6.4.2", "/map.png"),
        (f"/b;jsessionid=1A?PHPSESSID=2&sid={'f' * 32}", "/b"),
        ("//cdn.example/b?X-Amz-Date=1&X-Amz-Signature=2&versionId=3", "https://cdn.example/b?versionId=3"),
        ("https://cdn.example/b?Expires=1&Signature=2&Key-Pair-Id=3", "https://cdn.example/b"),
        ("https://ada:hunter2@cdn.example/b", "https://cdn.example/b"),
        ("/cdn-cgi/l/email-protection#01604163", "mailto:a@b"),
        ("#tab-8f3a", ""),
        ("javascript:open(17)", ""),
    ],
)
def test_what_differs_between_visits_is_left_out(link, target):
    assert REFERENCES.target(link) == target


def test_references_come_in_page_order():
    root, _ = parse_page('<a href=/out><div><img alt=Map src=m.png><a name=x></a><area href=/in alt=Lab><img alt="">')
    assert list(REFERENCES.within(select(root, "div"))) == ["/out", "Map", "/a/m.png", "/in", "Lab"]


@pytest.mark.parametrize("picking", ['text = "main"', 'items = "li"'])
def test_a_new_link_or_description_is_an_edit(picking, project, site):
    project.settings(f'[[watch]]\nid = "news"\ntype = "page"\nurl = "{site.url("/news")}"\n{picking}\n')
    edits = []
    for link, alt in [
        ("/spring.pdf?v=1700000001", "Open"),
        ("/spring.pdf?v=1700000002&utm_source=home", "Open"),
        ("/summer.pdf", "Open"),
        ("/summer.pdf", "Closed"),
    ]:
        site.serve("/news", html(f'<main>{ROW.format(link)}<img src="sign.png" alt="{alt}"></main>').encode())
        project.run()
        edits.append(sum(change != "baseline" for _, change in project.seen()))
    assert edits == [0, 0, 1, 2]
    assert {change for _, change in project.seen()} == {"baseline", "edited"}


def test_a_dated_row_with_a_new_link_is_told_though_its_summary_leaves_the_link_out(bench, show):
    for link in ("/spring.pdf", "/summer.pdf"):
        show(html(ROW.format(link)), items="li", item_summary="time")
    told = bench.project.events("item-seen")[-1]
    assert (told["change"], told["link"]) == ("edited", bench.site.url("/summer.pdf"))


def test_an_undated_row_is_not_new_for_its_tracking_parameters(bench, show):
    for visit in (1, 2, 3):
        show(html(f'<li><a href="/post?utm_campaign={visit}&cb={visit}">Post</a>'), items="li")
    assert bench.seen == []


@pytest.mark.parametrize("row", [ROW, '<li><a href="{}">Manual</a>'], ids=["dated", "undated"])
def test_a_documents_next_edition_is_an_edit_of_its_row(row, bench, show):
    for edition in (101, 102):
        show(html(row.format(f"/manual.pdf?v={edition}")), items="li")
    assert [change for _, change in bench.seen] == ["edited"]


@pytest.mark.parametrize(
    "markup",
    [
        '<img src="/menu-{}.png">',
        '<img src="blank.gif" data-src="/{}.png">',
        '<img srcset="/{}.png 1x, /large.png 2x">',
        '<img alt="{}">',
        '<iframe src="/{}.pdf"></iframe>',
        '<object data="/{}.pdf"></object>',
        '<embed src="/{}.pdf">',
        '<video><source src="/{}.mp4"></video>',
    ],
)
def test_what_a_block_embeds_counts_though_it_has_no_text(markup, show):
    outcomes = [show(html(f"<main>{markup.format(name)}</main>"), text="main").outcome for name in ("spring", "summer")]
    assert outcomes == ["clean", "dirty"]


def test_a_row_that_is_only_an_image_is_known_by_its_description(bench, show):
    for state in ("open", "closed"):
        show(html(f'<li><img alt="{state}">'), items="li")
    assert bench.seen == [("closed", "new")]


def test_a_stamp_on_an_image_is_no_edit(bench, show):
    for visit in (1, 2):
        show(html(f'<p><img src="/avatar?v={visit}"><img src="/logo.3f9a8c7{visit}.png">'), text="p")
    assert bench.seen == []


def test_a_price_that_runs_into_a_restless_count_is_told(show):
    page = "<p>Our kettle, which many look at, has the <span>price {}</span><span>{}</span>"
    outcomes = [show(html(page.format(20, count)), text="p").outcome for count in range(101, 107)]
    assert (outcomes[-1], show(html(page.format(35, 107)), text="p").outcome) == ("clean", "dirty")


def test_a_link_outside_the_selection_is_no_edit(bench, show):
    for visit in (1, 2):
        show(html(f'<p>Text</p><a href="/advert/{visit}">Buy</a>'), text="p")
    assert bench.seen == []


def test_a_link_that_changes_on_every_check_does_not_hide_another(bench, show):
    page = '<p><a href="/random/{}">Surprise me</a> <a href="/{}.pdf">Timetable</a>'
    outcomes = [show(html(page.format(visit, "spring")), text="p").outcome for visit in range(101, 108)]
    assert outcomes[-2:] == ["clean", "clean"]
    assert show(html(page.format(108, "summer")), text="p").outcome == "dirty"


def test_a_pdfs_links_count(show):
    links = ["https://lab.example/spring", "https://lab.example/summer"]
    assert [show(pdf("Book here", link=link), "application/pdf").outcome for link in links] == ["clean", "dirty"]


def test_a_secret_in_a_link_is_not_recorded(bench, show):
    page = html(f'<p><a href="/{"x" * 490}{SECRET}">More</a><img alt="{SECRET}">')
    show(page, url=bench.site.url("/news?key=${SERVICE_TOKEN}"), text="p")
    assert SECRET[:6].encode() not in bench.project.everything_written()
