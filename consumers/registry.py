"""The consumers that both runners wire."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from watchline.consumers.classifier import classify
from watchline.consumers.kfm import detect
from watchline.consumers.rules import Rules
from watchline.events.checks import Result
from watchline.events.envelope import Event, line_hash
from watchline.events.payloads import Payload


@dataclass(frozen=True)
class Consumer:
    name: str
    handle: Callable[[Event[Payload]], Payload | None]

    def results(self, events: Iterable[Event[Payload]]) -> list[Result]:
        return [
            Result(self.name, event.position, line_hash(event.line), payload)
            for event in events
            if (payload := self.handle(event))
        ]


def consumers(rules: Rules) -> list[Consumer]:
    return [Consumer("classifier", partial(classify, rules)), Consumer("kfm", detect)]
