"""What a subscription is: event types and a group's name."""

import re
from typing import NamedTuple

from watchline.events.custom import ANY_CUSTOM, is_custom, not_seen
from watchline.events.errors import UsageError
from watchline.events.registry import payload_of, payloads
from watchline.events.routing import own_type
from watchline.events.triage import ItemsMarked
from watchline.events.work import SubscriptionMoved
from watchline.projections.read_model import ReadModel
from watchline.store.lines import BOOKKEEPING, EVERYTHING

_MOST_TYPES = 50
GROUP_NAME = re.compile(r"[\w.@-]{1,100}")
REWOUND = "the log was cut or restored; group %s resumes after position %d"


def is_subscribable(event_types: str) -> bool:
    """Whether `checked_types` could have returned this string."""
    return event_types.count(",") < _MOST_TYPES and all(
        is_custom(kind) or _is_built_in(kind) for kind in event_types.split(",")
    )


def checked_types(typed: str) -> str:
    """Validate comma-separated event types, and return them in the canonical spelling and order."""
    if typed.count(",") >= _MOST_TYPES:
        raise UsageError(f'name at most {_MOST_TYPES} event types, or use "{EVERYTHING}" or "{ANY_CUSTOM}"')
    return ",".join(sorted(set(map(_checked_type, typed.split(",")))))


def unseen_types(event_types: str, state: ReadModel) -> list[str]:
    """A warning for each of these custom types that the log has no event of."""
    own = (kind for kind in event_types.split(",") if is_custom(kind) and kind != ANY_CUSTOM)
    return [not_seen(kind, _built_in()) for kind in own if not state.log.count_after(0, kind, 1)]


def _is_built_in(kind: str) -> bool:
    return kind == EVERYTHING or (kind not in BOOKKEEPING and payload_of(kind) is not None)


def _built_in() -> list[str]:
    return [EVERYTHING, *filter(_is_built_in, payloads())]


def _checked_type(typed: str) -> str:
    if _is_built_in(kind := typed.strip().lower()):
        return kind
    if kind in ItemsMarked.route_names:
        raise UsageError(f'only a route takes "{kind}"; subscribe to {ItemsMarked.type}, and read its `mark`')
    try:
        return own_type(typed, _built_in(), f'there is no event type "{typed[:200]}" to subscribe to')
    except ValueError as error:
        raise UsageError(str(error)) from None


class Subscription(NamedTuple):
    type: str
    """One or several event types, as `checked_types` returns them."""
    group: str

    @classmethod
    def checked(cls, event_type: str, group: str) -> "Subscription":
        kind = checked_types(event_type)
        if not GROUP_NAME.fullmatch(group):
            raise UsageError(f'the group name "{group}" is not usable; use up to 100 letters, digits and . - _ @')
        return cls(kind, group)

    @property
    def kind(self) -> str | None:
        return None if self.type == EVERYTHING else self.type

    @property
    def has_custom(self) -> bool:
        return any(map(is_custom, self.type.split(",")))

    def __str__(self) -> str:
        return f"{self.type}:{self.group}"

    def moved_to(self, position: int) -> SubscriptionMoved:
        return SubscriptionMoved(event_type=self.type, group=self.group, position=position)
