"""One read-only visit to an IMAP mailbox, on a thread and within the time limit."""

import asyncio
import re
import socket
import ssl
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from ipaddress import ip_address
from typing import Any, TypeVar
from urllib.parse import urlsplit

from imapclient import IMAPClient, exceptions
from imapclient.imapclient import _literal

from watchline.events import times
from watchline.events.errors import SourceError
from watchline.system.deadlines import on_daemon_thread
from watchline.system.http.failures import in_words
from watchline.system.tls import new_tls_context

T = TypeVar("T")

_ATOM = re.compile(r"[\w.:@-]+", re.ASCII)
# RFC 5530's codes for a temporary failure, then Gmail's and Microsoft's words for one.
_TEMPORARY = re.compile(r"\[(?:UNAVAILABLE|INUSE|LIMIT|EXPUNGEISSUED|THROTTLED)\]|too many|throttled|bandwidth", re.I)


class Mailbox:
    def __init__(self, url: str, user: str, password: str, name: str, seconds: float) -> None:
        self._url = urlsplit(url)
        self._user = user
        self._password = password
        self._name = name
        self._seconds = seconds
        self._started = time.monotonic()
        self._client: Any = None
        self._is_abandoned = False
        self.validity = 0
        self.last_uid = 0
        """No message has a higher UID yet, and every message that arrives later will have one."""
        self.is_gmail = False

    async def visit(self, work: Callable[["Mailbox"], T]) -> T:
        def run() -> T:
            try:
                return self._visit(work)
            except Exception as error:
                raise _failure(error, self._seconds) from None

        # The event loop's own thread pool resolves every feed's host, and a few silent servers would fill it.
        done = on_daemon_thread(run, "mailbox")
        try:
            return await asyncio.wait_for(asyncio.wrap_future(done), self._seconds)
        except TimeoutError as error:
            raise _failure(error, self._seconds) from None
        finally:
            self._is_abandoned = True
            with suppress(OSError):
                if self._client:
                    socket.socket.shutdown(self._client.socket(), socket.SHUT_RDWR)

    @property
    def is_late(self) -> bool:
        """Whether to stop with what has been read, so that a slow server still lets each check progress."""
        return time.monotonic() - self._started > self._seconds / 2

    def search(self, keys: Sequence[str]) -> list[int]:
        # The library would send a value such as `(a` or `*` unquoted.
        sent = [key.encode() if _ATOM.fullmatch(key) else _literal(key.encode()) for key in keys]
        try:
            return sorted(self._client.search(sent, None if all(map(str.isascii, keys)) else "UTF-8"))
        except exceptions.InvalidCriteriaError as error:
            said = str(error).partition("\n")[0]
            raise SourceError(f"the server refused the query ({said}); correct it", "misconfig") from None

    def dates(self, uids: Sequence[int]) -> dict[int, int]:
        """When each message arrived, in microseconds. A message whose date cannot be read counts as arriving now."""
        dates: dict[int, datetime | None] = self._fetch(uids, "INTERNALDATE", b"INTERNALDATE")
        return {uid: times.micros((date or times.now()).isoformat()) for uid, date in dates.items()}

    def first_bytes(self, uids: Sequence[int], size: int) -> dict[int, bytes]:
        starts = self._fetch(uids, f"BODY.PEEK[]<0.{size}>", b"BODY[]")
        return {uid: (start or b"")[:size] for uid, start in starts.items()}

    def _fetch(self, uids: Sequence[int], asked: str, answered: bytes) -> dict[int, Any]:
        rows = self._client.fetch(list(uids), [asked])
        found = {uid: value for uid, row in rows.items() for key, value in row.items() if key.startswith(answered)}
        if lacking := set(uids) - found.keys():
            raise SourceError(f"the server listed message {min(lacking)} but did not send it", "ratelimited")
        return found

    def _visit(self, work: Callable[["Mailbox"], T]) -> T:
        is_tls = self._url.scheme == "imaps"
        context = new_tls_context() if is_tls else None
        client = IMAPClient(self._url.hostname, self._url.port, ssl=is_tls, ssl_context=context, timeout=self._seconds)
        self._client = client
        try:
            if self._is_abandoned:
                raise TimeoutError
            client.normalise_times = False
            if not is_tls:
                self._secure()
            self._log_in()
            self._examine()
            result = work(self)
            with suppress(OSError, exceptions.IMAPClientError):
                client.socket().settimeout(min(1, self._seconds / 10))
                client.logout()
            return result
        finally:
            with suppress(OSError):
                client.shutdown()

    def _secure(self) -> None:
        if self._client.has_capability("STARTTLS"):
            self._client.starttls(new_tls_context())
        elif not ip_address(self._client.socket().getpeername()[0]).is_loopback:
            raise SourceError("the server offers no STARTTLS, so the password was not sent; use imaps://", "misconfig")

    def _log_in(self) -> None:
        try:
            if (self._user + self._password).isascii():
                # The library quotes only the password.
                self._client.login('"' + re.sub(r'["\\]', r"\\\g<0>", self._user) + '"', self._password)
            else:
                self._client.plain_login(self._user, self._password)
        except exceptions.LoginError as error:
            if isinstance(error.__context__, exceptions.IMAPClientAbortError):
                raise error.__context__ from None
            raise _refusal(error, "the login", "check user and the credential") from None

    def _examine(self) -> None:
        self.is_gmail = self._client.has_capability("X-GM-EXT-1")
        try:
            status = self._client.select_folder(self._name, readonly=True)
        except exceptions.IMAPClientAbortError:
            raise
        except exceptions.IMAPClientError as error:
            raise _refusal(error, f'the mailbox "{self._name}"', "check mailbox") from None
        if b"UIDVALIDITY" not in status:
            raise SourceError("the server keeps no lasting UIDs for this mailbox; watch another", "misconfig")
        self.validity = status[b"UIDVALIDITY"]
        if b"UIDNEXT" in status:
            self.last_uid = status[b"UIDNEXT"] - 1
        elif status.get(b"EXISTS"):
            self.last_uid = max(self._client.search("UID *"), default=0)


def _server_text(error: Exception) -> str:
    return re.sub(r"""^(?:\w+ failed: )?(?:b(['"])(.*)\1)?""", r"\2", str(error)).rstrip(".")


def _refusal(error: Exception, what: str, fix: str) -> SourceError:
    refused = f"the server refused {what} ({_server_text(error)})"
    if _TEMPORARY.search(str(error)):
        return SourceError(refused, "ratelimited")
    return SourceError(refused) if "[SERVERBUG]" in refused else SourceError(f"{refused}; {fix}", "misconfig")


def _failure(error: Exception, seconds: float) -> Exception:
    if isinstance(error, TimeoutError):
        limit = "the limit for one fetch; raise limits.fetch-seconds in watchline.toml"
        return SourceError(f"timed out after {seconds:g} s, {limit}", "ratelimited")
    if isinstance(error, ConnectionRefusedError | socket.gaierror | ssl.SSLCertVerificationError):
        return SourceError(in_words(error))
    if isinstance(error, exceptions.IMAPClientAbortError | ConnectionError | ssl.SSLEOFError):
        return SourceError(f"the connection broke ({_server_text(error)})", "ratelimited")
    if isinstance(error, exceptions.IMAPClientError):
        return SourceError(
            f"the server said: {_server_text(error)}", "ratelimited" if _TEMPORARY.search(str(error)) else "error"
        )
    return SourceError(in_words(error)) if isinstance(error, OSError) else error
