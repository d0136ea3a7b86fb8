"""Finding the views, routes and rules that an edit would break, by running the checks that loading makes."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from watchline.app.config.routes import check_routes
from watchline.app.config.rules.names import check_rule_names
from watchline.app.config.settings import Configuration, rules_path
from watchline.app.config.views import check_views
from watchline.app.workspace import Workspace
from watchline.events.errors import FileError, UsageError
from watchline.system.typed_files import TomlFile

_MISSING = re.compile(r'there is no (?P<what>source |folder )?"(?P<name>.*)";')


def check_dependents(workspace: Workspace, before: Configuration, after: Configuration) -> None:
    """Refuse an edit that would break a view, route or rule. One that was already broken does not block the edit."""
    earlier = dict(_checks(workspace, before))
    for dependent, check in _checks(workspace, after):
        if (error := _error(check)) and not (dependent in earlier and _error(earlier[dependent])):
            raise UsageError(_refusal(dependent, error))


def _refusal(dependent: str, error: FileError) -> str:
    """Word the refusal anew, because the error's own advice assumes a typo and would mislead here."""
    if not (missing := _MISSING.search(error.problem)):
        return f"that would break {dependent} ({error.problem})"
    name = f'the folder "{missing["name"]}", which would be gone' if missing["what"] == "folder " else missing["name"]
    return f"{dependent} names {name}; change that in {error.path} first"


def _checks(workspace: Workspace, config: Configuration) -> Iterator[tuple[str, Callable[[], None]]]:
    path, rules, sources = workspace.settings, config.rules, config.sources
    for view in config.settings.view:
        yield f'the view "{view.name}"', partial(check_views, path, [view], rules, sources)
    for route in config.settings.route:
        yield f'the route "{route.name}"', partial(check_routes, path, [route], rules, sources)
    file = TomlFile(rules_path(workspace, config.settings))
    for table, number, row in rules.tables():
        alone = rules.model_copy(update={"rule": (), "skip": (), table: (row,)})
        yield f"{table} {number + 1}", partial(check_rule_names, file, alone, sources)


def _error(check: Callable[[], None]) -> FileError | None:
    try:
        check()
    except FileError as error:
        return error
    return None
