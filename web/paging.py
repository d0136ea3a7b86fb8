"""One page of a list whose length is known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

from starlette.requests import Request

from watchline.web.templating import PAGE, number_in

T = TypeVar("T")


@dataclass(frozen=True)
class Slice:
    start: int
    total: int

    @classmethod
    def asked(cls, request: Request, total: int) -> Self:
        """Return the page at the request's `offset`, or the last page if that is past the end: lists can shrink."""
        offset = number_in(request, "offset") or 0
        return cls(offset if offset < total else max(0, total - 1) // PAGE * PAGE, total)

    @property
    def end(self) -> int:
        return min(self.start + PAGE, self.total)

    @property
    def previous(self) -> int:
        return max(0, self.start - PAGE)

    def of(self, rows: Sequence[T]) -> Sequence[T]:
        return rows[self.start : self.end]
