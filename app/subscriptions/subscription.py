"""What a subscription is: an event type and a group's name."""

import re
from typing import NamedTuple

from watchline.events.errors import UsageError, suggest
from watchline.events.registry import payload_of, payloads
from watchline.events.triage import ItemsMarked
from watchline.events.work import SubscriptionMoved

EVERYTHING = "all"
GROUP_NAME = re.compile(r"[\w.@-]{1,100}")
REWOUND = "the log was cut or restored; group %s resumes after position %d"


def is_subscribable(event_type: str) -> bool:
    return event_type == EVERYTHING or (event_type != SubscriptionMoved.type and payload_of(event_type) is not None)


class Subscription(NamedTuple):
    type: str
    group: str

    @classmethod
    def checked(cls, event_type: str, group: str) -> "Subscription":
        if not is_subscribable(kind := event_type.strip().lower()):
            if kind in ItemsMarked.route_names:
                raise UsageError(f'only a route takes "{kind}"; subscribe to {ItemsMarked.type}, and read its `mark`')
            known = [EVERYTHING, *filter(is_subscribable, payloads())]
            raise UsageError(f'there is no event type "{event_type}" to subscribe to; {suggest(event_type, known)}')
        if not GROUP_NAME.fullmatch(group):
            raise UsageError(f'the group name "{group}" is not usable; use up to 100 letters, digits and . - _ @')
        return cls(kind, group)

    @property
    def kind(self) -> str | None:
        return None if self.type == EVERYTHING else self.type

    def __str__(self) -> str:
        return f"{self.type}:{self.group}"

    def moved_to(self, position: int) -> SubscriptionMoved:
        return SubscriptionMoved(event_type=self.type, group=self.group, position=position)
