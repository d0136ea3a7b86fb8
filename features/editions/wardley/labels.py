"""Places each label so that it covers no other label, and as few lines as possible. Pure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import cos, dist, sin, tau

Point = tuple[float, float]
Segment = tuple[Point, Point]

_NEAR = 11
_FARTHEST = 1200


@dataclass(frozen=True)
class Box:
    left: float
    top: float
    width: float
    height: float

    @classmethod
    def around(cls, point: Point, radius: float) -> "Box":
        return cls(point[0] - radius, point[1] - radius, 2 * radius, 2 * radius)

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    def meets(self, other: "Box", gap: float = 2) -> bool:
        across = self.left - gap < other.right and other.left - gap < self.right
        return across and self.top - gap < other.bottom and other.top - gap < self.bottom

    def holds(self, other: "Box") -> bool:
        across = self.left <= other.left and other.right <= self.right
        return across and self.top <= other.top and other.bottom <= self.bottom

    def nearest(self, point: Point) -> Point:
        return min(max(point[0], self.left), self.right), min(max(point[1], self.top), self.bottom)

    def distance(self, point: Point) -> float:
        return dist(point, self.nearest(point))

    def is_crossed_by(self, segment: Segment) -> bool:
        (x, y), (to_x, to_y) = segment
        enters, leaves = 0.0, 1.0
        for start, step, low, high in ((x, to_x - x, self.left, self.right), (y, to_y - y, self.top, self.bottom)):
            if step:
                first, last = sorted(((low - start) / step, (high - start) / step))
                enters, leaves = max(enters, first), min(leaves, last)
            elif not low <= start <= high:
                return False
        return enters <= leaves


class Sheet:
    """The drawing area. No label may cover a box in `taken`; crossing a line or nearing a point only costs more."""

    def __init__(self, bounds: Box, taken: Sequence[Box], lines: Sequence[Segment], points: Sequence[Point]) -> None:
        self._bounds, self._taken, self._lines, self._points = bounds, list(taken), lines, points

    def place(self, point: Point, shapes: Sequence[Point], offset: Point | None = None) -> tuple[int, Box] | None:
        """Place a label. Return the index of the best (width, height) in `shapes` and its box, or None if none fits."""
        options = [(0, Box(point[0] + offset[0], point[1] + offset[1] - 12, *shapes[0]))] if offset else []
        options = [one for one in options if self._is_free(one[1])]
        for radius in () if options else range(_NEAR, _FARTHEST, 12):
            if options and radius > 4 * _NEAR:
                break
            ring = ((index, box) for index, shape in enumerate(shapes) for box in _ring(point, radius, shape))
            options += [one for one in ring if self._is_free(one[1])]
        if best := min(options, key=lambda one: self._cost(point, one[1]) + 3 * one[0], default=None):
            self._taken.append(best[1])
        return best

    def _is_free(self, box: Box) -> bool:
        return self._bounds.holds(box) and not any(box.meets(other) for other in self._taken)

    def _cost(self, point: Point, box: Box) -> float:
        away = box.distance(point)
        rivals = sum(box.distance(other) < away + 8 for other in self._points if other != point)
        return away + 18 * sum(map(box.is_crossed_by, self._lines)) + 30 * rivals


def _ring(point: Point, radius: float, shape: Point) -> Iterator[Box]:
    for step in range(16):
        across, down = cos(step * tau / 16), -sin(step * tau / 16)
        # The box touches the ring with a corner, or with the middle of a side.
        lean_x, lean_y = (0 if abs(part) < 0.1 else 1 if part > 0 else -1 for part in (across, down))
        x, y = point[0] + radius * across, point[1] + radius * down
        yield Box(x + shape[0] * (lean_x - 1) / 2, y + shape[1] * (lean_y - 1) / 2, *shape)
