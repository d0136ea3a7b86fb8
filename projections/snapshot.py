"""`authority-snapshot.json`: each source's latest 200 ids and hashes, for other tools to read."""

from collections.abc import Iterator

import orjson

from watchline.events.times import whole_seconds
from watchline.projections.state import State

VERSION = 1


class Snapshot:
    """The file's bytes, a feed at a time, so that they are never all in memory. False until a source has been read."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._read = {source.id: source for source in state.sources() if source.id and source.covered_at}

    def __bool__(self) -> bool:
        return bool(self._read)

    def __iter__(self) -> Iterator[bytes]:
        latest = whole_seconds(max(source.covered_at or "" for source in self._read.values()))
        yield f'{{\n  "version": {VERSION},\n  "generated_at": "{latest}",\n  "feeds": {{'.encode()
        for place, (source_id, source) in enumerate(sorted(self._read.items())):
            yield b"%b\n    %b: {" % (b"," if place else b"", orjson.dumps(source_id))
            yield b'\n      "last_fetched_at": %b,' % orjson.dumps(whole_seconds(source.covered_at or ""))
            if etag := source.cursor.get("etag"):
                yield b'\n      "etag": %b,' % orjson.dumps(str(etag))
            yield b'\n      "entries": %b\n    }' % self._state.snapshot_entries(source)
        yield b"\n  }\n}\n"
