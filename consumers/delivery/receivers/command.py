"""Running a command with the message on its standard input. No shell, and no fetched text in its arguments."""

import os
import shlex
from typing import Annotated

from pydantic import BeforeValidator

from watchline.consumers.delivery.content import Content
from watchline.consumers.delivery.receivers.receiver import Message, Receiver, SendContext
from watchline.events.errors import DeliveryError
from watchline.events.lists import ONE_OR_MANY
from watchline.system.processes import run_program


class CommandReceiver(Receiver, frozen=True):
    name = "command"
    max_chars = 10_000_000

    command: Annotated[
        tuple[str, ...], BeforeValidator(lambda value: shlex.split(value) if isinstance(value, str) else value)
    ] = ()
    credential: Annotated[tuple[str, ...], ONE_OR_MANY] = ()
    """The watches' credentials that the command may see. The others are removed from its environment."""

    def render(self, content: Content, limit: int) -> str:
        return content.json_within(limit)

    def send(self, message: Message, context: SendContext) -> None:
        if context.workspace is None:
            raise DeliveryError("a command is run only on the log's host, from its own settings", final=True)
        withheld = set(context.withheld) - {name.strip("${}") for name in self.credential}
        environment = {name: value for name, value in os.environ.items() if name not in withheld}
        environment |= {"WATCHLINE_ROUTE": context.route_name, "WATCHLINE_DELIVERY_ID": message.id}
        given = f"{message.body}\n".encode()
        try:
            fault = run_program(self.command, context.workspace, environment, context.timeout_seconds, given)
        except TimeoutError as error:
            fault = str(error)
        if fault:
            raise DeliveryError(fault)

    @property
    def is_local(self) -> bool:
        return True
