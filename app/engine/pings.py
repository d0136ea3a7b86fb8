"""Pings to a monitor such as Healthchecks, which raises the alarm when they stop."""

import asyncio
import logging

import httpx

from watchline.app.config.heartbeat import HeartbeatSettings
from watchline.app.engine.threads import Threads
from watchline.events.errors import SourceError
from watchline.system.http.client import USER_AGENT, Client
from watchline.system.http.failures import in_words
from watchline.system.secrets import Secrets

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 5.0


class Pinger:
    def __init__(self) -> None:
        self._threads = Threads()
        self._is_failing = False

    def start(self, settings: HeartbeatSettings, note: str = "") -> None:
        """Ping on a thread, unless the last ping is still waiting for its answer."""
        if settings.url and not self._threads.busy():
            self._threads.start("ping", lambda: self.ping(settings, note))

    def ping(self, settings: HeartbeatSettings, note: str = "") -> None:
        """Ping now, with `note` in the user agent for the monitor's log. Only the first failure in a row is logged."""
        problem = asyncio.run(_problem_pinging(settings, note)) if settings.url else ""
        if problem and not self._is_failing:
            logger.warning("heartbeat.url could not be pinged: %s", problem)
        elif self._is_failing and not problem:
            logger.info("heartbeat.url is pinged again")
        self._is_failing = bool(problem)


async def _problem_pinging(settings: HeartbeatSettings, note: str) -> str:
    """Ping, and return the problem, if any. Its text quotes neither the address nor the reply, which may repeat it."""
    headers = {"Accept": "*/*", "User-Agent": f"{USER_AGENT} ({note})" if note else USER_AGENT}
    try:
        url = httpx.URL(Secrets(settings.url).expanded_url())
        async with asyncio.timeout(_TIMEOUT_SECONDS), Client() as client:
            if client.exposes(url) and not settings.allow_http:
                return "it would go unencrypted; use https://, or set heartbeat.allow-http = true"
            async with client.stream("GET", url, headers=headers) as response:
                fix = "; give the address that it redirects to" * response.is_redirect
                return "" if response.is_success else f"HTTP {response.status_code}{fix}"
    except SourceError as error:
        return str(error)
    except TimeoutError:
        return f"no answer within {_TIMEOUT_SECONDS:g} s"
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):
        return "it is not a valid http(s) URL"
    except (httpx.HTTPError, OSError) as error:
        return in_words(error)
