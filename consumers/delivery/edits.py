"""What an edit changed, short enough to lead a message."""

from collections.abc import Collection, Sequence

from watchline.consumers.delivery.content import Line, Span, shown
from watchline.events.envelope import Event
from watchline.events.item_events import ItemSeen
from watchline.events.word_diff import DiffPiece, WordDiff, diff_of, without_repeats
from watchline.projections.read_model import ReadModel
from watchline.text.headings import cut
from watchline.text.plurals import counted

_LINE_CHARS = 600
_NAMES = {"references": "Links: ", "attachments": "Attachments: ", "published": "Date: "}
"""Labels for the changed fields. The other fields are prose, which needs no label."""


def changed_in(state: ReadModel, seen: Event[ItemSeen]) -> dict[str, WordDiff]:
    """What changed in each field since the version last surfaced. Empty if the earlier text was not recorded."""
    earlier = [
        one for one in state.inbox.entries_of(state.items.stable_id(seen.position)) if one.position < seen.position
    ]
    if not earlier:
        return {}
    before = state.versions.completed(earlier[-1].source, next(state.versions.items_at([earlier[-1].position])))
    return without_repeats(diff_of(before, seen.payload) or {})


def changed_since(state: ReadModel, seen: Event[ItemSeen], told: Collection[int]) -> dict[str, WordDiff]:
    """What changed in each field from this version to the latest. Empty if the latest is this one or is in `told`."""
    entries = state.inbox.entries_of(state.items.stable_id(seen.position))
    if not entries or (last := entries[-1]).position <= seen.position or last.position in told:
        return {}
    latest = next(state.versions.items_at([last.position])).payload
    return without_repeats(diff_of(state.versions.completed(last.source, seen), latest) or {})


def change_line(field: str, diff: WordDiff, limit: int = _LINE_CHARS) -> Line:
    name = [Span(_NAMES[field])] if field in _NAMES else []
    return Line([*name, *change_spans(diff.pieces, limit)], "change")


def change_spans(pieces: Sequence[DiffPiece], limit: int) -> list[Span]:
    """The changes that fit in about this many characters, with a count of the others. No mark is left open."""
    spans: list[Span] = []
    room, has_change = limit, False
    for number, piece in enumerate(pieces):
        gone, come = (cut(shown(text), limit // 3) for text in (piece.gone, piece.come))
        same = _middle_cut(shown(piece.same), limit // 2)
        room -= len(same + gone + come) + 5 * (bool(gone) + bool(come))
        if room < 0 and has_change:
            rest = sum(bool(one.gone or one.come) for one in pieces[number:])
            return [*spans, Span(f" … and {counted(rest, 'more change', commas=True)}" if rest else " …")]
        made = (Span(piece.space * bool(spans) + same), Span(gone, "gone"), Span(piece.between), Span(come, "come"))
        spans += (span for span in made if span.text)
        has_change = has_change or bool(gone or come)
    return spans


def _middle_cut(text: str, limit: int) -> str:
    """Cut the middle out of unchanged text, since only the words next to a change matter."""
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[-(limit // 2) :]}"
