"""One attempt at each message of a batch, and the event that records each attempt."""

import logging
from collections.abc import Iterator
from pathlib import Path

from watchline.consumers.delivery.messages import Batch
from watchline.consumers.delivery.receivers.receiver import Answer, Message, SendContext
from watchline.consumers.delivery.redaction import redacted
from watchline.consumers.delivery.retries import after_failure
from watchline.consumers.delivery.routes import Route
from watchline.events import times
from watchline.events.checks import Result
from watchline.events.errors import DeliveryError, WatchlineError
from watchline.events.routing import route_consumer
from watchline.events.work import DeliveryFailed, DeliveryMade

logger = logging.getLogger(__name__)


def send(route: Route, message: Message, workspace: Path | None) -> Answer | None:
    """Make one attempt. Any failure is raised as a DeliveryError with no secret in it."""
    try:
        return route.to.send(message, SendContext(route.name, route.timeout_seconds, workspace, route.withheld))
    except DeliveryError as error:
        said = redacted(route, str(error))
        raise DeliveryError(said, final=error.final, retry_after=error.retry_after, reached=error.reached) from None
    except Exception as error:
        # The text of an unforeseen error could quote anything, an address with its token included.
        said = str(error) if isinstance(error, WatchlineError) else f"it could not be sent ({type(error).__name__})"
        raise DeliveryError(redacted(route, said)) from None


def send_batch(batch: Batch, workspace: Path | None) -> Iterator[Result]:
    """Send the messages in order, and yield each result.

    Stop at the first failure or, for a route that was failing, at the first success. The rest stay pending.
    """
    route, streak = batch.route, batch.streak
    for message in batch.messages:
        try:
            answer = send(route, message, workspace)
        except DeliveryError as error:
            streak += 1
            goes_on = bool(batch.streak) and message is not batch.messages[-1] and not error.retry_after
            # If some recipients were reached, do not pause: they should not wait for one whose mail is refused.
            pause = not (goes_on or error.reached)
            result = failed(route, message, streak, error, pause=pause)
            then = "it will be tried again" if isinstance(result.payload, DeliveryFailed) else "parked"
            logger.warning("route %s: event %d: %s; %s", route.name, message.cause, error, then)
        else:
            goes_on = not batch.streak
            result = delivered(route, message, answer)
        yield result
        if not goes_on:
            return


def delivered(route: Route, message: Message, answer: Answer | None) -> Result:
    """Log that the message was accepted, and return the result to record."""
    logger.info("route %s: event %d delivered", route.name, message.cause)
    made = DeliveryMade(
        route=route.name, cause=message.cause, delivery_id=message.id, attempt=message.attempt, answer=answer
    )
    return Result(route_consumer(route.name), message.cause, message.cause_hash, made)


def failed(route: Route, message: Message, streak: int, error: DeliveryError, *, pause: bool = True) -> Result:
    """The result to record for a failed attempt. `streak` counts the route's failures in a row, with this one."""
    failure = after_failure(route, message.cause, message.attempt, streak, error, times.now(), pause=pause)
    return Result(route_consumer(route.name), message.cause, message.cause_hash, failure)
