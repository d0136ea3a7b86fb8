"""Simulating the demo's past weeks: the feeds publish, `run` checks them, and `me` works through the inbox."""

import json
import tempfile
import tomllib
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from watchline.app.application import Watchline
from watchline.app.inbox.selection import Selection
from watchline.app.inbox.service import Inbox
from watchline.app.init import create
from watchline.app.people.roles import ME
from watchline.app.run import Run, run
from watchline.app.workspace import Workspace
from watchline.events import times
from watchline.events.checks import RunOptions

_DATA = Path(__file__).parent
_SIGN_IN_PAGE = "<!doctype html><html lang=en><title>Sign in</title><h1>Sign in to continue</h1></html>"

Table = dict[str, Any]


def make_demo() -> tuple[Workspace, list[Run]]:
    """A temporary workspace, and the runs that filled it. The last of them is today's."""
    workspace = Workspace(Path(tempfile.mkdtemp(prefix="watchline-demo-")))
    create(workspace.whitelist, _DATA / workspace.whitelist.name)
    (folder := workspace.root / "feeds").mkdir()
    feeds, diary = (tomllib.loads((_DATA / name).read_text("utf-8")) for name in ("feeds.toml", "diary.toml"))
    today, runs = times.now(), []
    with Watchline(workspace) as app:
        for day in diary["runs"]:
            for name, feed in feeds.items():
                (folder / f"{name}.json").write_text(_feed_on(day, name, feed, today), "utf-8")
            with times.set_back(timedelta(days=day)):
                runs.append(run(app, RunOptions()))
                for action in diary["actions"]:
                    if action["day"] == day:
                        _act(app, action)
    return workspace, runs


def _feed_on(day: float, name: str, feed: Table, today: datetime) -> str:
    """Return the document that the feed served `day` days ago."""
    if day in feed.get("down", ()):
        return _SIGN_IN_PAGE
    entries: dict[str, Table] = {}
    for post in feed["posts"]:
        if post["day"] >= day:
            link, published = f"https://{name}.example/{post['id']}", today - timedelta(days=post["day"])
            entry = entries.setdefault(post["id"], {"url": link, "date_published": times.stamp(published)})
            entry |= {key: value for key, value in post.items() if key not in ("day", "article")}
            if "article" in post:
                entry["content_html"] = (_DATA / "articles" / post["article"]).read_text("utf-8")
    latest = list(entries.values())[::-1][: feed.get("lists")]
    return json.dumps({"version": "https://jsonfeed.org/version/1.1", "title": name, "items": latest}, indent=2)


def _act(app: Watchline, action: Table) -> None:
    inbox = Inbox(app, ME)
    items = [app.explain(f"https://{link}", None, 1)["items"][0]["id"] for link in action.get("items", ())]
    if "note" in action:
        inbox.note(items[0], action["note"])
    else:
        inbox.mark(
            action["mark"],
            items or Selection(),
            until=times.now() + timedelta(days=action.get("days", 0)),
            assignee=ME.name,
            classification=action.get("class", ""),
        )
