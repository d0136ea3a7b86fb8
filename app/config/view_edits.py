"""Saving, renaming and removing views. An edit that would make the next run fail is refused."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from watchline.app.config.dependents import check_dependents
from watchline.app.config.settings import Configuration, Settings, load_settings, read_sources, rules_path
from watchline.app.config.table_editor import TableEditor
from watchline.app.config.views import SavedView, as_name, name_problem, saved_view
from watchline.app.queries.names import checked
from watchline.app.workspace import Workspace
from watchline.consumers.classifier.rules import checked_name, load_rules
from watchline.events.errors import UsageError
from watchline.text.escaping import one_line
from watchline.text.masking import tokens_masked


@contextmanager
def editing_views(workspace: Workspace) -> Iterator["ViewEditor"]:
    """Yield an editor for one edit, with the settings locked and freshly read."""
    with workspace.locked("settings"):
        yield ViewEditor(workspace)


def routes_of(settings: Settings, name: str) -> list[str]:
    """The names of the routes that send this view."""
    return [route.name for route in settings.route if route.view == name]


class ViewEditor:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.settings = load_settings(workspace)
        self._file = TableEditor(workspace.settings, "view")

    def save(self, name: str, query: str, replacing: SavedView | None = None) -> SavedView:
        views, workspace = self.settings.view, self._workspace
        view = _typed_view(name, query)
        if problem := name_problem(view.name, [other for other in views if other is not replacing]):
            raise UsageError(problem)
        rules = load_rules(rules_path(workspace, self.settings))
        before = Configuration(self.settings, rules, read_sources(workspace, self.settings, rules.kinds))
        checked(view.query, before.sources, rules)
        if not replacing:
            self._file.add(view.model_dump())
        else:
            if view.name != replacing.name:
                self._check_unused(replacing)
                self._file.set(views.index(replacing), "name", view.name, after="query")
            self._file.set(views.index(replacing), "query", view.query, after="name")
        check_dependents(workspace, before, replace(before, settings=load_settings(workspace, self._file.draft)))
        self._file.save()
        return view

    def remove(self, name: str) -> SavedView:
        self._check_unused(view := saved_view(self.settings.view, name))
        self._file.remove(self.settings.view.index(view))
        self._file.save()
        return view

    def _check_unused(self, view: SavedView) -> None:
        if routes := routes_of(self.settings, view.name):
            path = self._workspace.settings
            raise UsageError(f'the route "{routes[0]}" names the view {view.name}; change that in {path} first')


def _typed_view(name: str, query: str) -> SavedView:
    query = " ".join(one_line(query.encode(errors="replace").decode()).split())
    if tokens_masked(query) != query:
        raise UsageError("the query holds what may be a secret, and all who read can see a view; take that out")
    try:
        return SavedView(name=checked_name(as_name(name)), query=query)
    except ValueError as error:
        raise UsageError(str(error)) from None
