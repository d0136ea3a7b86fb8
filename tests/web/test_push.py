"""`POST /push/ID`, signed by the Standard Webhooks library."""

import base64
import re
from datetime import UTC, datetime, timedelta

import pytest
from standardwebhooks import Webhook

from support.dashboard import ThreadedDashboard, Visit
from support.paths import CHECKOUT
from support.people import WEB_TOKEN
from support.pushing import DEPLOYS, counts, item, lines
from support.routes import KEY, bodies, route
from support.waiting import until
from watchline.app.push.items import MAX_BYTES

OTHER_KEY = "whsec_" + base64.b64encode(bytes(32)).decode()
OTHERS = """
[[watch]]
id = "local"
type = "push"
[[watch]]
id = "unset"
type = "push"
secret = "${UNSET_KEY}"
"""


def signed(body, message="m", key=KEY, **age):
    at = datetime.now(UTC) - timedelta(**age)
    signature = Webhook(key).sign(message, at, body.decode())
    return {"webhook-id": message, "webhook-timestamp": str(int(at.timestamp())), "webhook-signature": signature}


@pytest.fixture
def web(inline, site, cleanup, monkeypatch):
    for name, value in {"PUSH_KEY": KEY, "HOOK_KEY": KEY, "WATCHLINE_WEB_TOKEN": WEB_TOKEN}.items():
        monkeypatch.setenv(name, value)
    site.answer("/hook", 200, b"")
    inline.settings(DEPLOYS + OTHERS + route(webhook=site.url("/hook")))
    return Visit(cleanup.enter_context(ThreadedDashboard(inline)))


def push(web, body, headers=None, expect=200, source="deploys"):
    headers = signed(body) if headers is None else headers
    return web.request("POST", f"/push/{source}", expect, content=body, headers=headers)


def test_a_signed_post_is_recorded_once_and_told(web, inline, site, monkeypatch):
    first, edit = lines(item("a")), lines(item("a", summary="Rolled back"))
    assert push(web, first).json() == {"source_id": "deploys", "new": 1, "edited": 0, "repeated": 0, "muted": False}
    until(lambda: bodies(site))
    rotating = signed(edit, "n", minutes=4)
    rotating["webhook-signature"] = (
        f"{signed(edit, 'n', OTHER_KEY)['webhook-signature']} {rotating['webhook-signature']}"
    )
    assert counts(push(web, edit, rotating).json()) == (0, 1, 0)
    assert counts(push(web, first).json()) == (0, 0, 1), "a late copy must not undo the edit"

    assert push(web, lines(item("b"), {}), expect=400).json()["error"].startswith("line 2:")
    monkeypatch.setattr("watchline.app.push.items.MAX_ITEMS", 1)
    assert "in parts" in push(web, lines(item("b"), item("c")), expect=413).json()["error"]
    push(web, b" " * (MAX_BYTES + 1), signed(b""), expect=413)
    inline.call("sources", "pause", "deploys")
    assert "paused" in push(web, lines(item("b")), expect=409).json()["error"]
    assert inline.seen() == [("a", "new"), ("a", "edited")]
    inline.call("sources", "resume", "deploys")
    assert counts(push(web, lines(item("b"))).json()) == (1, 0, 0)

    page = web.get("/sources/deploys", auth=("", WEB_TOKEN)).text
    assert ("never counts as covered" in page, "Check now" in page) == (True, False)


def test_a_copy_undoes_no_edit_after_a_restart_but_fills_a_restored_log(web, inline, cleanup, later):
    first, edit = lines(item("a")), lines(item("a", summary="Rolled back"))
    push(web, lines(item("earlier")))
    backup = inline.files.log.read_bytes()
    push(web, first)
    push(web, edit)
    restarted = Visit(cleanup.enter_context(ThreadedDashboard(inline)))
    later(minutes=4)
    assert counts(push(restarted, first).json()) == (0, 0, 1)
    inline.files.log.write_bytes(backup)
    assert counts(push(restarted, first).json()) == (1, 0, 0)
    later(hours=1)
    push(restarted, edit, signed(edit, minutes=-64))
    assert len(list(inline.files.output.glob("locks/pushed/*/*"))) == 1


def test_there_is_no_way_in_without_the_secret(web, inline, caplog):
    body = lines(item("a"))
    good = signed(body)
    wrong = [
        {},
        {"authorization": f"Bearer {WEB_TOKEN}"},
        signed(body, key=OTHER_KEY),
        signed(lines(item("b"))),
        good | {"webhook-id": "other"},
        good | {"webhook-timestamp": str(int(good["webhook-timestamp"]) + 1)},
        *(good | {"webhook-signature": one} for one in ("v1,", b"v1,\xe9", good["webhook-signature"][3:])),
    ]
    answers = {push(web, body, headers, 401).text for headers in wrong}
    answers |= {push(web, body, good, 401, name).text for name in ("local", "unset", "nowhere")}
    assert len(answers) == 1
    assert ("local has no secret" in caplog.text, "UNSET_KEY is not set" in caplog.text) == (True, True)
    for minutes in (6, -6):
        assert "300 seconds off" in push(web, body, signed(body, minutes=minutes), 401).text
    for method, path in (("GET", "/push/deploys"), ("POST", "/push/deploys/more"), ("POST", "/mark")):
        web.request(method, path, 401, content=body, headers=good)
    inline.settings("broken =")
    assert "watchline.toml" not in push(web, body, expect=503).text
    assert inline.lines() == []


@pytest.mark.slow
def test_the_guide_s_senders(web, inline, monkeypatch, capsys):
    monkeypatch.setenv("DEPLOYS_KEY", KEY)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.chdir(inline.root)
    for code in re.findall(r"(?s)```python\n(.*?)```", (CHECKOUT / "docs/guides/programs.md").read_text("utf-8")):
        if "deploys" in code:
            exec(code.replace("http://127.0.0.1:8377", web.url), {})
    assert (capsys.readouterr().out, inline.seen()) == ("1 new\n1 new\n", [("v2.5", "new"), ("v2.6", "new")])
