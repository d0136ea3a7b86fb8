from support.dashboard import ThreadedDashboard, texts

POSTS = "".join(f'<article><h2><a href="/p/{n}">&lt;b&gt;Finding {n}</a></h2>March {n}, 2026</article>' for n in (2, 1))


def test_the_form_shows_a_pages_choices_and_adds_the_one_that_is_picked(inline, site):
    inline.settings(f'[fetch]\nmin-delay-ms = 0\nallow-private = ["{site.host}"]')
    url = site.serve(
        "/news", f"<html><title>Lab</title><body><main>{POSTS}</main></body></html>".encode(), content_type="text/html"
    )
    with ThreadedDashboard(inline) as dashboard:
        ada = dashboard.sign_in("ada")
        listed = ada.post("/sources/-/preview", {"url": url}, expect=200).text
        assert texts(listed, ".latest span") == ["<b>Finding 2", "<b>Finding 1"]
        assert texts(listed, ".choices .meta") == ['items = "article"', 'text = "main"']
        whole = ada.post("/sources/-/preview", {"url": url, "pick": "2"}, expect=200).text
        assert texts(whole, "blockquote")[0].startswith("<b>Finding 2 March 2, 2026")
        cut_off = {"url": site.serve("/sitemap.xml", b"<urlset><url>")}
        assert "cut off" in ada.post("/sources/-/preview", cut_off, expect=400).text
        stale = {"url": url, "pick": "2", "shown": 'items = "li"'}
        assert "changed since its preview" in ada.post("/sources/-/add", stale, expect=400).text
        check = ada.post("/sources/-/add", {"url": url, "pick": "2", "shown": 'text = "main"'}).headers["location"]
        assert "checks" in check
        assert "You watch this already" in ada.post("/sources/-/preview", {"url": url}, expect=200).text
    assert 'text = "main"\npublic_hosts_only = true' in inline.files.settings.read_text(encoding="utf-8")
