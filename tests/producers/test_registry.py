"""A new type of source is one module and one line."""

import pytest

from watchline.events.checks import Failed, FetchResult, Request
from watchline.events.sources import Source, Watch
from watchline.producers import registry
from watchline.producers.fetcher import check_all
from watchline.producers.http.spacing import LocalSpacing
from watchline.producers.source_type import Fields, Increment, Manifest, SourceType


class Board(Fields, frozen=True):
    base_url: str


async def list_notices(query):
    board = (await query.api.get(query.fields.base_url)).json()
    if board["revision"] == query.cursor.get("revision"):
        return query.not_modified()
    entries = [query.entry(notice, notice, None) for notice in board["notices"]]
    return FetchResult(entries=entries, cursor={"revision": board["revision"]})


async def new_notices(query):
    board = (await query.api.get(query.fields.base_url, {"since": str(query.since)})).json()
    return Increment([query.entry(notice, notice, query.now) for notice in board["notices"]])


MANIFEST = Manifest(required=[["base_url"]], identity=["base_url"], checker_example={})
WINDOW = SourceType(about="a notice board", manifest=MANIFEST, fields=Board, check=list_notices, is_window=True)
INCREMENTS = SourceType(about="a notice board", manifest=MANIFEST, fields=Board, check=new_notices)


@pytest.mark.parametrize(("name", "at_first"), [("WINDOW", []), ("INCREMENTS", ["old"])])
def test_a_new_type_is_one_module_and_one_line(inline, site, monkeypatch, name, at_first):
    monkeypatch.setitem(registry.TYPES, "board", f"{__name__}:{name}")

    assert "a notice board" in inline.call("checkers", "list").out
    assert "needs base_url" in inline.call("watch", "add", "board", expect=2).err
    site.serve("/board", b'{"revision": 1, "notices": ["old"]}')
    inline.call("watch", "add", "board", f"base_url={site.url('/board')}", "--id", "hall")
    assert inline.surfaced() == at_first
    site.serve("/board", b'{"revision": 2, "notices": ["old", "new"]}')
    assert (inline.surfaced(), inline.surfaced()) == (["new"], [])
    assert inline.call("sources", "show", "hall", "--json").json["state"] == "ok"


@pytest.mark.parametrize("name", ["feed", "arena", "openrouter"])
def test_a_watch_cannot_name_a_type_that_is_listed_another_way(inline, name):
    assert "unknown type" in inline.call("watch", "add", name, "url=x", expect=2).err


@pytest.mark.parametrize(
    ("name", "fields"), [("feed", {}), ("from_a_later_release", {}), ("approval", {"a_later_key": 1})]
)
def test_a_worker_refuses_a_watch_that_it_does_not_understand(site, name, fields):
    watch = Watch(type=name, fields=fields, is_built_in=True)
    source = Source(id="w", title="", kind="general", url=site.url("/"), type="watch", watch=watch)
    [[check]] = check_all([Request(source=source)], LocalSpacing())
    assert isinstance(check.result, Failed)
    assert (check.result.outcome, site.paths()) == ("misconfig", [])
