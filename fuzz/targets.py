"""What must hold for any bytes: a reader gives a sound result, or an error of its own kind."""

import re
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import orjson

from watchline.app.config.opml import is_private, read_opml, write_opml
from watchline.app.config.whitelist.edit import EMPTY, Whitelist
from watchline.app.config.whitelist.entry import NewFeed
from watchline.app.config.whitelist.reader import read_whitelist
from watchline.events.checks import Request
from watchline.events.errors import FileError, SourceError
from watchline.events.limits import Limits
from watchline.producers.fetcher import host_of
from watchline.producers.parsing.feeds import read_feed
from watchline.text.links import is_web
from watchline.text.markup import CONTROLS

KINDS = ("spec-source", "component-system", "research", "named-practitioner", "arena", "general")


def feed(data):
    try:
        entries = read_feed(data, base_url="https://site.example/a/feed", charset=None, limits=Limits())
    except SourceError:
        return
    orjson.dumps(entries)
    for entry in entries:
        assert entry.id
        assert not CONTROLS.search(entry.title + entry.summary + entry.link)
        assert entry.published is None or re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", entry.published)


def whitelist(data):
    (path := Path(_scratch().name, "whitelist.md")).write_bytes(data)
    try:
        sources = read_whitelist(path, KINDS)
    except FileError:
        return
    assert len({source.id for source in sources}) == len(sources)
    for source in sources:
        assert re.fullmatch("[a-z0-9-]+", source.id)
        assert is_web(source.homepage)
        # The steps that a run takes with it before any failure is only that source's.
        request = Request(source=source)
        request.model_dump_json()
        host_of(request)
    editable = Whitelist(path, data, KINDS)
    write_opml(editable)
    assert editable.adding([]).data == data
    with suppress(FileError):
        editable.adding([NewFeed("https://new.example/feed", "Новый", folders=("Research",))])
        editable.removing([source.id for source in sources[:1]])


def opml(data):
    """Whatever is imported leaves a whitelist that runs, names no file or secret, and survives an export."""
    path = Path("any")
    try:
        feeds, _ = read_opml(path, data)
    except FileError:
        return
    before = "# Sources — mine\n".encode("cp1252" if len(data) % 2 else "utf-8")
    added = Whitelist(path, before, KINDS).adding(feeds)
    assert added.data.startswith(before)
    assert len(added.sources) + len(added.left_out) == len(feeds)
    for source in added.sources:
        assert is_web(source.url)
        assert "${" not in source.url
        assert not source.auth_headers
        assert not source.basic_auth
        host_of(Request(source=source))
    document, _ = write_opml(Whitelist(path, added.data, KINDS))
    again = Whitelist(path, EMPTY, KINDS).adding(read_opml(path, document)[0])
    assert set(again.sources) == {source for source in added.sources if not is_private(source)}


@cache
def _scratch():
    return tempfile.TemporaryDirectory(prefix="watchline-fuzz-")
