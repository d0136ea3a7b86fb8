"""Which stretches of a conversation have been read. Pure."""

from dataclasses import dataclass

Span = tuple[int, int]
"""From one time to another, both included."""

_KEPT = 64
"""How many spans the cursor keeps. Dropping one loses nothing: it is read again."""


@dataclass(frozen=True)
class Spans:
    reach: int
    """Everything up to and including this time has been read."""
    above: tuple[Span, ...] = ()
    """Later spans that have been read, in order. None touches another, or `reach`."""

    @classmethod
    def parse(cls, reach: int, written: str) -> "Spans":
        spans = cls(reach)
        for start, _, end in (span.partition("-") for span in written.split()):
            spans = spans.adding(int(start), int(end))
        return spans

    def written(self, until: int) -> str:
        return " ".join(f"{start}-{min(end, until)}" for start, end in self.above[:_KEPT] if start <= until)

    def adding(self, start: int, end: int) -> "Spans":
        merged = [(0, self.reach)]
        for low, high in sorted((*self.above, (start, end))):
            if low <= merged[-1][1]:
                merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
            else:
                merged.append((low, high))
        return Spans(merged[0][1], tuple(merged[1:]))

    def first_gap(self, now: int) -> Span:
        """The first unread span. It includes both ends, so that a page with a message at one end leaves no gap."""
        return self.reach, max(self.reach, min(self.above[0][0], now) if self.above else now)

    def halved(self, now: int) -> "Spans":
        """Split the first gap with an empty span at its middle. That moment is still read, as the end of the gap."""
        middle = sum(self.first_gap(now)) // 2
        return self.adding(middle, middle)
