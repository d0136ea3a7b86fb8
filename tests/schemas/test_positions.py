from typing import Annotated, get_args, get_origin

import pytest
from pydantic import BaseModel

from watchline.events.alerts import DigestMade, ItemsRouted
from watchline.events.payloads import Role
from watchline.events.positions import GoneError, mapped, positions_in
from watchline.events.registry import payloads
from watchline.events.stories import StoriesMatched
from watchline.events.triage import NoteAdded

OTHER_NUMBERS = """
attempt count cursor damped duration_ms errors failures format holds items keys kfm_candidates longest_pause max_age
muted number parts round rounds seeded skipped sources streak surfaced tier turnover usual_pause watermark watermarks
window copies removed repeats restored feeds lags seconds
"""


def unmarked_integers(hint, name, notes=()):
    if any(isinstance(note, Role) for note in notes):
        return
    if hint is int:
        yield name
    elif get_origin(hint) is Annotated:
        yield from unmarked_integers(get_args(hint)[0], name, get_args(hint)[1:])
    elif isinstance(hint, type) and issubclass(hint, BaseModel):
        for key, field in hint.model_fields.items():
            yield from unmarked_integers(field.annotation, key, field.metadata)
    else:
        for argument in get_args(hint):
            yield from unmarked_integers(argument, name)


def test_each_integer_in_an_event_is_marked_as_a_position_or_is_known_not_to_be_one():
    found = {name for model in payloads().values() for name in unmarked_integers(model, "")}
    assert not found - {*OTHER_NUMBERS.split()}, "make it a Position, StableId or Boundary, or add it to OTHER_NUMBERS"


def test_positions_are_mapped_at_any_depth_and_a_list_loses_those_that_are_gone():
    def moved(role, position):
        if position == 9:
            raise GoneError
        return position + 100

    routed = {"through": 1, "routes": {"a": {"by_reason": {"": [2, 9]}, "held": [{"cause": 3, "told": 9}]}}}
    assert mapped(ItemsRouted, routed, moved) == {
        "through": 101,
        "routes": {"a": {"by_reason": {"": [102]}, "held": []}},
    }
    assert mapped(DigestMade, {"through": None, "skipped": 2}, moved) == {"through": None, "skipped": 2}
    assert positions_in(StoriesMatched, {"through": 5, "keys": [[77, 3]]}) == [(Role.BOUNDARY, 5), (Role.ITEM, 3)]
    with pytest.raises(GoneError):
        mapped(NoteAdded, {"item": 9}, moved)
