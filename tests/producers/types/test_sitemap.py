"""The `sitemap` watch. What every type must do is in `test_contract.py`."""

import pytest

from support.services.documents import SitemapIndex, index, urlset
from support.services.service import SECRET
from watchline.app.config.watches.tables import watch_source
from watchline.events.checks import Request
from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.producers.http.api import Api
from watchline.producers.parsing.decoding import decode
from watchline.producers.types.sitemap.entries import Pages, title_of
from watchline.producers.types.sitemap.fields import SitemapFields
from watchline.producers.types.sitemap.reader import Listed, read_sitemap
from watchline.producers.types.sitemap.stamps import find_stamps
from watchline.system.secrets import NO_SECRETS

SITE = "https://site.example"


def read(body):
    return list(read_sitemap(decode(body if isinstance(body, bytes) else body.encode(), None)))


def news(name, title, at="2026-08-05T08:00:00Z"):
    story = f"<n:publication><n:name>Daily</n:name></n:publication><n:title>{title}</n:title>"
    return f"<url><loc>{SITE}/{name}</loc><n:news>{story}<n:publication_date>{at}</n:publication_date></n:news></url>"


@pytest.fixture
def check(bench):
    """Serves this as the watch's sitemap, checks it, and returns the result and what that check surfaced."""
    service = SitemapIndex(bench)

    def check(body, **keys):
        bench.watch(service, url=bench.site.serve("/map.xml", body), **keys)
        bench.wait(3600)
        bench.site.visits.clear()
        before, result = len(bench.seen), bench.check()
        return result, sorted((name.removeprefix(SITE), change) for name, change in bench.seen[before:])

    return check


def test_a_sitemap_is_read_as_sites_write_it():
    page, sound = Listed(f"{SITE}/é?a=1&b=2"), urlset(f"{SITE}/é?a=1&amp;b=2").decode()
    forms = [
        sound.encode("utf-8-sig"),
        sound.replace("UTF-8", "UTF-16").encode("utf-16"),
        sound.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        f"\r\nWarning: no cache\n<!-- <sitemapindex> -->{sound}\n<script>count()</script>",
        sound.replace("&amp;", "&"),
        sound.replace("&amp;", "\x0b&#8;&#x1B;&#38;"),
        f"<URLSET><URL><LOC>\n <![CDATA[{page.loc}]]> </LOC></URL></URLSET>",
        f"<s:urlset><s:url><image:image><image:loc>/a.png</image:loc></image:image><s:loc>{page.loc}</s:loc></s:url></s:urlset>",
        f"\ufeff\r\n{page.loc} \r\n\r\n",
    ]
    for form in forms:
        assert read(form) == [page], form
    assert read(urlset()) == read("<urlset/>") == []
    assert read(f"<urlset>{news('a', 'Hi')}</urlset>") == [Listed(f"{SITE}/a", "", "Hi", "2026-08-05T08:00:00Z")]
    assert read('<!DOCTYPE x [<!ENTITY e "boom">]><urlset><url><loc>/&e;</loc></url></urlset>') == [Listed("/&e;")]


def test_what_is_not_a_whole_sitemap_fails_by_name():
    whole = urlset(f"{SITE}/a", f"{SITE}/b")
    for size in range(len(whole)):
        with pytest.raises(SourceError):
            read(whole[:size])
    cases = {
        "cut off": whole[:-9],
        "an HTML page": b"<html><body><urlset/></body></html>",
        "not a sitemap": b"<rss><channel/></rss>",
        "line 2 is not an address": f"{SITE}/a\nFatal error",
        "XML is broken": whole + whole,
        "has a <loc>": "<urlset><url><link>/a</link></url></urlset>",
        "nested too deeply": "<urlset>" + "<a>" * 100,
    }
    for words, body in cases.items():
        with pytest.raises(SourceError, match=words):
            read(body)


def test_a_title_is_made_from_the_address():
    titles = {
        "/blog/new-api.html": "New api",
        "/docs/getting_started/index.html": "Getting started",
        "/releases/2026-08-05/": "Releases / 2026-08-05",
        "/2026/08/über-uns": "Über uns",
        "/item.php?id=7": "Item ?id=7",
    }
    assert {path: title_of(path) for path in titles} == titles


def test_include_and_exclude_pick_pages_before_they_count_towards_the_limit():
    def picked(**keys):
        pages = Pages(SitemapFields(url=SITE, **keys), Limits(entries=2), NO_SECRETS)
        pages.add(map(Listed, ["/", "/blog/a", "/blog/tag/b", "/caf%C3%A9", "http://www.site.example/blog/a/"]), SITE)
        return [entry.summary for entry in pages.entries(SITE, None)[0]]

    for prefix in ("/blog/", "blog", "/blog/*", "http://WWW.site.example/blog"):
        assert picked(include=prefix) == ["/blog/a", "/blog/tag/b"]
    assert picked(include=["/blog", "/café"], exclude="/blog/tag") == ["/blog/a", "/café"]
    with pytest.raises(SourceError, match=r"over 2 pages; .* include .* raise limits\.entries"):
        picked()
    with pytest.raises(SourceError, match="leave none of its pages, such as /;"):
        picked(include="/blgo")
    with pytest.raises(ValueError, match="no wildcard"):
        picked(include="/*/blog")


def test_a_stamp_is_a_time_on_many_pages_or_a_day_on_most():
    own = [f"2025-01-01T{hour:02}:{minute:02}:00Z" for hour in range(1, 11) for minute in range(10)]
    build, day = [f"2026-08-05T09:00:{second:02}Z" for second in range(0, 60, 3)], ["2026-08-05T00:00:00Z"]
    cases = [(own + build, 20), (own + build[1:], 0), (own + day * 50, 0), (own[:4] + build[:5], 5)]
    cases += [(day * 4, 0), (day * 5, 5), (own[:4] + day * 19, 0), (own[:4] + day * 20, 20)]
    for dates, stamped in cases:
        assert sum(stamp.pages for stamp in find_stamps(((SITE, date) for date in dates), "").fresh) == stamped


def test_a_deploy_is_one_item_and_hides_no_page_with_a_date_of_its_own(bench, check):
    def site(built, own=(), post="2026-01-01"):
        dates = {f"{SITE}/{n}": f"2026-07-{n + 1:02}" if n in own else built for n in range(25)}
        return urlset(*dates.items(), (f"{SITE}/post", post))

    assert check(site("", own=range(25)))[1] == []
    assert check(site("2026-08-01T10:00:00Z"))[1] == [("lastmod", "new")]
    assert bench.project.call("damped", "--json").json["total"] == 25
    lines = len(bench.project.event_lines())
    assert check(site("2026-08-02T10:00:00Z", post="2025-01-01"))[1] == [("/post", "edited"), ("lastmod", "edited")]
    assert len(bench.project.event_lines()) - lines == 3
    notice = bench.project.events("item-seen", item_id="lastmod")[-1]
    assert notice["title"] == "25 pages got a new date at once"
    assert "2026-08-02T10:00:00Z" in notice["summary"]
    assert "/24" in notice["summary"]
    # The two pages that keep the stamp are too few to be one, and have not changed.
    _, seen = check(site("2026-08-02T12:00:00+02:00", own=range(23), post="2025-01-01"))
    assert seen == sorted((f"/{n}", "edited") for n in range(23))


def test_a_page_that_takes_another_s_place_under_a_stamp_is_told(check):
    first, second, own = "2026-08-01T10:00:00Z", "2026-08-02T10:00:00Z", "2026-01-01"
    dates = (
        dict.fromkeys(range(100, 220), second)
        | dict.fromkeys(range(300, 320), first)
        | dict.fromkeys((400, 401, 402), own)
    )

    def after(changes):
        dates.update(changes)
        _, seen = check(urlset(*((f"{SITE}/{n}", date) for n, date in dates.items() if date)))
        return [(name.partition("#")[0], change) for name, change in seen]

    assert after({}) == []
    assert after({219: None, 400: second}) == [("/400", "edited")]
    assert after({218: None, 217: None, 300: second}) == [("lastmod", "new")]
    # Both notices count as many pages, and name the same first 100.
    for come, gone in ((401, 216), (402, 215)):
        assert after({come: second}) == [("lastmod", "new")]
        assert after({gone: None}) == []


def test_a_cursor_with_no_digests_gives_no_notice():
    stamps = find_stamps([("/a", "2026-08-01T10:00:00Z")], "2026-08-01T10:00:00Z/2026-08-01T10:00:00Z/20")
    assert (len(stamps.all), stamps.fresh, stamps.mixed) == (1, [], [])


def test_each_part_of_a_site_that_is_stamped_is_told_and_an_emptied_sitemap_fails(check):
    built = {part: f"2026-07-0{number}T10:00:00Z" for number, part in enumerate("abcd", 1)}
    for day, part in enumerate("aabcd", 1):
        built[part] = f"2026-08-0{day}T10:00:00Z"
        _, seen = check(urlset(*((f"{SITE}/{one}/{n}", at) for one, at in built.items() for n in range(20))))
        assert len(seen) == (day > 1)
    assert "used to list pages, and now lists none" in check(urlset())[0].reason


def test_dates_that_are_the_time_of_the_request_or_are_ignored_go_quiet(bench, check):
    def site(hour, pages):
        return urlset(*((f"{SITE}/{n}", f"2026-08-01T{hour:02}:00:00Z") for n in range(pages)))

    assert [len(check(site(hour, 5))[1]) for hour in range(1, 7)] == [0, 1, 1, 1, 0, 0]
    check(site(7, 1))
    assert check(site(8, 1), ignore="/lastmod: .*/")[1] == []
    assert bench.project.events("items-damped")[-1]["items"][0]["reason"] == "ignored"


def test_only_a_news_sitemap_can_have_a_gap_and_a_respelt_page_is_known(bench, check):
    check(urlset(f"{SITE}/a"))
    assert len(check(urlset(*(f"{SITE}/{n}" for n in range(6))))[1]) == 6
    assert check(urlset(*(f"http://www.site.example/{n}/" for n in range(6))))[1] == []
    both = urlset(f"{SITE}/a", f"{SITE}/story").replace(b"</urlset>", f"{news('story', 'Big news')}</urlset>".encode())
    assert check(both)[1] == [("/story", "new")]
    assert bench.project.events("item-seen")[-1]["title"] == "Big news"
    assert check(urlset(f"{SITE}/a", f"{SITE}/story"))[1] == []
    assert bench.project.events("coverage-gap") == []
    check(f"<urlset>{news('later', 'Later', '2026-08-05T14:30:00Z')}</urlset>".encode())
    assert len(bench.project.events("coverage-gap")) == 1
    assert check(urlset())[0].outcome == "clean"


def test_an_index_leads_only_to_allowed_hosts_once_each_and_no_secret_goes_with_it(bench, check, new_site, monkeypatch):
    site, other = bench.site, new_site()
    monkeypatch.setenv("UNRELATED", "not-for-this-site")
    foreign = other.serve("/cdn.xml", urlset(f"{SITE}/cdn"))
    site.serve("/pages.txt", site.url("/page").encode())
    inner = site.serve("/inner.xml", index(site.url("/map.xml"), "/inner.xml", "pages.txt?x=${UNRELATED}"))
    body = index(inner, foreign, inner)

    refused, _ = check(body)
    assert (refused.outcome, other.visits) == ("misconfig", [])
    assert f"lists {foreign} which is on another host" in refused.reason
    assert check(body, exclude=foreign)[0].outcome == "clean"
    assert site.paths() == ["/map.xml", "/inner.xml", "/pages.txt"]
    assert (site.visits[-1].query, site.visits[-1].headers["authorization"]) == (
        {"x": "${UNRELATED}"},
        f"Bearer {SECRET}",
    )
    assert check(body, redirect_host=other.host)[1] == [("/cdn", "new")]
    assert "authorization" not in other.visits[0].headers
    assert "leads to no sitemap of pages" in check(index(site.url("/map.xml")))[0].reason


def test_public_hosts_only_holds_for_an_indexs_sitemaps_and_for_json(bench, new_site):
    site, other = bench.site, new_site()
    watches = {"sitemap": site.serve("/map.xml", index(other.url("/a.xml"))), "json": other.url("/api")}
    tables = "".join(
        f'[[watch]]\nid = "{name}"\ntype = "{name}"\nurl = "{url}"\n'
        f'redirect_host = "{other.host}"\npublic_hosts_only = true\n'
        for name, url in watches.items()
    )
    bench.project.settings(f'{tables}[fetch]\nmin-delay-ms = 0\nallow-private = "{site.host}"\n')
    assert bench.project.run(expect=1).err.count("fetch.allow-private") == 2
    assert (site.paths(), other.visits) == (["/map.xml"], [])


def test_an_https_index_keeps_its_sitemaps_on_https_and_on_its_own_port(tmp_path):
    source = watch_source({"id": "a", "type": "sitemap", "url": SITE}, tmp_path, ["general"])
    document = Api(Request(source=source), None, None, NO_SECRETS).document(SITE)
    assert document.linked("http://me:pw@www.site.example/a.xml#top").url == "https://www.site.example/a.xml"
    for address in (f"{SITE}:8443/a", f"{SITE}@other.example/", "https://sub.site.example/", "file:///a", "http://["):
        assert document.linked(address) is None, address


def test_an_index_is_read_within_its_limits_and_a_dropped_sitemap_is_noticed(bench, check):
    site = bench.site
    first, second = (site.serve(f"/{name}.xml", urlset(f"{SITE}/{name}")) for name in "ab")
    check(index(first, second))
    assert check(index(first, second))[0].status == "unchanged"
    assert ["if-none-match" in visit.headers for visit in site.visits] == [False, True, True]
    check(index(first))
    assert bench.project.events("source-checked")[-1]["left"] == [f"{SITE}/b"]
    assert f"its sitemap {site.url('/gone')}: HTTP 404" in check(index(first, site.url("/gone")))[0].reason
    assert "over 100 sitemaps" in check(index(*(f"{first}?page={n}" for n in range(101))))[0].reason
    assert site.paths() == ["/map.xml"]


def test_watch_add_follows_a_sitemap_and_names_the_limit_on_its_total_size(project, site):
    def publish(*pages):
        site.serve("/posts.xml", urlset(*pages) + b" " * 600)

    publish((f"{SITE}/blog/old", "2026-01-01"), f"{SITE}/shop")
    url = site.serve("/sitemap.xml", index(site.url("/posts.xml")))
    project.call("watch", "add", "sitemap", f"url={url}", "include=/blog/", "include=/jobs/", "exclude=/post")
    assert project.surfaced() == []
    publish((f"{SITE}/blog/old", "2026-02-01"), f"{SITE}/blog/new-api", f"{SITE}/shop/hat")
    assert sorted(project.surfaced()) == [f"{SITE}/blog/new-api", f"{SITE}/blog/old"]
    assert "New api" in project.report
    project.settings(project.files.settings.read_text() + "\n[limits]\nbody-mb = 0.001\n")
    publish(*(f"{SITE}/blog/{n}" for n in range(5)))
    project.run(expect=1)
    assert "sitemaps together are over the limit of 0.001 MB" in project.report
