"""What a person reads, stars or snoozes is shown to nobody else."""

import pytest
from lxml import html

from support.dashboard import ThreadedDashboard, texts
from support.project import source
from support.routes import route
from support.site import post


@pytest.mark.slow
def test_no_page_names_another_persons_own_marks_even_if_a_route_takes_them(inline, site):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    [item] = (one["id"] for one in inline.call("inbox", "--all", "--json").json["items"])
    hooks, events = {"up": site.answer("/up"), "gone": site.answer("/gone", 400)}, ["items-marked", "action-undone"]
    inline.settings("".join(route(name, webhook=url, events=events) for name, url in hooks.items()))
    inline.run()
    with ThreadedDashboard(inline) as web:
        ada = web.sign_in("ada")
        inline.call("people", "add", "grace")
        starred = inline.call("mark", "star", item, "--as", "grace", "--json").json["position"]
        assert "grace" not in ada.post("/undo", {"position": starred}, 403).text
        inline.call("mark", "undo", "--as", "grace")
        page = ada.text("/streams")
        assert "a person's own mark" in texts(page, ".lead")
        assert "grace" not in page
        assert not html.fromstring(page).cssselect(f"a[href='/items/{item}']")

        inline.call("mark", "done", item, "--as", "grace")
        assert "items-marked: grace: done, 1 in all" in texts(ada.text("/streams"), f"a[href='/items/{item}']")
