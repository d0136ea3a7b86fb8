"""Sending to Teams, Discord, Telegram, Matrix, ntfy and the other services that Apprise knows."""

import re

from pydantic import TypeAdapter, field_validator

from watchline.consumers.delivery.content import Content, length, plain
from watchline.consumers.delivery.receivers.receiver import Message, Receiver, SendContext
from watchline.events.errors import DeliveryError
from watchline.text.masking import SECRET_NAME

_BODY = TypeAdapter(tuple[Content, int], config={"defer_build": True})


class NotifyReceiver(Receiver, frozen=True):
    name = "notify"
    max_chars = 4000
    is_for_people = True

    notify: str = ""
    allow_http: bool = False

    @field_validator("notify")
    @classmethod
    def _is_an_address(cls, url: str) -> str:
        url = url.strip()
        if url and not SECRET_NAME.fullmatch(url) and not re.match(r"[A-Za-z0-9]+://", url):
            raise ValueError('give "${NAME}", and set that variable to an Apprise address such as ntfys://host/topic')
        return url

    def render(self, content: Content, limit: int) -> str:
        """Serialize the content, with the stories that may fit. Only the sender knows the service and its limit."""
        stories, room = [], limit
        for story in content.stories:
            stories.append(story)
            if (room := room - sum(length(plain(line)) for line in story if line.role != "summary")) < 0:
                break
        return _BODY.dump_json((content._replace(event={}, stories=stories), limit)).decode()

    def send(self, message: Message, context: SendContext) -> None:
        if self.is_local and context.workspace is None:
            raise DeliveryError("a spelt-out notify address is used only on the log's host, from its own settings")
        # Imported here because loading Apprise takes half a second.
        from watchline.consumers.delivery.receivers.apprise_services import notify

        content, limit = _BODY.validate_json(message.body)
        notify(self.notify, content, limit, context.timeout_seconds, allow_http=self.allow_http)

    @property
    def address(self) -> str:
        return self.notify

    @property
    def allows_http(self) -> bool:
        return self.allow_http

    @property
    def is_local(self) -> bool:
        """True unless the address is just `${NAME}`: any part of an Apprise address may be its secret, or direct it."""
        return not SECRET_NAME.fullmatch(self.notify)
