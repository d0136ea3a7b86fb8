from concurrent.futures import ThreadPoolExecutor

import pytest
from lxml import html

from support.dashboard import ThreadedDashboard, texts
from support.people import use_cheap_hashes
from support.project import source
from support.site import post, rss

VITE, GRID = "/kfm/kfm-vite-pitfalls", "/kfm/kfm-grid-pitfalls"
WRITTEN = {
    "pattern": r"can't resolve \S+ # 1",
    "remedy": "Restart",
    "root_cause": "A cache",
    "fix": "One\r\n```\r\nid: X",
}


@pytest.fixture
def web(inline, monkeypatch):
    use_cheap_hashes(monkeypatch)
    titles = ("Vite pitfalls", "&lt;b&gt;Tabs&lt;/b&gt; pitfalls", "Grid pitfalls")
    (feed := inline.root / "feed.rss").write_bytes(rss(*(post(str(n), title) for n, title in enumerate(titles))))
    inline.watch(source("Blog", feed))
    inline.run("--since", "2020-01-01")
    with ThreadedDashboard(inline) as dashboard:
        yield dashboard


def form(visit, path, **typed):
    return dict(html.fromstring(visit.text(path)).cssselect("main form")[0].form_values()) | typed


def test_members_accept_and_reject_and_the_first_decision_stands(web, inline):
    def decisions():
        return [(one["draft"], one["decision"], one["by"]) for one in inline.events("kfm-decided") if "by" in one]

    ada, bob, eve = web.sign_in("ada", "member"), web.sign_in("bob", "member"), web.sign_in("eve", "viewer")
    assert len(texts(eve.text("/kfm"), "main li h2")) == 3
    assert texts(eve.text(VITE), "main form") == []
    assert texts(eve.text("/"), "header nav > a") == ["Inbox", "Sources", "Reports"]

    refused = ada.post(VITE, form(ada, VITE, do="accept", pattern="(", remedy="Kept", fix="TODO"), 400).text
    assert html.fromstring(refused).xpath("//*[@aria-invalid]/@name") == ["pattern", "root_cause", "fix"]
    assert texts(refused, "[name=remedy]") == ["Kept"]
    assert inline.events("kfm-decided") == []

    filled = form(ada, VITE, do="accept", **WRITTEN)
    with ThreadPoolExecutor(4) as pool:
        statuses = list(
            pool.map(lambda who: who.post(VITE, filled | {"csrf": who.csrf}, None).status_code, [ada, bob] * 2)
        )
    [(_, _, winner)] = decisions()
    assert statuses == ([303, 409] if winner == "ada" else [409, 303]) * 2
    [entry] = inline.call("kfm", "match", "can't resolve vue # 1", "--json").json["matches"]
    assert (entry["id"], entry["diagnosis"], entry["fix"]) == ("KFM-001", "Vite pitfalls", "One ``` id: X")
    assert texts(eve.text("/"), "header nav > a") == ["Inbox", "Sources", "Failure modes", "Reports"]
    assert f"already accepted by {winner}" in ada.post(VITE, {"do": "reject"}, 409).text

    stale = form(bob, GRID, do="accept", **WRITTEN)
    ada.post(GRID, {"do": "reject"})
    ada.post(GRID, {"do": "reject"})
    bob.post(GRID, {"do": "reject"}, 409)
    assert "A cache" in texts(bob.post(GRID, stale, 409).text, "dd")
    assert decisions()[1:] == [("kfm-grid-pitfalls", "rejected", "ada")]
    assert len(texts(ada.text("/kfm?decided=1"), "main li h2")) == 2

    [name] = (row["name"] for row in inline.call("kfm", "draft", "--json").json)
    opened = form(ada, f"/kfm/{name}", do="accept", **WRITTEN)
    draft = inline.root / ".design/reflections/incubator" / name / "CATALOGUE-ENTRY.md"
    draft.write_text(draft.read_text().replace("severity: medium", "severity: high"))
    assert "is a viewer" in inline.call("kfm", "reject", name, "--as", "eve", expect=2).err
    ada.post(f"/kfm/{name}", opened)
    assert "high" in texts(ada.text(f"/kfm/{name}"), "dd")
    assert not draft.parent.exists()


def test_an_admin_adds_a_candidate_on_the_rules_page(web, inline):
    inline.write("rules.toml", 'classes = ["a"]\n[kinds]\nresearch = "a"\n')
    inline.settings('rules = "rules.toml"')
    ada = web.sign_in("ada")
    assert "Until you add one" in ada.text("/rules")
    preview = ada.post("/rules", form(ada, "/rules", do="apply candidate new", title="vite"), 200).text
    assert "2 items would no longer be a kfm-candidate" in preview
    assert "[[candidate]]\ntitle = " in html.fromstring(preview).xpath("//*[@name='draft']/@value")[0]
