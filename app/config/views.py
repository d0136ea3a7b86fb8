"""A `[[view]]` of `watchline.toml`: a query with a name."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from watchline.app.queries.names import checked
from watchline.consumers.classifier.rules import Name, Rules
from watchline.events.errors import NotFoundError, UsageError, suggest
from watchline.events.sources import Source
from watchline.events.triage import VIEWS
from watchline.system.typed_files import TomlFile

_NAME_CHARS = 60


class SavedView(BaseModel, frozen=True, extra="forbid"):
    name: Name
    query: str


def as_name(typed: str) -> str:
    """Turn a typed name such as "Must read" into must-read."""
    return "-".join(typed.lower().replace("_", " ").split())


def saved_view(views: Sequence[SavedView], typed: str, other_names: Sequence[str] = ()) -> SavedView:
    """Return the view with this name. If there is none, the error may also suggest one of `other_names`."""
    if found := next((view for view in views if view.name in (typed, as_name(typed))), None):
        return found
    names = [*other_names, *(view.name for view in views)]
    fix = suggest(typed, names) if names else "`watchline views save NAME QUERY` makes one"
    raise NotFoundError(f'there is no view "{typed[: 2 * _NAME_CHARS]}"; {fix}')


def name_problem(name: str, others: Sequence[SavedView]) -> str:
    """Return why a view cannot have this name, or "" if it can."""
    if name in VIEWS:
        return f'"{name}" is a built-in view; choose another name'
    if any(name == other.name for other in others):
        return f'there is a view named "{name}" already; choose another name'
    return f"the name has over {_NAME_CHARS} characters; shorten it" if len(name) > _NAME_CHARS else ""


def check_views(path: Path, views: Sequence[SavedView], rules: Rules, sources: Sequence[Source]) -> None:
    """Refuse a bad name, or a query with an unknown source or class, which would leave a view empty for ever."""
    for number, view in enumerate(views):
        if problem := name_problem(view.name, views[:number]):
            raise TomlFile(path).error(("view", number, "name"), f"view.name: {problem}")
        try:
            checked(view.query, sources, rules)
        except UsageError as error:
            raise TomlFile(path).error(("view", number, "query"), f'view "{view.name}": {error}') from None
