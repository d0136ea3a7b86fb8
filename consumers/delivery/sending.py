"""One attempt at each message of a batch, and the event that each attempt comes to."""

import logging
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

from watchline.consumers.delivery import command, mail, webhook
from watchline.consumers.delivery.messages import Batch, Message
from watchline.consumers.delivery.routes import Receiver, Route
from watchline.events import times
from watchline.events.checks import Result
from watchline.events.errors import DeliveryError, WatchlineError
from watchline.events.escaping import one_line
from watchline.events.masking import masked
from watchline.events.payloads import Payload
from watchline.events.routing import route_consumer
from watchline.events.work import DeliveryFailed, DeliveryMade, WorkParked
from watchline.producers.secrets import Secrets

logger = logging.getLogger(__name__)

SENDERS: dict[Receiver, Callable[[Route, Message, Path | None], None]] = {
    "webhook": webhook.send,
    "slack": webhook.send,
    "email": mail.send,
    "command": command.send,
}

_LONGEST_PAUSE = 3
"""In steps of the back-off: sixteen times the first wait."""
_LONGEST_BACK_OFF = 3600
_LONGEST_RETRY_AFTER = 86_400


def send(route: Route, message: Message, workspace: Path | None) -> None:
    """Raises DeliveryError alone, with no secret in it."""
    try:
        SENDERS[route.receiver](route, message, workspace)
    except Exception as error:
        # The text of an unforeseen error could quote anything, an address with its token included.
        said = str(error) if isinstance(error, WatchlineError) else f"it could not be sent ({type(error).__name__})"
        said = one_line(masked(Secrets(route.webhook or route.slack or route.smtp).scrub(said)))[:300]
        final, wait = (error.final, error.retry_after) if isinstance(error, DeliveryError) else (False, None)
        raise DeliveryError(said, final=final, retry_after=wait) from None


def send_batch(batch: Batch, workspace: Path | None) -> Iterator[Result]:
    """Stops at the first failure: the route then rests, and the rest of the batch stays pending."""
    route, streak = batch.route, batch.streak
    for message in batch.messages:
        outcome: Payload
        try:
            send(route, message, workspace)
        except DeliveryError as error:
            outcome = after_failure(route, message, streak + 1, error, times.now())
            then = f"trying again at {outcome.retry_at}" if isinstance(outcome, DeliveryFailed) else "parked"
            logger.warning("route %s: event %d: %s; %s", route.name, message.cause, error, then)
        else:
            outcome = DeliveryMade(
                route=route.name, cause=message.cause, delivery_id=message.id, attempt=message.attempt
            )
            logger.info("route %s: event %d delivered", route.name, message.cause)
            streak = 0
        yield Result(route_consumer(route.name), message.cause, message.cause_hash, outcome)
        if not isinstance(outcome, DeliveryMade):
            return


def after_failure(
    route: Route, message: Message, streak: int, error: DeliveryError, now: datetime
) -> DeliveryFailed | WorkParked:
    """The message backs off by its own failures, and the route a little by other messages' in a row. Pure."""
    pause = 1 if error.final else min(max(1, streak - message.attempt + 1), _LONGEST_PAUSE)

    def after(failures: int) -> str:
        back_off = min(route.retry_seconds * 4 ** min(failures - 1, 20), _LONGEST_BACK_OFF)
        return times.stamp(now + timedelta(seconds=max(back_off, min(error.retry_after or 0, _LONGEST_RETRY_AFTER))))

    if error.final or message.attempt >= route.attempts:
        return WorkParked(
            consumer=route_consumer(route.name),
            cause=message.cause,
            error=f"{error} (attempt {message.attempt})",
            paused_until=after(pause),
        )
    return DeliveryFailed(
        route=route.name,
        cause=message.cause,
        attempt=message.attempt,
        error=str(error),
        retry_at=after(message.attempt),
        paused_until=after(pause),
    )
