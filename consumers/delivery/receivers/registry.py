"""The kinds of receiver. A new one is a module in this folder, and a line in `RECEIVERS`."""

from pkgutil import resolve_name
from typing import cast

from watchline.consumers.delivery.receivers.receiver import Receiver

RECEIVERS = {
    "webhook": "watchline.consumers.delivery.receivers.webhook:WebhookReceiver",
    "slack": "watchline.consumers.delivery.receivers.slack:SlackReceiver",
    "email": "watchline.consumers.delivery.receivers.mail:MailReceiver",
    "notify": "watchline.consumers.delivery.receivers.notify:NotifyReceiver",
    "command": "watchline.consumers.delivery.receivers.command:CommandReceiver",
}
"""Each receiver's module is imported when a route first names it."""


def receiver_class(name: str) -> type[Receiver]:
    return cast(type[Receiver], resolve_name(RECEIVERS[name]))
