"""Mending sources from the web."""

import pytest
from lxml import html

from support.dashboard import MARKUP, texts
from support.moves import feed
from support.waiting import until


def moved_sources(project, hosts):
    def picky(request):
        is_browser = request.visit.headers["user-agent"].startswith("Mozilla")
        request.reply(200, feed("Picky")) if is_browser else request.reply(403)

    hosts.site.handle("/picky/feed", picky)
    line, redirect, serve = hosts.line, hosts.redirect, hosts.serve
    title = MARKUP.replace("&", "&amp;").replace("<", "&amp;lt;")
    project.watch(
        line("Moved", redirect("old/moved", serve("new/moved", feed("Moved")))),
        line("Edited", redirect("old/edited", serve("new/edited", feed("Edited")))),
        line("Odd", redirect("old/odd", serve("new/odd", feed(title)))),
        line("Burnt", redirect("old/burnt", serve("burner/burnt", feed("Burnt")), 302)),
        line("Picky", hosts.url("picky/feed")),
        line("Local", hosts.site.answer("/local", 301, location=hosts.site.serve("/local2", feed("Local")))),
        line("Home", hosts.site.url("/home/feed"), home=hosts.site.url("/inside")),
        line("Encoded", redirect("old/encoded", serve("new/encoded", feed("Encoded")) + "?a=%24%7BHOME%7D")),
        line("Ended", serve("ended/feed", status=410)),
        line("Over", serve("ended/over", status=410)),
    )


def test_the_form_accepts_findings_and_can_name_no_address(inline, hosts, web, later):
    moved_sources(inline, hosts)
    ada = web.sign_in("ada")
    search = ada.post("/sources/-/fix").headers["location"]
    until(lambda: "refresh" not in ada.get(search).headers)
    shown = ada.text(search)
    [form] = html.fromstring(shown).cssselect("form.findings")
    assert form.fields.keys() == [
        "csrf",
        "do-moved",
        "do-edited",
        "do-odd",
        "do-burnt",
        "do-ended",
        "do-over",
        "do-home",
    ]
    assert [name for name, value in form.form_values() if value == "mend"] == ["do-moved", "do-edited"]
    evidence = " ".join(texts(shown, ".evidence"))
    assert MARKUP in evidence
    assert "only the command line sets options; run: watchline sources fix picky" in evidence
    assert not {"/inside", "/new/encoded"} & {*hosts.site.paths()}

    whitelist = inline.files.whitelist
    whitelist.write_text(whitelist.read_text().replace("old/edited", "old/by-hand"))
    before = whitelist.read_text()
    forged = {"url": hosts.site.url("/inside"), "do-picky": "mend", "do-local": "remove", "do-odd": "remove"}
    done = ada.post(search, dict(form.form_values()) | forged | {"do-ended": "pause"}, 200).text
    assert texts(done, "main h2") == ["Not changed", "Mended", "Paused"]
    mended = f"{hosts.url('new/moved')}` · `public-hosts-only: true"
    assert whitelist.read_text() == before.replace(hosts.url("old/moved"), mended)
    assert [(one["source_id"], one["by"]) for one in inline.events("source-paused")] == [("ended", "ada")]
    until(lambda: inline.events("source-checked", source_id="moved", outcome="clean"))

    later(hours=3)
    assert "search again" in ada.post(search, {"do-over": "remove"}, 400).text


@pytest.mark.slow
def test_in_a_browser(inline, hosts, web, browser):
    moved_sources(inline, hosts)
    page = web.sign_in("ada").sign_in_page(browser.new_page())
    page.goto(f"{web.url}/sources")
    page.get_by_role("link", name="Mend sources").click()
    page.get_by_role("button", name="Search", exact=True).click()
    page.get_by_label(hosts.url("burner/burnt")).check()
    page.get_by_label(hosts.url("new/edited")).uncheck()
    page.get_by_role("button", name="Remove").click()
    page.get_by_role("radiogroup", name="Ended").get_by_label("Keep").check()
    page.get_by_role("button", name="Apply").click()
    assert "Mended 2 sources. Removed 1 source." in page.locator("main [role=status]").inner_text()
    page.get_by_role("link", name="Follow the check").click()
    page.get_by_text("Read 2 of 2 sources.").wait_for()
