"""Every kind of receiver. A new one is a line in this list."""

from watchline.consumers.delivery.receivers.command import Command
from watchline.consumers.delivery.receivers.mail import Mail
from watchline.consumers.delivery.receivers.receiver import Receiver
from watchline.consumers.delivery.receivers.slack import Slack
from watchline.consumers.delivery.receivers.webhook import Webhook

RECEIVERS: list[type[Receiver]] = [
    Webhook,
    Slack,
    Mail,
    Command,
]
