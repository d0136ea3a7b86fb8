"""Sending plain-text e-mail through an SMTP server."""

import smtplib
import socket
from contextlib import closing, suppress
from email.message import EmailMessage
from email.utils import formatdate, parseaddr
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote, urlsplit

from watchline.consumers.delivery.messages import Message
from watchline.consumers.delivery.routes import Route
from watchline.events.errors import DeliveryError
from watchline.system.secrets import Secrets
from watchline.system.tls import new_tls_context

_Refusals = dict[str, tuple[int, bytes]]


def send(route: Route, message: Message, workspace: Path | None) -> None:
    """To those who do not have it yet. It counts as delivered only once all have."""
    addresses = dict.fromkeys(parseaddr(mailbox)[1] for mailbox in route.email)
    if not (recipients := [address for address in addresses if _mark(message, address) not in message.reached]):
        return
    try:
        refused = _submit(route, _letter(route, message), recipients)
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
        raise _refusal(refused, tuple(_mark(message, address) for address in recipients if address not in refused))


def _mark(message: Message, address: str) -> str:
    """The log is often shared, so it has only this of a recipient who took the mail."""
    return sha256(f"{message.id} {address.lower()}".encode()).hexdigest()[:12]


def _refusal(refused: _Refusals, reached: tuple[str, ...]) -> DeliveryError:
    """It is final once nobody is left who was only deferred."""
    each = (
        f"{'refused' if code >= 500 else 'deferred'} {address} ({_answer(code, said)})"
        for address, (code, said) in refused.items()
    )
    final = all(code >= 500 for code, _ in refused.values())
    return DeliveryError(f"the mail server {', '.join(each)}", final=final, reached=reached)


def _answer(code: int, said: bytes | str) -> str:
    return f"{code} {said if isinstance(said, str) else said.decode(errors='replace')}".strip()


def _own_name() -> str:
    """Where /etc/hosts lists the host beside localhost, its full name comes back as that."""
    full = socket.getfqdn()
    return full if "." in full and not full.startswith("localhost") else socket.gethostname()


def _letter(route: Route, message: Message) -> EmailMessage:
    letter = EmailMessage()
    letter["From"], letter["To"] = route.sender, ", ".join(route.email)
    # "=?" opens an encoded word, through which a title could smuggle a line break into the headers.
    letter["Subject"] = message.subject.replace("=?", "= ?")
    letter["Message-ID"] = f"<{message.id}@watchline.invalid>"
    letter["Date"], letter["Auto-Submitted"] = formatdate(usegmt=True), "auto-generated"
    letter.set_content(message.body, cte="quoted-printable")
    return letter


def _submit(route: Route, letter: EmailMessage, recipients: list[str]) -> _Refusals:
    try:
        server = urlsplit(Secrets(route.smtp).expanded_url())
        host, port, secure = server.hostname, server.port, server.scheme == "smtps"
    except ValueError:
        host = None
    if not host:
        raise DeliveryError("its smtp address is not valid; write smtp://host:587")
    connection = (
        smtplib.SMTP_SSL(host, port or 465, _own_name(), timeout=route.timeout_seconds, context=new_tls_context())
        if secure
        else smtplib.SMTP(host, port or 587, _own_name(), route.timeout_seconds)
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
        refused = connection.send_message(letter, to_addrs=recipients)
        with suppress(OSError):
            connection.quit()
        return refused
