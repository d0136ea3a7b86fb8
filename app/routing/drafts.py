"""A route that is not saved yet, and the edits to `watchline.toml` that save or remove one."""

from collections.abc import Mapping
from typing import Any

from watchline.app.config.settings import load_configuration, load_settings
from watchline.app.config.table_editor import TableEditor
from watchline.app.ops import Row
from watchline.app.routing.preview import preview
from watchline.app.workspace import Workspace
from watchline.consumers.delivery.receivers.plugin import PLUGIN_ROUTES
from watchline.consumers.delivery.receivers.registry import RECEIVERS
from watchline.consumers.delivery.routes import route_named
from watchline.events.errors import FileError, UsageError
from watchline.projections.read_model import Store
from watchline.system.typed_files import key_name, keys_of

_SOME_CHAT = {"slack": "${SLACK_WEBHOOK_URL}"}


class RouteDraft:
    """The settings with one more `[[route]]`, checked as a run would check them."""

    def __init__(self, workspace: Workspace, table: Mapping[str, Any], replacing: int | None = None) -> None:
        load_configuration(workspace)  # First, so that the saved file's mistakes are not blamed on the draft.
        self._root = workspace.root
        self.file = TableEditor(workspace.settings, "route")
        if replacing is not None:
            self.file.remove(replacing)
        self.file.add(table)
        try:
            self.config = load_configuration(workspace, load_settings(workspace, self.file.draft))
        except FileError as error:
            raise UsageError(error.problem.removeprefix("route: ").removeprefix("route.")) from None
        self.route = self.config.settings.route[-1]
        if self.route.to.problem:
            raise UsageError(self.route.to.problem)

    @classmethod
    def to_try(cls, workspace: Workspace, name: str, changes: Mapping[str, Any]) -> "RouteDraft":
        """A draft of the named route with some keys changed, or of a new route, which by default goes to a chat."""
        routes = load_settings(workspace).route
        number = routes.index(route_named(routes, name, workspace.settings)) if name else None
        unused = "preview" + "".join(route.name for route in routes)
        table = {"name": unused} if number is None else _saved_table(workspace, number)
        table |= {key_name(key): value for key, value in changes.items()}
        return cls(workspace, table if table.keys() & {*RECEIVERS, *PLUGIN_ROUTES} else table | _SOME_CHAT, number)

    def preview(self, store: Store, shown: int, most_items: int | None = None) -> Row:
        return store.read(lambda state: preview(state, self._root, self.config, self.route, shown, most_items))


def _saved_table(workspace: Workspace, number: int) -> dict[str, Any]:
    return {key_name(key): value for key, value in TableEditor(workspace.settings, "route").tables()[number].items()}


def receiver_keys(workspace: Workspace, name: str) -> dict[str, Any]:
    """The keys of a saved route that say where it sends, as they are written."""
    routes = load_settings(workspace).route
    route = route_named(routes, name, workspace.settings)
    wanted = {*keys_of(type(route.to)), *(route.to.model_extra or ())} - {"template"}
    return {key: value for key, value in _saved_table(workspace, routes.index(route)).items() if key in wanted}


def add_route(workspace: Workspace, table: Mapping[str, Any]) -> None:
    """Validate and save the route. It is validated again, as the file may have changed since the preview."""
    with workspace.locked("settings"):
        RouteDraft(workspace, table).file.save()


def remove_route(workspace: Workspace, name: str) -> str:
    with workspace.locked("settings"):
        routes, file = load_settings(workspace).route, TableEditor(workspace.settings, "route")
        file.remove(routes.index(route := route_named(routes, name, workspace.settings)))
        file.save()
    return route.name
