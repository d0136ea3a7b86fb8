"""`Endpoint`, which the API's modules declare, and `Call`, which each endpoint's function is given."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import orjson
from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import Response

from watchline.app.inbox.service import Inbox
from watchline.app.people.roles import Person, Right
from watchline.events.errors import NotFoundError, UsageError
from watchline.projections.sources.numbers import number_for
from watchline.web.miniflux.catalog import Catalog, Category, Feed
from watchline.web.site import WebContext, person_of

Body = TypeVar("Body", bound=BaseModel)

NOT_FOUND = "resource not found"

_WHOLE_NUMBER = re.compile(r"\+?[0-9]{1,19}")
_FLAGS = dict.fromkeys(("1", "t", "true"), True) | dict.fromkeys(("0", "f", "false"), False)


@dataclass
class Call:
    site: WebContext
    request: Request
    body: bytes

    @property
    def person(self) -> Person:
        return person_of(self.request)

    @property
    def user_id(self) -> int:
        return user_id(self.person)

    @cached_property
    def inbox(self) -> Inbox:
        return self.site.inbox(self.person)

    @cached_property
    def catalog(self) -> Catalog:
        return self.site.read(lambda state: Catalog(state, self.site.app))

    def reload(self) -> None:
        """Reload the configuration and the catalog. Call this after changing the sources."""
        self.site.app.reload()
        vars(self).pop("catalog", None)

    def id_of(self, name: str) -> int:
        """Return the id in the path parameter `name`."""
        if not (number := whole_number(self.request.path_params[name], 0)):
            raise UsageError(f"invalid {name} ID")
        return number

    def feed(self) -> Feed:
        if not (feed := self.catalog.feeds.get(self.id_of("feed"))):
            raise NotFoundError(NOT_FOUND)
        return feed

    def category(self) -> Category:
        if not (category := self.catalog.categories.get(self.id_of("category"))):
            raise NotFoundError(NOT_FOUND)
        return category

    def texts(self, name: str) -> list[str]:
        return [value.strip() for value in self.request.query_params.getlist(name) if value.strip()]

    def text(self, name: str, default: str = "") -> str:
        return next(iter(self.texts(name)), default)

    def number(self, name: str, default: int = 0) -> int:
        return whole_number(self.text(name), default)

    def flag(self, name: str) -> bool | None:
        return _FLAGS.get(self.text(name).lower())

    def json(self, model: type[Body]) -> Body:
        try:
            return model.model_validate_json(self.body, strict=True)
        except ValidationError as error:
            first = error.errors()[0]
            raise UsageError(f"{'.'.join(map(str, first['loc'])) or 'the body'}: {first['msg']}") from None


class Endpoint(NamedTuple):
    method: str
    path: str
    respond: Callable[[Call], Response]
    right: Right | None = None
    """The right that a person needs. With None, everyone who is let in may call the endpoint."""


def user_id(person: Person) -> int:
    return number_for(person.name)


def whole_number(written: str, default: int) -> int:
    """Parse a whole number. As in Miniflux, any other text gives the default; some apps send -1 to ask for it."""
    return int(written) if _WHOLE_NUMBER.fullmatch(written) else default


def answer(content: object, status: int = 200) -> Response:
    return Response(orjson.dumps(content, option=orjson.OPT_NON_STR_KEYS), status, media_type="application/json")


def no_content() -> Response:
    return Response(status_code=204)
