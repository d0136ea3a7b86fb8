"""The judge's HTTP client. It limits time, reply size and retries, and keeps the key out of every message."""

import asyncio
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic

import httpx

from watchline.events.errors import JudgeError, SourceError, UsageError
from watchline.features.llm import usage
from watchline.features.llm.protocol import TOO_LONG, Dialect, Question, Shape, answer_in, complaint_in
from watchline.features.llm.settings import JudgeSettings
from watchline.system.http.client import Client
from watchline.system.http.failures import in_words, retry_after
from watchline.system.secrets import Secrets

REPLY_BYTES = 1 << 20

_PATH = "/chat/completions"
_HEADERS = {b"Content-Type": b"application/json", b"Accept": b"application/json", b"Accept-Encoding": b"identity"}
_TRANSIENT = (408, 409, 425, 429, 500, 502, 503, 504, 529)
_FIXES = {401: "check judge.key", 403: "check judge.key", 404: "check judge.url and judge.model"}


@dataclass(frozen=True)
class Answer(Generic[Shape]):
    value: Shape
    model: str
    """The name that the server reports, which may be more exact than the one in the settings."""
    prompt_hash: str


class _TransientError(JudgeError):
    """A failure after which another attempt may succeed."""


class Judge:
    """Asks the model questions. It remembers which request options the server refused, and its Retry-After."""

    def __init__(self, settings: JudgeSettings, sleep: Callable[[float], None] = time.sleep) -> None:
        if not settings.url or not settings.model:
            raise UsageError("there is no judge; set judge.url and judge.model in watchline.toml")
        self.settings = settings
        self.model = settings.model
        self._sleep = sleep
        self._dialect = Dialect()
        self._not_before = 0.0
        secrets = Secrets(settings.url, (("Authorization", f"Bearer {settings.key}"),) if settings.key else ())
        self.scrub = secrets.scrub
        try:
            self._url = _endpoint(secrets.expanded_url())
            self._headers = _HEADERS | secrets.expanded_headers()
        except SourceError as error:
            raise UsageError(f"judge: {error}") from None
        self._has_key = bool(settings.key or self._url.userinfo) or secrets.are_in(self._url.raw_path)

    def ask(self, question: Question[Shape]) -> Answer[Shape]:
        """Return a valid answer to the whole question, or raise `JudgeError`. An invalid answer is not retried."""
        body = self._reply(question)
        read = usage.tokens_read(body)
        # Check this before parsing: a model whose instructions were cut off seldom answers in the right form.
        if self._was_cut(question, read):
            raise usage.PromptCutError(read)
        value, model = answer_in(body, question.shape, self.scrub)
        if usage.is_uncounted(read, question) and usage.most_tokens(question) > self.settings.context_tokens:
            raise usage.UncountedPromptError(usage.most_tokens(question))
        return Answer(value, model or self.model, question.hash)

    def _was_cut(self, question: Question[Any], read: int) -> bool:
        if usage.is_too_few(read, question):
            return True
        return usage.may_be_cut(read, question) and usage.tokens_read(self._reply(usage.lengthened(question))) <= read

    def _reply(self, question: Question[Any]) -> bytes:
        attempt, pause = 1, 0.0
        while True:
            self._wait(pause)
            try:
                return self._attempt(question)
            except _TransientError as error:
                if attempt == self.settings.attempts:
                    raise JudgeError(f"{error} ({attempt} attempts)" if attempt > 1 else str(error)) from None
            attempt, pause = attempt + 1, min(2.0 ** (attempt - 1), 30)

    def _wait(self, pause: float) -> None:
        asked = self._not_before - time.monotonic()
        if asked > self.settings.timeout_seconds:
            raise JudgeError(f"the judge asked for a pause, of which {asked:.0f} s are left; try again then")
        if (seconds := max(asked, pause)) > 0:
            self._sleep(seconds)
        self._not_before = 0.0

    def _attempt(self, question: Question[Shape]) -> bytes:
        try:
            return asyncio.run(self._negotiate(question))
        except TimeoutError:
            limit = self.settings.timeout_seconds
            raise _TransientError(f"the judge did not answer within {limit:g} s; raise judge.timeout-seconds") from None
        except (httpx.HTTPError, ssl.SSLError) as error:
            fix = "; check judge.url, and that its server is up" if isinstance(error, httpx.ConnectError) else ""
            raise _TransientError(f"the judge could not be asked: {self.scrub(in_words(error))}{fix}") from None
        except (httpx.InvalidURL, UnicodeError):
            raise JudgeError("the judge's address, or one that it redirects to, is not valid") from None
        except SourceError as error:
            raise JudgeError(f"the judge could not be asked: {error}") from None

    async def _negotiate(self, question: Question[Shape]) -> bytes:
        dialect = self._dialect
        async with asyncio.timeout(self.settings.timeout_seconds), Client() as client:
            if self._has_key and not self.settings.allow_http and client.exposes(self._url):
                raise JudgeError(
                    "the judge's key would leave this machine unencrypted, so nothing was sent; "
                    "use https:// in judge.url, or set judge.allow-http = true if you trust the network"
                )
            while True:
                request = dialect.request(question, self.model, self.settings.reply_tokens)
                async with client.stream("POST", self._url, headers=self._headers, content=request) as response:
                    body = await _read(response)
                if response.is_success:
                    self._dialect = dialect
                    return body
                complaint = complaint_in(body, self.scrub)
                if not (plainer := dialect.plainer(response.status_code, complaint)):
                    raise self._refusal(response, complaint)
                dialect = plainer

    def _refusal(self, response: httpx.Response, complaint: str) -> JudgeError:
        code = response.status_code
        reason = f"the judge answered HTTP {code}" + (f" ({complaint[:300]})" if complaint else "")
        if (wait := retry_after(response)) is not None:
            self._not_before = time.monotonic() + wait
        if code in _TRANSIENT:
            return _TransientError(reason)
        fix = "lower judge.context-chars" if code == 413 or TOO_LONG.search(complaint) else _FIXES.get(code)
        if response.is_redirect:
            fix = "a redirect is not followed, so correct judge.url"
        return JudgeError(f"{reason}; {fix}" if fix else reason)


def _endpoint(base: str) -> httpx.URL:
    """The chat endpoint's URL. Providers' manuals give the address both with and without `/chat/completions`."""
    try:
        url = httpx.URL(base)
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 1 << 16:
            return url.copy_with(path=url.path.rstrip("/").removesuffix(_PATH) + _PATH)
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise UsageError("judge.url: it is not a valid http(s) address")


async def _read(response: httpx.Response) -> bytes:
    """Read the raw body, up to a limit. No compression was asked for, and decompressing could give any size."""
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > REPLY_BYTES:
            raise JudgeError(f"the judge's reply is over {REPLY_BYTES >> 20} MB")
    return bytes(body)
