"""A body in the form that an `httpx.Response` takes. It stands apart because defining it imports httpx."""

from collections.abc import AsyncIterator, Callable

import httpx


class Stream(httpx.AsyncByteStream):
    def __init__(self, chunks: AsyncIterator[bytes], on_close: Callable[[], None]) -> None:
        self._chunks = chunks
        self._on_close = on_close

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._chunks

    async def aclose(self) -> None:
        self._on_close()
