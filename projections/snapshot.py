"""`authority-snapshot.json`: each source's latest 200 ids and hashes, for other tools to read."""

import orjson

from watchline.events.times import whole_seconds
from watchline.projections.fold import SNAPSHOT_ENTRIES
from watchline.projections.state import SourceState, State

VERSION = 1


def render_snapshot(state: State) -> bytes | None:
    """None until some source has been read."""
    read = {source.id: source for source in state.sources() if source.id and source.covered_at}
    if not read:
        return None
    snapshot = {
        "version": VERSION,
        "generated_at": whole_seconds(max(source.covered_at or "" for source in read.values())),
        "feeds": {source_id: _feed(state, read[source_id]) for source_id in sorted(read)},
    }
    return orjson.dumps(snapshot, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def _feed(state: State, source: SourceState) -> orjson.Fragment:
    """Serialised one feed at a time, so that all feeds' entries are never in memory as objects."""
    feed: dict[str, object] = {"last_fetched_at": whole_seconds(source.covered_at or "")}
    if etag := source.cursor.get("etag"):
        feed["etag"] = str(etag)
    arrivals = state.latest_arrivals(source, SNAPSHOT_ENTRIES)
    feed["entries"] = [{"id": item_id, "hash": digest} for item_id, digest in arrivals]
    return orjson.Fragment(orjson.dumps(feed, option=orjson.OPT_INDENT_2).replace(b"\n", b"\n    "))
