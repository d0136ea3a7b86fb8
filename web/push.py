"""`POST /push/ID`: items for a push source. The signature is the only way in; no session or token counts here."""

import logging
import re
from dataclasses import asdict
from hashlib import sha256

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from watchline.app.push.emitting import EmitResult, PausedError, push_source
from watchline.app.push.items import TooLargeError, from_lines
from watchline.app.push.repeats import WINDOW_SECONDS, emit_once
from watchline.events import times
from watchline.events.errors import NotFoundError, UsageError, WatchlineError
from watchline.system.signatures import HEADERS, is_signed, signing_key
from watchline.text.masking import tokens_masked
from watchline.web.site import WebContext

logger = logging.getLogger(__name__)

PATH = re.compile("/push/[^/]+")

_UNSIGNED = (
    f"this is not signed with the secret of a push source of that id; check the id, the key and {', '.join(HEADERS)}"
)
"""The same answer is given for every cause, so that a stranger cannot learn which sources exist."""


def route(site: WebContext) -> Route:
    return Route("/push/{source}", _Endpoint(site).post, methods=["POST"])


class _Endpoint:
    def __init__(self, site: WebContext) -> None:
        self._site = site
        self._last_problem = ""

    async def post(self, request: Request) -> Response:
        name = request.path_params["source"].strip().lower()
        try:
            if not all(map(request.headers.get, HEADERS)):
                raise HTTPException(401, _UNSIGNED)
            body = await request.body()
            return JSONResponse(asdict(await run_in_threadpool(self._take, name, request.headers, body)))
        except ClientDisconnect:
            return Response(status_code=400)
        except HTTPException as error:
            return JSONResponse({"error": error.detail}, error.status_code)
        except WatchlineError as error:
            statuses = ((TooLargeError, 413), (UsageError, 400), (PausedError, 409))
            status = next((code for kind, code in statuses if isinstance(error, kind)), 503)
            return JSONResponse({"error": tokens_masked(str(error))}, status)

    def _take(self, name: str, headers: Headers, body: bytes) -> EmitResult:
        if not ((key := self._key(name)) and is_signed(key, headers, body)):
            raise HTTPException(401, _UNSIGNED)
        now, sent = times.now().timestamp(), headers["webhook-timestamp"]
        if not (re.fullmatch("[0-9]{1,12}", sent) and abs(now - int(sent)) <= WINDOW_SECONDS):
            fix = f"sign each attempt with the time in epoch seconds, which here is {int(now)}"
            raise HTTPException(401, f"webhook-timestamp is more than {WINDOW_SECONDS} seconds off; {fix}")
        items, digest = from_lines(body), sha256(f"{name}\n{headers['webhook-id']}\n".encode() + body).hexdigest()
        self._site.store  # noqa: B018 - it raises if the log is gone.
        return emit_once(self._site.app, name, items, digest)

    def _key(self, name: str) -> bytes | None:
        """Return the source's signing key, or None. A settings problem is only logged, since anyone may be calling."""
        self._site.app.reload()
        try:
            watch = push_source(self._site.app.configuration, name).watch
        except NotFoundError:
            return None
        except UsageError as error:
            self._warn(str(error))
            raise HTTPException(503, "Watchline cannot read its settings; the server's log says why") from None
        try:
            if watch and (secret := watch.fields.get("secret")):
                return signing_key(secret)
            self._warn(f'{name} has no secret; add secret = "${{NAME}}" to its [[watch]]')
        except (ValueError, WatchlineError) as error:
            self._warn(f"{name}: {error}")
        return None

    def _warn(self, problem: str) -> None:
        if problem != self._last_problem:
            logger.warning("a push was refused: %s", problem)
        self._last_problem = problem
