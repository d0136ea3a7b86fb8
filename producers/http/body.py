"""A response body, limited and decompressed as it arrives."""

from collections.abc import Callable
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile

import httpx

from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.producers.http.content_coding import STEP, Layer

ACCEPT_ENCODING = "gzip, deflate, br, zstd"

_MOST_LAYERS = 4


class Body:
    """A body of over 256 KB is kept on disk, so that many large bodies at once take little memory."""

    def __init__(self, encoding: str, limits: Limits) -> None:
        labels = [name for name in encoding.lower().replace(",", " ").split() if name not in ("identity", "none")]
        if len(labels) > _MOST_LAYERS or {"compress", "x-compress"} & {*labels}:
            raise SourceError(f'the server sent the body in the "{", ".join(labels)[:40]}" encoding, unasked')
        self._limits = limits
        self._file = SpooledTemporaryFile(STEP)  # noqa: SIM115 - closed by `take` or `close`
        self._layers: list[Layer] = []
        self.add = self._limited(self._file.write)
        # The innermost layer has no label. It decompresses a file such as feed.xml.gz.
        for label in ("", *labels):
            self._layers.append(Layer(label, self.add))
            self.add = self._limited(self._layers[-1].add)

    @property
    def is_on_disk(self) -> bool:
        return self._file.tell() > STEP

    def start(self, size: int) -> bytes:
        """The first bytes of what has been added."""
        end = self._file.tell()
        self._file.seek(0)
        start = self._file.read(size)
        self._file.seek(end)
        return start

    def take(self) -> bytes:
        with self._file:
            while self._layers:
                self._layers.pop().add(b"", is_last=True)
            self._file.seek(0)
            return self._file.read()

    def close(self) -> None:
        self._file.close()

    def _limited(self, write: Callable[[bytes], object]) -> Callable[[bytes], None]:
        """Wrap `write` in the size limit. Every layer needs it: an inner one may take any amount and output nothing."""
        size, limits = 0, self._limits

        def within_limit(data: bytes) -> None:
            nonlocal size
            if (size := size + len(data)) > limits.body_bytes:
                raise SourceError(
                    f"the body is over the limit of {limits.body_mb:g} MB; raise limits.body-mb in watchline.toml"
                )
            write(data)

        return within_limit


async def read_body(response: httpx.Response, limits: Limits) -> Body:
    with ExitStack() as on_failure:
        body = Body(response.headers.get("content-encoding", ""), limits)
        on_failure.callback(body.close)
        async for chunk in response.aiter_raw():
            body.add(chunk)
        on_failure.pop_all()
    return body
