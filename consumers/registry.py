"""The consumers, which run the same way in one process and on Redis."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from watchline import plugins
from watchline.consumers.classifier.classify import classify
from watchline.consumers.classifier.rules import Rules
from watchline.events.checks import Result
from watchline.events.envelope import Event, line_hash
from watchline.events.payloads import Payload
from watchline.events.work import WorkParked
from watchline.text.escaping import one_line


@dataclass(frozen=True)
class Consumer:
    name: str
    handle: Callable[[Event[Payload]], Payload | None]

    def results(self, events: Iterable[Event[Payload]]) -> list[Result]:
        return [
            Result(self.name, event.position, line_hash(event.line), payload)
            for event in events
            if (payload := self._answer(event))
        ]

    def _answer(self, event: Event[Payload]) -> Payload | None:
        try:
            return self.handle(event)
        except Exception as error:
            # It is a pure function, so trying again would only fail again.
            problem = one_line(f"{type(error).__name__}: {error}")[:300]
            return WorkParked(consumer=self.name, cause=event.position, error=problem)


def consumers(rules: Callable[[], Rules]) -> list[Consumer]:
    """`rules` is called for each item, since the rules may change while a process runs."""
    classifier = Consumer("classifier", lambda event: classify(rules(), event))
    return [classifier, *plugins.declared("consumers", "CONSUMERS")]
