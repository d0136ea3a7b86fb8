"""Pages from templates. Every value is escaped, and only an item's sanitised content is given as HTML."""

from collections.abc import Iterator
from functools import partial
from http import HTTPStatus
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from watchline import plugins
from watchline.app.people.roles import Right
from watchline.events import times
from watchline.events.errors import ForbiddenError, NotFoundError, UsageError
from watchline.projections.search.snippets import Marked
from watchline.text.escaping import one_line, web_uri
from watchline.text.masking import masked, tokens_masked
from watchline.text.plurals import counted
from watchline.web.menu import main_menu
from watchline.web.selections import query_for
from watchline.web.site import person_of

PAGE = 50

_STATUSES = ((ForbiddenError, 403), (NotFoundError, 404), (UsageError, 400))


def _shown(value: object) -> object:
    """Clean a value for a page: control characters, and those that would reorder the text, become spaces."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return "\n".join(map(one_line, value.split("\n")))
    return "" if value is None else value


def _stretches(marked: Marked) -> Iterator[tuple[str, bool]]:
    reached = 0
    for start, end in marked.matches:
        yield from ((marked.text[reached:start], False), (marked.text[start:end], True))
        reached = end
    yield marked.text[reached:], False


_TEMPLATES = Environment(
    loader=FileSystemLoader([Path(__file__).with_name("templates"), *plugins.feature_folders("templates")]),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_shown,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    "web_uri": lambda link: web_uri(link) if masked(link) == link else "",
    "masked": masked,
    "from_now": times.from_now,
    "minute": lambda stamped: stamped[:16].replace("T", " "),
    "number": "{:,}".format,
    "counted": lambda number, *nouns: counted(number, *nouns, commas=True),
    "stretches": _stretches,
    "query": query_for,
}


def page(request: Request, template: str, status: int = 200, **values: object) -> Response:
    def varied(**changes: object) -> str:
        """This page's address, with other parameters."""
        return query_for({**request.query_params, "did": None, **changes}) or "?"

    section = f"/{request.url.path.split('/')[1]}".replace("/items", "/").replace("/views", "/")
    return HTMLResponse(
        _TEMPLATES.get_template(template).render(
            values,
            person=person_of(request),
            csrf=getattr(request.state, "csrf", ""),
            log_damage=getattr(request.state, "log_damage", lambda: None),
            Right=Right,
            varied=varied,
            path=request.url.path,
            section=section,
            main_menu=partial(main_menu, getattr(request.state, "site", None), person_of(request)),
            is_later_page="before" in request.query_params,
        ),
        status,
    )


def error_page(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    else:
        status, message = (
            next((code for kind, code in _STATUSES if isinstance(error, kind)), 503),
            tokens_masked(str(error)),
        )
    phrase = HTTPStatus(status).phrase
    response = page(request, "error.html", status, title=phrase, message="" if message == phrase else message)
    response.headers.update(getattr(error, "headers", None) or {})
    return response


def number_in(request: Request, name: str) -> int | None:
    """The whole number of this name in the request's path or query."""
    written = request.path_params.get(name) or request.query_params.get(name)
    if written and not (written.isascii() and written.isdigit() and len(written) < 16):
        raise HTTPException(
            404 if name in request.path_params else 400, f'The {name} "{written[:40]}" is not a whole number.'
        )
    return int(written) if written else None
