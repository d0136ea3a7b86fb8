"""Runs a page's scripts until it has settled, and refuses a page that may be half loaded.

This module advances the page's clock, and only while no request is open. So a slow machine or server changes nothing.
"""

import asyncio
import time
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import httpx
from playwright.async_api import Error, Page, Route

from watchline.events.errors import SourceError, TransportError
from watchline.events.limits import Limits
from watchline.producers.parsing.time_limit import parsed_in_time
from watchline.producers.types.page.browser import started_browser
from watchline.producers.types.page.fields import PageFields
from watchline.producers.types.page.relay import BrowserRelay, Resource
from watchline.producers.types.page.selection import PageSelection, selection_in
from watchline.text.links import is_web

_STEP_MS = 1000
_LEAST_STEPS = 5
_MOST_STEPS = 30
_STEPS_WHILE_CHANGING = 10
"""After this many steps, a text that still changes is accepted as it is, since it may show a clock."""
_PAUSE = 0.03
"""Real seconds after a step, for the work that waits on no timer."""

_DATA = ("xhr", "fetch")
_NO_PEERS = "delete window.RTCPeerConnection; delete window.webkitRTCPeerConnection; delete window.WebTransport"
_MARKUP = """most => {
    document.querySelectorAll("noscript").forEach(one => one.remove());
    return document.documentElement.outerHTML.slice(0, most + 1);
}"""


class Rendered(NamedTuple):
    html: str
    url: str


async def render(shell: Resource, relay: BrowserRelay, fields: PageFields, limits: Limits) -> Rendered:
    """Run the page's scripts, and return its HTML and address. `shell` is the page as the server sent it, in UTF-8."""
    async with started_browser() as browser:
        visit = _Visit(shell, relay, fields, limits)
        try:
            context = await browser.new_context(service_workers="block", accept_downloads=False, timezone_id="UTC")
            await context.add_init_script(_NO_PEERS)
            await context.route("**", visit.answer)
            page = await context.new_page()
            async with asyncio.timeout(limits.fetch_seconds):
                return await visit.read(page)
        except TimeoutError:
            raise visit.failure or visit.timed_out() from None
        except Error as error:
            said = error.message.partition("\n")[0][:200]
            raise visit.failure or SourceError(f"the browser could not show the page ({said})") from None
        finally:
            await visit.end()


class _Visit:
    def __init__(self, shell: Resource, relay: BrowserRelay, fields: PageFields, limits: Limits) -> None:
        self._shell: Resource | None = shell
        self._relay = relay
        self._limits = limits
        self._key, self._selector = ("items", fields.items) if fields.items else ("text", fields.text or "body")
        self._unscripted = self._selected(shell.body.decode()).texts
        self._open: dict[str, str] = {}
        """The address of each unanswered request, by its id."""
        self._not_awaited: set[str] = set()
        """Addresses whose answer the page does not report: a held request's, or a worker's script's."""
        self._fetches: set[asyncio.Task[Resource]] = set()
        self._held: list[Route] = []
        """Requests for data from a host that is not allowed. They are refused last, to see if the page changes."""
        self._blocked: set[str] = set()
        self._has_lost_data = self._has_crashed = False
        self.failure: SourceError | TransportError | None = None

    def _selected(self, html: str) -> PageSelection:
        return parsed_in_time(partial(selection_in, html, self._selector, self._limits.entries), self._limits)

    async def read(self, page: Page) -> Rendered:
        assert self._shell
        await self._listen(page)
        await page.clock.install(time=time.time() - 600)
        await page.clock.pause_at(int(time.time()))
        await page.goto(str(self._shell.url), wait_until="commit", timeout=0)
        await self._until_quiet()
        html, selection = "", None
        for step in range(1, _MOST_STEPS + 1):
            await self._advance(page, _STEP_MS)
            if step >= _LEAST_STEPS - 1:
                before, selection = selection, self._selected(html := await self._markup(page))
                if selection.is_filled and (selection == before or step >= _STEPS_WHILE_CHANGING):
                    break
        assert selection
        if self._held:
            held, self._held = self._held, []
            for route in held:
                await route.abort()
            await self._until_quiet()
            for _ in range(2):
                await self._advance(page, 20)
            self._has_lost_data |= self._selected(await self._markup(page)) != selection
        self._refuse_if_partial(selection)
        if not is_web(page.url):
            raise SourceError("a script led the browser away from the page")
        return Rendered(html, page.url)

    async def answer(self, route: Route) -> None:
        with suppress(Error):  # The browser has dropped the request, or has closed.
            await self._answer(route)
            if route.request.resource_type not in (*_DATA, "document") or route in self._held:
                self._not_awaited.add(route.request.url)

    async def end(self) -> None:
        for task in self._fetches:
            task.cancel()
        await asyncio.gather(*self._fetches, return_exceptions=True)
        self.failure = self.failure or SourceError("it has ended")

    def timed_out(self) -> SourceError:
        why, fix = "", "raise limits.fetch-seconds in watchline.toml"
        if self._fetches and (awaited := self._awaited()):
            why = f", as {self._named(awaited[0])} did not answer"
            fix += ", or add that to render_skip if the page does not need it"
        return SourceError(f"the page's scripts did not finish in {self._limits.fetch_seconds:g} s{why}; {fix}")

    async def _listen(self, page: Page) -> None:
        """Track open requests over the DevTools protocol, which reports them sooner than a Playwright route.

        The protocol reports a request before it answers the next call.
        """

        def opened(event: dict[str, Any]) -> None:
            if is_web(url := event["request"]["url"]) and event.get("type") in ("Script", "XHR", "Fetch", "Document"):
                self._open[event["requestId"]] = url

        def closed(event: dict[str, Any]) -> None:
            self._open.pop(event["requestId"], None)

        def given_up(request: Any) -> None:
            self._has_lost_data |= any(route.request == request for route in self._held)

        def crashed(_: object) -> None:
            self._has_crashed = True

        session = await page.context.new_cdp_session(page)
        session.on("Network.requestWillBeSent", opened)
        session.on("Network.responseReceived", closed)
        session.on("Network.loadingFailed", closed)
        await session.send("Network.enable")
        self._session = session
        page.on("requestfailed", given_up)
        page.on("pageerror", crashed)
        page.on("websocket", lambda _: self._blocked.add(""))
        self._page = page

    async def _answer(self, route: Route) -> None:
        request = route.request
        kind = request.resource_type
        if kind == "stylesheet":  # A bundle waits for its styles, and stops if they fail.
            return await route.fulfill(content_type="text/css", body="")
        is_page = kind == "document" and request.frame == self._page.main_frame
        if is_page and (shell := self._shell):
            self._shell = None
            return await route.fulfill(headers=shell.headers, body=shell.body)
        try:
            url = httpx.URL(request.url)
        except httpx.InvalidURL:
            return await route.abort()
        if self.failure or not (is_page or kind in ("script", *_DATA)) or self._relay.skips(url):
            return await route.abort("aborted")
        if not self._relay.allows(url):
            self._blocked.add(url.netloc.decode())
            self._has_lost_data |= is_page
            return self._held.append(route) if kind in _DATA else await route.abort("aborted")
        task = asyncio.create_task(self._relay.fetch(request.method, url, request.headers, request.post_data_buffer))
        self._fetches.add(task)
        await asyncio.wait([task])
        self._fetches.discard(task)
        if task.cancelled():
            return None
        if error := task.exception():
            self.failure = self.failure or self._failure_of(request.url, error)
            return await route.abort("aborted")
        resource = task.result()
        return await route.fulfill(status=resource.status, headers=resource.headers, body=resource.body)

    async def _advance(self, page: Page, milliseconds: int) -> None:
        try:
            await page.clock.run_for(milliseconds)
        except Error:  # Playwright re-raises what a page's timer has thrown.
            self._has_crashed = True
        await self._until_quiet()

    async def _until_quiet(self) -> None:
        was_busy = True
        while was_busy:
            was_busy = bool(self._awaited() or self._fetches)
            await asyncio.sleep(_PAUSE)
            state = await self._session.send("Runtime.evaluate", {"expression": "document.readyState"})
            if self.failure:
                raise self.failure
            was_busy |= bool(self._awaited() or self._fetches) or state["result"].get("value") == "loading"

    def _awaited(self) -> list[str]:
        return [url for url in self._open.values() if url not in self._not_awaited]

    async def _markup(self, page: Page) -> str:
        html = str(await page.evaluate(_MARKUP, self._limits.body_bytes))
        if len(html) > self._limits.body_bytes:
            raise SourceError(
                f"the page grows to over {self._limits.body_mb:g} MB; raise limits.body-mb in watchline.toml"
            )
        return html

    def _refuse_if_partial(self, selection: PageSelection) -> None:
        picked = f'{self._key} = "{self._selector}"'
        is_untouched = selection.texts == self._unscripted
        if self._blocked and (self._has_lost_data or is_untouched or not selection.is_filled):
            if not (hosts := sorted(filter(None, self._blocked))[:8]):
                raise SourceError(f"{picked} needs a WebSocket, which is never opened; watch another page", "misconfig")
            raise SourceError(
                f"the page's scripts did not fill {picked}, and were kept from {', '.join(hosts)}; "
                "add each host that it needs to render_host, and the others to render_skip",
                "misconfig",
            )
        if selection.is_loading:
            raise SourceError(f"{picked} still says that it is loading; if it always does, pick a narrower part")
        if self._has_crashed and is_untouched:
            raise SourceError(f"a script failed, and none filled {picked}; if the page needs no scripts, remove render")

    def _failure_of(self, url: str, error: BaseException) -> SourceError | TransportError:
        if isinstance(error, TransportError):
            return error
        cause = error if isinstance(error, SourceError) else SourceError(type(error).__name__)
        fix = "" if cause.outcome == "ratelimited" else "; if the page does not need it, add it to render_skip"
        return SourceError(
            f"the page could not load {self._named(url)} ({cause}){fix}", cause.outcome, cause.retry_after
        )

    def _named(self, url: str) -> str:
        return self._relay.shown(url).partition("?")[0][:200]
