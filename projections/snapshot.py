"""`authority-snapshot.json`: each source's latest 200 ids and hashes, for other tools to read."""

from collections.abc import Iterator

import orjson

from watchline.events.times import whole_seconds
from watchline.projections.read_model import ReadModel

VERSION = 1


class Snapshot:
    """Yields the file's bytes a feed at a time, to save memory. It is false until a source has been read."""

    def __init__(self, state: ReadModel) -> None:
        self._state = state
        self._latest = state.sources.last_success()

    def __bool__(self) -> bool:
        return bool(self._latest)

    def __iter__(self) -> Iterator[bytes]:
        latest = whole_seconds(self._latest or "")
        yield f'{{\n  "version": {VERSION},\n  "generated_at": "{latest}",\n  "feeds": {{'.encode()
        for place, (source_id, covered_at, cursor, entries) in enumerate(self._state.items.snapshot_feeds()):
            etag = orjson.loads(cursor).get("etag")
            yield b'%b\n    %b: {\n      "last_fetched_at": %b,%b\n      "entries": %b\n    }' % (
                b"," if place else b"",
                orjson.dumps(source_id),
                orjson.dumps(whole_seconds(covered_at)),
                b'\n      "etag": %b,' % orjson.dumps(str(etag)) if etag else b"",
                entries,
            )
        yield b"\n  }\n}\n"
