"""The positions in an event's payload, found by the `Role` that each field's type has."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel

from watchline.events.payloads import Role

Mapping = Callable[[Role, int], int]
_Walker = Callable[[Any, Mapping], Any]


class GoneError(Exception):
    """Raised by a mapping for a position whose event is no longer there."""


def mapped(model: type[BaseModel], body: dict[str, Any], mapping: Mapping) -> dict[str, Any]:
    """A payload's JSON with each position mapped. A list member that names a position that is gone is dropped.

    Outside a list, `GoneError` reaches the caller.
    """
    return walk(body, mapping) if (walk := _walker(model)) else body


def positions_in(model: type[BaseModel], body: dict[str, Any]) -> list[tuple[Role, int]]:
    found = []

    def note(role: Role, position: int) -> int:
        found.append((role, position))
        return position

    mapped(model, body, note)
    return found


@cache
def unique_fields(model: type[BaseModel]) -> tuple[str, ...]:
    return tuple(name for name, field in model.model_fields.items() if Role.UNIQUE in field.metadata)


def _of_model(model: type[BaseModel]) -> _Walker | None:
    fields = {
        field.serialization_alias or name: walk
        for name, field in model.model_fields.items()
        if (walk := _of_annotated(field.annotation, *field.metadata))
    }
    if not fields:
        return None
    return lambda body, to: {key: fields[key](one, to) if key in fields else one for key, one in body.items()}


def _of_annotated(hint: Any, *notes: object) -> _Walker | None:
    if role := next((note for note in notes if isinstance(note, Role) and note is not Role.UNIQUE), None):
        return lambda position, to: to(role, int(position))
    return _walker(hint)


@cache
def _walker(hint: Any) -> _Walker | None:
    """A function that maps the positions in a value of this type. None if the type holds no position."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _of_annotated(*arguments)
    if isinstance(hint, type) and issubclass(hint, BaseModel):
        return _of_model(hint)
    walkers = [_walker(argument) for argument in arguments]
    if not (walk := next(filter(None, walkers), None)):
        return None
    if origin in (Union, UnionType):
        return lambda value, to: None if value is None else walk(value, to)
    if origin is dict:
        return lambda values, to: {key: walk(one, to) for key, one in values.items()}
    if origin is tuple and ... not in arguments:
        return lambda values, to: [each(one, to) if each else one for each, one in zip(walkers, values, strict=True)]

    def members(values: list[Any], to: Mapping) -> list[Any]:
        kept = []
        for one in values:
            with suppress(GoneError):
                kept.append(walk(one, to))
        return kept

    return members
