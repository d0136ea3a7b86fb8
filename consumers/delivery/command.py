"""Running a command with the message on its standard input. No shell, and no fetched text in its arguments."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from watchline.consumers.delivery.messages import Message
from watchline.consumers.delivery.routes import Route
from watchline.events.errors import DeliveryError


def send(route: Route, message: Message, workspace: Path | None) -> None:
    if workspace is None:
        raise DeliveryError("a command is run only on the log's host, from its own settings", final=True)
    withheld = set(route.withheld) - {name.strip("${}") for name in route.credential}
    environment = {name: value for name, value in os.environ.items() if name not in withheld}
    try:
        process = subprocess.Popen(
            route.command,
            cwd=workspace,
            env={**environment, "WATCHLINE_ROUTE": route.name, "WATCHLINE_DELIVERY_ID": message.id},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError as error:
        raise DeliveryError(f"{route.command[0]} cannot be started ({error.strerror})") from None
    with process:
        try:
            process.communicate(f"{message.body}\n".encode(), route.timeout_seconds)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise DeliveryError(f"{route.command[0]} was stopped after {route.timeout_seconds:g} s") from None
    if process.returncode:
        raise DeliveryError(f"{route.command[0]} exited with {process.returncode}")
