import json

import pytest
from lxml import html

from support.dashboard import ThreadedDashboard, texts
from support.newsroom import STORIES
from support.people import use_cheap_hashes

pytestmark = pytest.mark.slow
PAGE = "/editions/leader/2026-05-25"


def test_a_question_is_answered_in_the_web_app_and_the_published_edition_is_told_and_explained(room, monkeypatch):
    use_cheap_hashes(monkeypatch)
    monkeypatch.setenv("HOOK", "whsec_" + "A" * 43 + "=")
    project = room.project
    hook, chat = (room.site.answer(path, 200, b"ok") for path in ("/hook", "/chat"))
    route = '[[route]]\nname = "{0}"\n{0} = "{1}"\nevents = ["edition-published"]\n'
    project.settings(route.format("webhook", hook) + 'secret = "${HOOK}"\n' + route.format("slack", chat))
    room.run(usual=False, expect=3)
    with ThreadedDashboard(project) as web:
        member, viewer = web.sign_in("ada", "member"), web.sign_in("vi", "viewer")
        assert "4 questions" in viewer.text("/editions")
        assert "watchline edition decide --persona leader score-" in viewer.text(PAGE)
        assert not html.fromstring(viewer.text(PAGE)).xpath("//*[@name='asked']")
        page = html.fromstring(member.text(PAGE))
        asked = {"asked": page.xpath("//section[contains(h2, 'new logo')]//*[@name='asked']/@value")[0]}
        viewer.post(PAGE, asked | {"choice": "skip"}, 403)
        long = member.post(PAGE, asked | {"choice": "keep", "field-human": "x" * 10_001}, 400)
        assert "x" * 10_001 in long.text
        member.post(PAGE, asked | {"choice": "skip"})
        assert "has been answered" in member.post(PAGE, asked | {"choice": "keep"}, 400).text
        assert len(project.call("edition", "status", "--json").json[0]["pending"]) == 3

        room.run()
        before = room.text()
        room.file(".md").write_text(
            f"{before}\n<script>x()</script> [a](javascript:x()) ![b](http://b.example/b.png)\n"
        )
        draft = viewer.text(PAGE)
        assert "edited since its checks" in draft
        assert "<script>x()</script>" in texts(draft, ".content")[0]
        assert not html.fromstring(draft).xpath(
            "//*[@class='content']//*[self::script or @src or @href[not(starts-with(., 'http'))]]"
        )

        room.file(".md").write_text(before[: before.index("### Item 3")] + before[before.index("### Also") :])
        room.run()
        [kept, second] = (name for name in ("sandbox", "prices", "tests") if f"/news/{name}" in room.text())
        [cut] = {"sandbox", "prices", "tests"} - {kept, second}
        project.call("edition", "publish")
        told = {one.path: one.body for one in room.site.visits if one.path in ("/hook", "/chat")}
        assert {one["title"] for one in json.loads(told["/hook"])["payload"]["stories"]} == {
            STORIES[name][0] for name in (kept, second)
        }
        assert b"Tide Tables, issue 1: " in told["/chat"]
        assert f"/news/{kept}".encode() in told["/chat"]

        [item] = project.call("explain", STORIES[kept][0], "--json").json["items"]
        assert [one["details"]["number"] for one in item["uses"]] == [1]
        assert "Published in Tide Tables, issue 1, of 2026-05-25" in project.call("explain", STORIES[kept][0]).out
        assert f'href="{PAGE}"' in viewer.text(f"/items/{item['id']}")
        assert project.call("explain", STORIES[cut][0], "--json").json["items"][0]["uses"] == []
