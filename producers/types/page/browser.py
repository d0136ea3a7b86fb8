"""A headless Chromium that can reach no network, for as long as one page needs it."""

import asyncio
import logging
import os
import shutil
import threading
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from playwright.async_api import Browser, BrowserType, Error, async_playwright

from watchline.events.errors import SourceError

logger = logging.getLogger(__name__)

AT_ONCE = 2
"""The most browsers that one process runs at once, over all its threads and event loops."""

_SLOTS = threading.BoundedSemaphore(AT_ONCE)
_START_SECONDS = 60
_CLOSE_SECONDS = 5
_PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_ARGUMENTS = (
    # This also blocks numeric addresses, and traffic that bypasses the relay: WebSockets, preconnects, updates.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--js-flags=--max-old-space-size=512",
)
_VARIABLES = ("PATH", "HOME", "TMPDIR", "LANG", "LD_LIBRARY_PATH", "XDG_RUNTIME_DIR")
"""The environment variables that the browser is given. The others may hold secrets."""


@asynccontextmanager
async def started_browser() -> AsyncIterator[Browser]:
    while not _SLOTS.acquire(blocking=False):
        await asyncio.sleep(0.1)
    async with AsyncExitStack() as stack:
        stack.callback(_SLOTS.release)
        # When Playwright stops, it kills a browser that has not closed.
        playwright = await stack.enter_async_context(async_playwright())
        browser = await _launch(playwright.chromium)
        try:
            yield browser
        finally:
            with suppress(Error, TimeoutError):
                await asyncio.wait_for(browser.close(), _CLOSE_SECONDS)


async def _launch(chromium: BrowserType) -> Browser:
    """Launch Playwright's own Chromium if it is installed, or else the system's."""
    program = (
        None if Path(chromium.executable_path).exists() else next(filter(None, map(shutil.which, _PROGRAMS)), None)
    )

    async def launch(*, sandbox: bool) -> Browser:
        return await chromium.launch(
            executable_path=program,
            args=_ARGUMENTS,
            env={name: os.environ[name] for name in _VARIABLES if name in os.environ},
            chromium_sandbox=sandbox,
            timeout=_START_SECONDS * 1000,
        )

    try:
        if os.geteuid():  # Chromium has no sandbox for root.
            try:
                return await launch(sandbox=True)
            except Error as error:
                if "sandbox" not in error.message.lower().replace("chromium_sandbox", ""):
                    raise
                logger.warning("this system does not allow Chromium's sandbox, so a page's scripts run without it")
        return await launch(sandbox=False)
    except Error as error:
        problem = "none is installed" if "doesn't exist" in error.message else "it does not start"
        raise SourceError(
            f"render = true needs Chromium, and {problem}; "
            "run `playwright install --with-deps chromium`, or install your system's chromium",
            "misconfig",
        ) from None
