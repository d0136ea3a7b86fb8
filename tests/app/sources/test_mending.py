"""`sources fix`."""

import io
import ssl
import sys
from threading import Barrier

import pytest
import trustme

from support.moves import SETTINGS, feed, page, story
from watchline import cli
from watchline.system.tls import tls_context

ITUNES = '<itunes:new-feed-url xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd">{}</itunes:new-feed-url>'


def found(project, *arguments, expect=0):
    return {
        one["id"]: one for one in project.call("sources", "fix", "--json", *arguments, expect=expect).json["findings"]
    }


def verdicts(findings):
    return {
        name: one["finding"] + "?" * (one["finding"] != "no-mend" and not one["sure"]) for name, one in findings.items()
    }


def said(finding):
    return "; ".join(finding["evidence"])


def an_import(hosts):
    """The address and the homepage of each source, by its title."""
    serve, redirect, url = hosts.serve, hosts.redirect, hosts.url

    def picky(request):
        is_browser = request.visit.headers["user-agent"].startswith("Mozilla")
        request.reply(200, feed("Picky")) if is_browser else request.reply(403)

    def home(name, *feeds):
        return serve(f"{name}/", page(name, *feeds))

    hosts.site.handle("/picky/feed", picky)
    old_show = [story("pilot", 9), story("trailer", 10)]
    show = serve("new/show", feed("The Show, season 2", story("return"), *old_show))
    burnt = serve("burner/mixed", feed("Mixed"))
    return {
        "Fine": (serve("fine/feed", feed("Fine", more=ITUNES.format(url("fine/feed")))), ""),
        "Quiet": (
            serve("quiet/feed", feed("Quiet", story("q", 400))),
            home("quiet", url("quiet/feed"), url("fine/feed")),
        ),
        "Chain": (redirect("old/chain", redirect("mid/chain", serve("new/chain", feed("Chain")), 308)), ""),
        "Burnt": (redirect("old/burnt", serve("burner/burnt", feed("Burnt")), 302), ""),
        "Mixed": (redirect("old/mixed", redirect("new/mixed", burnt, 307)), ""),
        "Lost": (url("lost/feed"), home("lost", url("lost/comments/feed"), serve("lost/atom", feed("Lost Blog")))),
        "Paged": (serve("paged/feed", page("Paged", serve("paged/rss", feed("Paged")))), ""),
        "Unnamed": (url("dead-feeds/unnamed"), home("unnamed", serve("unnamed/rss", feed("Unnamed")))),
        "Show": (serve("old/show", feed("Show", *old_show, more=ITUNES.format(show))), ""),
        "Stale": (serve("stale/old", feed("Stale", story("s", 400))), home("stale", serve("stale/new", feed("Stale")))),
        "Picky": (url("picky/feed"), ""),
        "Short": (redirect("old/short", serve("new/short", feed("Short: notes on brevity"))), ""),
        "Mine": (redirect("own/mine", serve("own/moved", feed("Their name"))), ""),
        "Renamed": (redirect("old/renamed", serve("new/renamed", feed("Casino bonuses"))), ""),
        "Twin": (redirect("old/twin", serve("new/twin", feed("Twin"))), ""),
        "Twin feed": (redirect("older/twin", url("new/twin")), ""),
        "Fine blog": (redirect("old/fine", url("fine/feed")), ""),
        "Ended": (serve("ended/feed", status=410), ""),
        "Missing": (url("missing/feed"), home("missing")),
        "Lapsed": (url("dead/feed"), url("dead/")),
        "Parked": (redirect("old/parked", serve("parking/lot", page("This domain is for sale"))), ""),
        "Broken": (url("broken/feed"), home("broken", url("broken/feed"))),
        "Walled": (
            redirect("old/walled", serve("sso/start", page("Sign in", body='<input type="password">')), 302),
            "",
        ),
        "Down": (serve("down/feed", status=503), home("down", serve("down/atom", feed("Down")))),
        "Barred": (serve("barred/feed", status=403), ""),
        "Loop": (redirect("old/loop", redirect("new/loop", url("old/loop"))), ""),
    }


@pytest.mark.slow
def test_straight_after_an_import_each_kind_is_told_apart_and_only_what_is_accepted_changes(inline, hosts):
    outlines = (
        f'<outline text="{title}" xmlUrl="{url}" htmlUrl="{home or hosts.url("nowhere/")}"/>'
        for title, (url, home) in an_import(hosts).items()
    )
    inline.call("sources", "import", inline.write("feeds.opml", f"<opml><body>{''.join(outlines)}</body></opml>"))
    before, url = inline.files.whitelist.read_text(), hosts.url

    findings = found(inline)
    sure = ["chain", "burnt", "mixed", "lost", "paged", "unnamed", "show", "stale", "picky", "short", "mine", "twin"]
    assert verdicts(findings) == {
        **dict.fromkeys(sure, "mendable"),
        "renamed": "mendable?",
        **dict.fromkeys(["twin-feed", "fine-blog"], "duplicate"),
        **dict.fromkeys(["ended", "missing", "lapsed"], "gone"),
        **dict.fromkeys(["parked", "broken"], "gone?"),
        **dict.fromkeys(["walled", "down", "barred", "loop"], "no-mend"),
    }
    assert {name: findings[name]["change"] for name in sure} == {
        "chain": {"url": url("new/chain")},
        "burnt": {"redirect-host": hosts.host("burner")},
        "mixed": {"url": url("new/mixed"), "redirect-host": hosts.host("burner")},
        "lost": {"url": url("lost/atom")},
        "paged": {"url": url("paged/rss")},
        "unnamed": {"url": url("unnamed/rss")},
        "show": {"url": url("new/show")},
        "stale": {"url": url("stale/new")},
        "picky": {"user-agent": "Mozilla/5.0 (compatible; Watchline)"},
        "short": {"url": url("new/short")},
        "mine": {"url": url("own/moved")},
        "twin": {"url": url("new/twin")},
    }
    for name, words in {
        "show": "it lists 2 of the 2 entries of the old feed",
        "renamed": 'another title, "Casino bonuses"',
        "fine-blog": "fine has that feed too",
        "parked": "This domain is for sale",
        "broken": "its site still advertises this address",
        "walled": "sign-in page",
        "down": "HTTP 503 Service Unavailable; this may pass",
        "loop": "redirects more than 10 times",
    }.items():
        assert words in said(findings[name])
    assert len(hosts.visits("down")) == 1

    tried = inline.call("sources", "fix", "chain", "ended", "--yes", "--remove", "--dry-run").out
    assert tried.endswith("Would mend chain.\nWould remove ended.\nNothing was changed.\n")
    assert "sure mends, add --yes" in inline.call("sources", "fix", "chain").err
    assert "add --yes" in inline.call("sources", "fix", "--remove", expect=2).err
    assert inline.files.whitelist.read_text() == before
    assert not inline.lines()

    assert [name for name, one in found(inline, "--yes").items() if one["applied"]] == sure
    after = inline.files.whitelist.read_text()
    assert sum(old != new for old, new in zip(before.splitlines(), after.splitlines(), strict=True)) == len(sure)
    inline.run(*(f"--source={name}" for name in sure))
    assert {one["source_id"]: one["outcome"] for one in inline.events("source-checked")} == dict.fromkeys(sure, "clean")

    inline.call("sources", "pause", "twin")
    assert verdicts(found(inline, "twin-feed")) == {"twin-feed": "duplicate?"}
    inline.call("sources", "resume", "twin")
    removed = [name for name, one in found(inline, "--yes", "--remove").items() if one["applied"]]
    assert removed == ["twin-feed", "fine-blog", "ended", "missing", "lapsed"]
    assert "Paused parked." in inline.call("sources", "fix", "parked", "--yes", "--pause", "--unsure").out
    hosts.site.visits.clear()
    assert found(inline).keys() == {"renamed", "broken", "walled", "down", "barred", "loop"}
    assert "/old/parked" not in hosts.site.paths()


@pytest.mark.slow
def test_history_outlasts_a_move_that_changes_every_id_link_and_date(inline, hosts, later):
    def posts(host, undated=False, days=0, words="About {name}, at https://{host}/{name}."):
        return [
            story(name, age + days, host, description=words.format(name=name, host=host))
            | ({"pubDate": None} if undated else {})
            for name, age in (("c", 3), ("b", 4), ("a", 5))
        ]

    plain = "About {name}."
    moves = {
        "Linked": (posts("old.example"), posts("new.example")),
        "Undated": (posts("old.example", True, words=plain), posts("new.example", True, words=plain)),
        "Rezoned": (posts("old.example", words=plain), posts("new.example/2026", days=0.3, words=plain)),
        "Reworded": (posts("old.example"), posts("new.example", words="{name}: read it on our new site")),
        "Edited": (posts("old.example", words=plain), posts("new.example", words=plain)),
        "Updated": (posts("old.example", words="{name}…"), posts("new.example", words="{name}… Fixed in {name}2.")),
        "Whole": (posts("old.example", words="On {name} and mo…"), posts("new.example", words="On {name} and more")),
        "Download": (posts("old.example"), posts("new.example")),
        "Repeated": (posts("old.example", words=plain), posts("new.example", words=plain)),
        "Untitled": (posts("old.example"), posts("new.example")),
        "Summed": (posts("old.example", words=plain), posts("new.example", words="About {name}. Fixed in {name}2.")),
    }
    for one in (*moves["Summed"][0], *moves["Summed"][1]):
        one["content:encoded"] = "The article."
    for one in (*moves["Untitled"][0], *moves["Untitled"][1]):
        one["title"] = None
    moves["Edited"][1][0]["description"] = "A correction."
    moves["Download"][1][0]["description"] = "About c, at https://new.example/c-2."
    moves["Repeated"][0].append(story("closed", 300, "old.example/last-year"))
    moves["Repeated"][1].insert(0, story("closed", -1, "new.example/this-year"))
    lines = [hosts.line(title, hosts.serve(f"old/{title}", feed(title, *old))) for title, (old, _) in moves.items()]
    # A source that is removed later has had one of the new addresses.
    inline.watch(*lines, hosts.line("Former", hosts.serve("new/Linked", feed("Former"))))
    inline.run()
    inline.watch(*lines)
    starred = next(one for one in inline.call("inbox", "--all", "--json").json["items"] if one["source_id"] == "linked")
    inline.call("mark", "star", starred["id"])
    archive = story("ancient", 900, "new.example")
    later(days=2)
    for title, (_, new) in moves.items():
        outage = story("outage", 1, "new.example")
        hosts.redirect(f"old/{title}", hosts.serve(f"new/{title}", feed("Rebranded", outage, *new, archive)))
    inline.run(expect=None)

    findings = found(inline, "--yes")
    assert all("it lists 3 of the " in said(one) and one["applied"] for one in findings.values())
    assert "text or links in 3 items" in said(findings["reworded"])
    surfaced = {(one["source_id"], one["title"], one["change"]) for one in inline.run("--json").json["items"]}
    outages = {(title.lower(), "Post outage", "new") for title in moves}
    # With no dates on record, nothing shows that the archive's entry is older than the items.
    assert surfaced - outages == {
        ("undated", "Post ancient", "new"),
        ("repeated", "Post closed", "new"),
        *((name, "Post c", "edited") for name in ("edited", "download")),
        *((source, f"Post {name}", "edited") for source in ("updated", "summed") for name in "abc"),
    }
    assert outages < surfaced
    [kept] = inline.call("inbox", "is:starred", "--all", "--json").json["items"]
    assert (kept["id"], kept["source_id"]) == (starred["id"], "linked")
    assert not inline.events("coverage-gap")
    assert (inline.surfaced(), found(inline)) == ([], {})
    inline.call("log", "verify")


def test_a_passing_failure_is_not_death_and_another_publication_is_not_a_move(inline, hosts, later):
    names = ["Fine", "Blip", "Down", "Sold", "Counted", "Merged"]
    inline.watch(
        *(hosts.line(name, hosts.serve(f"{name.lower()}/feed", feed(name, story("a", guid="1")))) for name in names)
    )
    inline.run()
    hosts.serve("fine/feed", feed("Fine"))
    hosts.redirect("merged/feed", hosts.url("fine/feed"))
    hosts.serve("blip/feed", status=404)
    hosts.serve("down/feed", status=503)
    hosts.redirect("sold/feed", hosts.serve("casino/feed", feed("Casino", story("bonus"))))
    hosts.redirect("counted/feed", hosts.serve("casino/ids", feed("Casino", story("bonus", guid="1"))))
    findings = found(inline, "--yes", "--unsure", "--remove")
    assert verdicts(findings) == dict.fromkeys(["blip", "down", "sold", "counted"], "no-mend") | {
        "merged": "duplicate?"
    }
    assert said(findings["counted"]).endswith(
        '0 of the 1 recorded item; its latest entry is "Post bonus"; it looks like another publication'
    )

    for _ in range(3):
        later(days=11)
        inline.run("--source=down", expect=None)
    assert verdicts(found(inline, "blip", "down")) == {"blip": "gone", "down": "gone?"}

    inline.watch(hosts.line("Fine", hosts.url("fine/feed")), hosts.line("Lapsed", hosts.url("dead/feed")))
    assert verdicts(found(inline, "lapsed")) == {"lapsed": "gone"}
    hosts.is_offline = True
    findings = found(inline, "--yes", "--unsure", "--remove")
    assert verdicts(findings) == {"fine": "no-mend", "lapsed": "no-mend"}
    assert "may be offline" in said(findings["lapsed"])


def test_no_secret_leaves_its_host_and_no_private_or_rejected_address_is_requested(inline, hosts, monkeypatch):
    monkeypatch.setenv("TOKEN", secret := "s3cr3t-0f-the-feed")
    inside, redirect = hosts.site.serve("/inside", feed("Inside")), hosts.redirect
    echoed = story("a", link=f"https://new.example/a?k={secret}")
    login = ("auth-header: Authorization: Bearer ${TOKEN}", "allow-http: true")
    inline.watch(
        hosts.line("Header", redirect("old/header", hosts.serve("new/header", feed("Header", echoed))), *login),
        hosts.line("Echo", redirect("old/echo", hosts.url(f"thief/echo?k={secret}")) + "?token=${TOKEN}", login[1]),
        hosts.line(
            "Expired", hosts.url("old/expired"), *login, home=hosts.serve("new/", page("", hosts.url("new/header")))
        ),
        hosts.line("Unset", hosts.url("unset/${NOT_SET}")),
        hosts.line("Variable", redirect("old/variable", hosts.url("thief/?k=${TOKEN}"))),
        hosts.line("Inward", redirect("old/inward", inside)),
        hosts.line("Home", hosts.url("old/home"), home=inside),
        hosts.line("Offer", hosts.url("old/offer"), home=hosts.serve("offer/", page("", inside, "file:///feed.xml"))),
        hosts.line("Outward", hosts.site.answer("/outward", 301, location=redirect("mid/outward", inside))),
        hosts.line("Spam", redirect("old/spam", hosts.serve("spam/feed", feed("Spam")))),
        hosts.line("Loud", redirect("old/loud", hosts.serve("new/loud", feed("Loud \u009b2J\u202e`url: x`")))),
        "\n## Rejected kinds\n\n- spam.example",
    )
    moved = hosts.site.pages["/old/header"]
    hosts.serve("old/header", feed("Header", story("a")))
    inline.run("--source=header")
    hosts.site.handle("/old/header", moved)
    printed = inline.call("sources", "fix")
    findings = found(inline, "--yes")
    assert {name: one["change"] for name, one in findings.items() if one["change"]} == {
        "header": {"redirect-host": hosts.host("new")},
        "loud": {"url": hosts.url("new/loud")},
    }
    assert "not on the public internet" in said(findings["inward"])
    assert "is a rejected source" in said(findings["spam"])
    assert "NOT_SET" in said(findings["unset"])
    assert findings["expired"]["finding"] == "no-mend"
    assert "/inside" not in hosts.site.paths()
    assert not hosts.visits("thief") + hosts.visits("spam") + hosts.visits("unset")
    assert {visit.headers["host"] for visit in hosts.site.visits if secret in repr(visit)} == {hosts.host("old")}
    assert inline.events("items-rekeyed")
    assert secret not in f"{printed} {findings} {inline.lines()}"
    assert not {"\u009b", "\u202e"} & {*printed.out}


def test_https_is_followed_or_tried_and_a_page_watch_moves_with_its_items(
    inline, hosts, new_site, tmp_path, monkeypatch, cleanup
):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    tls_context.cache_clear()
    cleanup.callback(tls_context.cache_clear)
    secure = new_site(tls=context)
    upgraded, only = secure.serve("/feed", feed("Upgraded")), secure.serve("/only", feed("Only"))
    inline.watch(
        hosts.line("Upgraded", hosts.site.answer("/feed", 301, location=upgraded)),
        hosts.line("Only", only.replace("https", "http")),
    )

    def news(*names):
        return page("News", body="".join(f'<article><a href="{name}">On {name}</a></article>' for name in names))

    def watch(name):
        url = hosts.serve(f"old/{name}", news("b", "a"))
        return f'[[watch]]\nid = "{name}"\ntype = "page"\nurl = "{url}" # Why.\nitems = "article"\n'

    def sitemap(host, *names):
        urls = "".join(f"<url><loc>http://{hosts.host(host)}/{name}</loc></url>" for name in names)
        return hosts.serve(f"{host}/map", f"<urlset>{urls}</urlset>".encode())

    mapped = f'[[watch]]\nid = "map"\ntype = "sitemap"\nurl = "{sitemap("old", "", "a", "b")}"\n'
    inline.settings(settings := watch("lab") + watch("shop") + watch("sold") + mapped + SETTINGS)
    inline.run(expect=None)
    hosts.redirect("old/lab", hosts.serve("new/lab", news("c", "b", "a")))
    hosts.redirect("old/map", sitemap("new", "", "a", "b", "c"))
    hosts.redirect("old/shop", hosts.serve("cdn/shop", news("b", "a")), 302)
    hosts.redirect("old/sold", hosts.serve("casino/", news("bonus")))
    findings = found(inline, "--yes")
    assert {name: one["change"].get("url") for name, one in findings.items()} == {
        "upgraded": upgraded,
        "lab": hosts.url("new/lab"),
        "only": only,
        "map": hosts.url("new/map"),
        "shop": None,
        "sold": None,
    }
    assert f"add {hosts.host('cdn')} to the watch's redirect_host" in said(findings["shop"])
    for name in ("lab", "map"):
        settings = settings.replace(hosts.url(f"old/{name}"), hosts.url(f"new/{name}"))
    assert inline.files.settings.read_text() == settings
    assert {*inline.surfaced("--source=lab", "--source=map")} == {hosts.url("new/c"), f"https://{hosts.host('new')}/c"}


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_terminal_is_asked_for_each_and_one_refusal_stops_no_other(inline, hosts, monkeypatch):
    together = Barrier(4, timeout=30)  # It lets nothing through unless the hosts are asked in parallel.

    def moved(name):
        target = hosts.serve(f"new/{name}", feed(name))
        hosts.site.handle(f"/{name}/feed", lambda request: (together.wait(), request.reply(301, location=target)))
        return hosts.line(name, hosts.url(f"{name}/feed"))

    ended = [hosts.line(name, hosts.serve(f"ended/{name}", status=410)) for name in ("routed", "spare", "kept", "last")]
    inline.watch(*map(moved, ["one", "two", "three", "four"]), *ended)
    inline.settings(f'[[view]]\nname = "mine"\nquery = "source:routed"\n{SETTINGS}')
    monkeypatch.setattr(sys, "stdin", Terminal("y\n\nwhat\nYES\nn\nr\nremove\nk\nq\n"))
    monkeypatch.setattr(sys, "stdout", out := Terminal())
    monkeypatch.setattr(sys, "stderr", err := io.StringIO())
    assert cli.invoke(["-C", str(inline.root), "sources", "fix"]) == 1
    assert out.getvalue().endswith("Mended one, three.\nRemoved spare.\n")
    assert 'routed: the view "mine" names routed' in err.getvalue()
    listed = {one["id"]: one["url"] for one in inline.call("sources", "list", "--json").json}
    assert (listed["one"], listed["two"]) == (hosts.url("new/one"), hosts.url("two/feed"))
    assert listed.keys() == {"one", "two", "three", "four", "routed", "kept", "last"}
