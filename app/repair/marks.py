"""Rewriting a mark on a whole view as the items that its person saw. The new log's view has the other side's too."""

from watchline.app.repair.new_log import in_memory
from watchline.app.repair.pieces import Body, Piece
from watchline.app.repair.sides import Side
from watchline.events.triage import ItemsMarked


def marked_by_views(side: Side) -> dict[Piece, list[int]]:
    """The items that each of this side's marks on a view changed. Only this step needs to replay a side's own log."""
    marks = [one for one in side.written if one.is_event and one.type == ItemsMarked.type and one.body.get("view")]
    if not marks:
        return {}
    pieces = map(side.at, range(1, marks[-1].own + 1))
    with in_memory(one.text if one and one.is_event and not one.is_checksum else b"" for one in pieces) as store:
        return store.read(lambda state: {mark: list(state.inbox.touched_by(mark.own)) for mark in marks})


def with_items(mark: Body, items: list[int]) -> Body:
    return {name: value for name, value in mark.items() if name not in ("view", "classes")} | {"items": items}
