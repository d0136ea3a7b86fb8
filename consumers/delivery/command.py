"""Running a command with the message on its standard input. No shell, and no fetched text in its arguments."""

import os
from pathlib import Path

from watchline.consumers.delivery.messages import Message
from watchline.consumers.delivery.routes import Route
from watchline.events.errors import DeliveryError
from watchline.system.processes import run_program


def send(route: Route, message: Message, workspace: Path | None) -> None:
    if workspace is None:
        raise DeliveryError("a command is run only on the log's host, from its own settings", final=True)
    withheld = set(route.withheld) - {name.strip("${}") for name in route.credential}
    environment = {name: value for name, value in os.environ.items() if name not in withheld}
    environment |= {"WATCHLINE_ROUTE": route.name, "WATCHLINE_DELIVERY_ID": message.id}
    try:
        fault = run_program(route.command, workspace, environment, route.timeout_seconds, f"{message.body}\n".encode())
    except TimeoutError as error:
        fault = str(error)
    if fault:
        raise DeliveryError(fault)
