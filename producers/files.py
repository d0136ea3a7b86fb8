"""A source that is a file on the log's host."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import unquote

from watchline.events.checks import Request
from watchline.events.errors import SourceError
from watchline.events.source_events import Cursor
from watchline.producers.http.body import Body
from watchline.producers.http.getter import Reply


class File:
    def __init__(self, request: Request, workspace: Path | None) -> None:
        self._request = request
        self._workspace = workspace

    async def get(self, parameters: Mapping[str, str] = {}, validators: Cursor | None = None) -> Reply:
        source = self._request.source
        if self._workspace is None:
            raise SourceError("a file is read only on the log's host", "misconfig")
        written = source.url
        if written.lower().startswith("file:"):
            written = unquote(written[5:]).removeprefix("//localhost").removeprefix("//")
        path = self._workspace / Path(written).expanduser()
        if not path.is_file():
            raise SourceError(f"there is no file {written} (a relative path starts at the workspace)")
        with ExitStack() as on_failure:
            body = Body("", self._request.limits)
            on_failure.callback(body.close)
            try:
                with path.open("rb") as file:
                    while chunk := file.read(1 << 18):
                        body.add(chunk)
            except OSError as error:
                raise SourceError(f"{written} cannot be read ({error.strerror})") from None
            on_failure.pop_all()
        # A saved feed's relative links refer to its site, not to this disk.
        return Reply(body, source.homepage)
