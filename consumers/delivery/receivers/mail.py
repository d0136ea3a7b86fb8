"""Sending e-mail, as HTML with a text part, through an SMTP server."""

import re
import smtplib
import socket
from contextlib import closing, suppress
from email.message import EmailMessage
from email.utils import formatdate, parseaddr
from hashlib import sha256
from typing import Annotated
from urllib.parse import unquote, urlsplit

import orjson
from pydantic import Field, field_validator

from watchline.consumers.delivery.content import Content
from watchline.consumers.delivery.receivers.mail_parts import mail_parts
from watchline.consumers.delivery.receivers.receiver import Message, Receiver, SendContext
from watchline.events.errors import DeliveryError
from watchline.events.lists import ONE_OR_MANY
from watchline.system.secrets import Secrets
from watchline.system.tls import new_tls_context
from watchline.text.masking import SECRET_NAME

_Refusals = dict[str, tuple[int, bytes]]


class MailReceiver(Receiver, frozen=True):
    name = "email"
    max_chars = 500_000
    has_recipients = True
    is_for_people = True

    email: Annotated[tuple[str, ...], ONE_OR_MANY] = ()
    sender: str = Field(default="", alias="from")
    smtp: str = ""

    @field_validator("smtp")
    @classmethod
    def _is_a_mail_server(cls, url: str) -> str:
        if url and not SECRET_NAME.fullmatch(url) and urlsplit(url).scheme not in ("smtp", "smtps"):
            raise ValueError('write it as "smtp://user:${PASSWORD}@host:587", or smtps:// for TLS from the start')
        return url

    @field_validator("email", "sender")
    @classmethod
    def _are_mailboxes(cls, value: str | tuple[str, ...]) -> str | tuple[str, ...]:
        for address in filter(None, [value] if isinstance(value, str) else value):
            if not re.fullmatch(r"[^@\s<>,]+@[^@\s<>,]+|[^@<>,\r\n]*<[^@\s<>,]+@[^@\s<>,]+>", address):
                raise ValueError(f'"{address}" is not one address; for several, write ["a@example.org", "b@…"]')
        return value

    @property
    def address(self) -> str:
        return self.smtp

    def render(self, content: Content, limit: int) -> str:
        return orjson.dumps(mail_parts(content, limit, self.template)).decode()

    def send(self, message: Message, context: SendContext) -> None:
        """Send the mail to the recipients who do not have it yet. It counts as delivered only once all have it."""
        addresses = dict.fromkeys(parseaddr(mailbox)[1] for mailbox in self.email)
        recipients = [address for address in addresses if _hashed(message, address) not in message.reached]
        if not recipients:
            return
        try:
            refused = self._submit(self._email(message), recipients, context.timeout_seconds)
        except smtplib.SMTPAuthenticationError as error:
            answer = _answer(error.smtp_code, error.smtp_error)
            raise DeliveryError(f"the mail server refused the user name or password ({answer})") from None
        except smtplib.SMTPRecipientsRefused as error:
            raise _refusal(error.recipients, ()) from None
        except smtplib.SMTPResponseException as error:
            final = isinstance(error, smtplib.SMTPDataError) and error.smtp_code >= 500
            answer = _answer(error.smtp_code, error.smtp_error)
            raise DeliveryError(f"the mail server answered {answer}", final=final) from None
        except OSError as error:
            raise DeliveryError(f"could not reach the mail server ({error})") from None
        if refused:
            reached = tuple(_hashed(message, address) for address in recipients if address not in refused)
            raise _refusal(refused, reached)

    def _email(self, message: Message) -> EmailMessage:
        email = EmailMessage()
        email["From"], email["To"] = self.sender, ", ".join(self.email)
        # "=?" opens an encoded word, through which a title could smuggle a line break into the headers.
        email["Subject"] = message.subject.replace("=?", "= ?")
        email["Message-ID"] = f"<{message.id}@watchline.invalid>"
        email["Date"], email["Auto-Submitted"] = formatdate(usegmt=True), "auto-generated"
        text, html = orjson.loads(message.body)
        email.set_content(text, cte="quoted-printable")
        email.add_alternative(html, subtype="html", cte="quoted-printable")
        for part in email.iter_parts():  # `send_message` would make ">From " of a line that starts with "From ".
            part.set_payload(re.sub(r"(?m)^From ", "=46rom ", str(part.get_payload())))
        return email

    def _submit(self, email: EmailMessage, recipients: list[str], timeout_seconds: float) -> _Refusals:
        try:
            server = urlsplit(Secrets(self.smtp).expanded_url())
            host, port, secure = server.hostname, server.port, server.scheme == "smtps"
        except ValueError:
            host = None
        if not host:
            raise DeliveryError("its smtp address is not valid; write smtp://host:587")
        connection = (
            smtplib.SMTP_SSL(host, port or 465, _own_name(), timeout=timeout_seconds, context=new_tls_context())
            if secure
            else smtplib.SMTP(host, port or 587, _own_name(), timeout_seconds)
        )
        with closing(connection):
            connection.ehlo_or_helo_if_needed()
            if not secure and connection.has_extn("starttls"):
                connection.starttls(context=new_tls_context())
                secure = True
            if server.username:
                if not secure and host not in ("localhost", "127.0.0.1", "::1"):
                    raise DeliveryError("the mail server offers no TLS, so the password was not sent")
                connection.login(unquote(server.username), unquote(server.password or ""))
            refused = connection.send_message(email, to_addrs=recipients)
            with suppress(OSError):
                connection.quit()
            return refused


def _hashed(message: Message, address: str) -> str:
    """A hash that stands for a recipient's address in the log, since the log is often shared."""
    return sha256(f"{message.id} {address.lower()}".encode()).hexdigest()[:12]


def _refusal(refused: _Refusals, reached: tuple[str, ...]) -> DeliveryError:
    """The error for refused recipients. It is final unless some recipient was only deferred."""
    each = (
        f"{'refused' if code >= 500 else 'deferred'} {address} ({_answer(code, said)})"
        for address, (code, said) in refused.items()
    )
    final = all(code >= 500 for code, _ in refused.values())
    return DeliveryError(f"the mail server {', '.join(each)}", final=final, reached=reached)


def _answer(code: int, said: bytes | str) -> str:
    return f"{code} {said if isinstance(said, str) else said.decode(errors='replace')}".strip()


def _own_name() -> str:
    """This host's name. `getfqdn` gives "localhost" where /etc/hosts lists the two on one line."""
    full = socket.getfqdn()
    return full if "." in full and not full.startswith("localhost") else socket.gethostname()
