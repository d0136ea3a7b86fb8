"""One call of Apprise, under the same rules as every other receiver.

Apprise answers only yes or no, logs addresses with their tokens, has no limit on its whole time, and sleeps when a
service asks it to wait. It has no hook for its requests either, so importing this module wraps `HTTPAdapter.send` of
`requests`. Outside an attempt, the wrapper changes nothing.
"""

import logging
import os
import re
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any
from urllib.parse import unquote

import httpx
from requests import PreparedRequest, RequestException, Response, Timeout
from requests.adapters import HTTPAdapter

from watchline.consumers.delivery.receivers.posting import UNENCRYPTED, refusal
from watchline.events.errors import DeliveryError
from watchline.system.deadlines import on_daemon_thread
from watchline.system.http.client import Client
from watchline.system.http.failures import in_words
from watchline.text.masking import HIDDEN
from watchline.text.scrubbing import Scrubber

_LIBRARIES = ("apprise", "urllib3", "oauthlib", "requests_oauthlib")

_current: ContextVar["AppriseAttempt | None"] = ContextVar("attempt", default=None)
_send = HTTPAdapter.send


class _StopError(Exception):
    """Aborts an attempt. Apprise's plugins may retry after an error of `requests`, but not after this one."""


class AppriseAttempt:
    def __init__(self, url: str, seconds: float, *, allow_http: bool) -> None:
        self._url, self._seconds, self._allow_http = url, seconds, allow_http
        self._is_over = False
        self._failure: DeliveryError | None = None
        self._verdict: DeliveryError | None = None
        self.warning = ""

    def run(self, call: Callable[[], bool]) -> None:
        """Raise DeliveryError unless the call returns True in time."""

        def work() -> bool:
            _current.set(self)
            try:
                return call()
            except _StopError:
                return False

        # A thread cannot be stopped. One that is late is abandoned, and may start no further request.
        result = on_daemon_thread(work, "apprise")
        try:
            if result.result(self._seconds):
                return
        except TimeoutError:
            self._is_over = True
            raise self._no_answer() from None
        error = self.conclude()
        raise DeliveryError(self._scrubbed(str(error)), final=error.final, retry_after=error.retry_after)

    def conclude(self) -> DeliveryError:
        """Decide which error a failure reports. Later requests, such as Matrix's logout, do not change it."""
        said = self.warning.rstrip(".") or "Apprise could not send it"
        self._verdict = self._verdict or self._failure or DeliveryError(said)
        return self._verdict

    def refuse_if_exposed(self, host: str) -> None:
        if not self._allow_http and Client().exposes(httpx.URL(scheme="http", host=host)):
            raise self._stop(DeliveryError(UNENCRYPTED.format(fix="the scheme that ends in s")))

    def request(self, adapter: HTTPAdapter, request: PreparedRequest, options: dict[str, Any]) -> Response:
        if self._is_over:
            raise _StopError
        if (url := httpx.URL(request.url or "")).scheme == "http":
            self.refuse_if_exposed(url.host)
        if options.get("verify"):
            options["verify"] = os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR") or options["verify"]
        options["timeout"] = self._seconds
        try:
            response = _send(adapter, request, **options)
        except RequestException as error:
            self._failure = self._no_answer() if isinstance(error, Timeout) else DeliveryError(in_words(error))
            raise
        # One message may take several requests, and some may fail. Only the last answer counts.
        self._failure = None if response.status_code < 300 else _refusal(response)
        if self._failure and (response.status_code == httpx.codes.TOO_MANY_REQUESTS or self._failure.retry_after):
            raise self._stop(self._failure)  # The route's retries do the waiting, not Apprise.
        return response

    def _stop(self, failure: DeliveryError) -> _StopError:
        self._failure = failure
        return _StopError()

    def _no_answer(self) -> DeliveryError:
        return DeliveryError(f"no answer within {self._seconds:g} s")

    def _scrubbed(self, text: str) -> str:
        """Hide the address's words in the text. Any of them may be a token, even the one in the host's place."""
        rest, scrubber = self._url.partition("://")[2], Scrubber()
        words = {*re.split(r"[/:@?&=#,]", rest), *re.findall(r"[\w-]{8,}", unquote(rest))}
        scrubber.learn(dict.fromkeys({*words, *map(str.lower, words)}, HIDDEN))
        return scrubber.scrub(text)


def _refusal(response: Response) -> DeliveryError:
    headers = [(name.encode(), value.encode()) for name, value in response.headers.items()]
    return refusal(httpx.Response(response.status_code, headers=headers), response.content)


def _guarded_send(adapter: HTTPAdapter, request: PreparedRequest, *args: Any, **options: Any) -> Response:
    attempt = _current.get()
    return attempt.request(adapter, request, options) if attempt else _send(adapter, request, *args, **options)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if attempt := _current.get():
            attempt.warning = record.getMessage()


HTTPAdapter.send = _guarded_send  # type: ignore[method-assign, assignment]
for _name in _LIBRARIES:
    logging.getLogger(_name).propagate = False
    logging.getLogger(_name).setLevel(logging.WARNING)
    logging.getLogger(_name).addHandler(_Warnings() if _name == "apprise" else logging.NullHandler())
