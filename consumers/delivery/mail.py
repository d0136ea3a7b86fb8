"""Sending plain-text e-mail through an SMTP server."""

import logging
import smtplib
from contextlib import closing, suppress
from email.message import EmailMessage
from email.utils import formatdate
from pathlib import Path
from urllib.parse import unquote, urlsplit

from watchline.consumers.delivery.messages import Message
from watchline.consumers.delivery.routes import Route
from watchline.events.errors import DeliveryError
from watchline.producers.connections import new_tls_context
from watchline.producers.secrets import Secrets

logger = logging.getLogger(__name__)


def send(route: Route, message: Message, workspace: Path | None) -> None:
    try:
        refused = _submit(route, _letter(route, message))
    except smtplib.SMTPAuthenticationError as error:
        raise DeliveryError(f"the mail server refused the user name or password ({error.smtp_code})") from None
    except smtplib.SMTPRecipientsRefused as error:
        codes = sorted({code for code, _ in error.recipients.values()})
        raise DeliveryError(f"the mail server refused every recipient ({codes[0]})", final=codes[0] >= 500) from None
    except smtplib.SMTPResponseException as error:
        final = isinstance(error, smtplib.SMTPDataError) and error.smtp_code >= 500
        said = error.smtp_error if isinstance(error.smtp_error, str) else error.smtp_error.decode(errors="replace")
        raise DeliveryError(f"the mail server answered {error.smtp_code} {said}", final=final) from None
    except OSError as error:
        raise DeliveryError(f"could not reach the mail server ({error})") from None
    if refused:
        logger.warning("route %s: the mail server refused %s and took the rest", route.name, ", ".join(refused))


def _letter(route: Route, message: Message) -> EmailMessage:
    letter = EmailMessage()
    letter["From"], letter["To"] = route.sender, ", ".join(route.email)
    # "=?" opens an encoded word, through which a title could smuggle a line break into the headers.
    letter["Subject"] = message.subject.replace("=?", "= ?")
    letter["Message-ID"] = f"<{message.id}@watchline.invalid>"
    letter["Date"], letter["Auto-Submitted"] = formatdate(usegmt=True), "auto-generated"
    letter.set_content(message.body, cte="quoted-printable")
    return letter


def _submit(route: Route, letter: EmailMessage) -> list[str]:
    try:
        server = urlsplit(Secrets(route.smtp).expanded_url())
        host, port, secure = server.hostname, server.port, server.scheme == "smtps"
    except ValueError:
        host = None
    if not host:
        raise DeliveryError("its smtp address is not valid; write smtp://host:587")
    connection = (
        smtplib.SMTP_SSL(host, port or 465, "localhost", timeout=route.timeout_seconds, context=new_tls_context())
        if secure
        else smtplib.SMTP(host, port or 587, "localhost", route.timeout_seconds)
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
        refused = list(connection.send_message(letter))
        with suppress(OSError):
            connection.quit()
        return refused
