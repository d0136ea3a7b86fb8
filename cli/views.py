"""`views`."""

from typing import Annotated

import typer

from watchline.app.config.view_edits import editing_views, routes_of
from watchline.app.config.views import as_name
from watchline.cli.console import print_rows
from watchline.cli.context import JsonOption, application_of, group
from watchline.cli.search import WordsWithDashes
from watchline.text.escaping import one_line
from watchline.text.masking import tokens_masked

app = group("Queries that have a name, for the inbox, routes and Atom feeds.")

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The view.")]


@app.command("list")
def list_views(context: typer.Context, as_json: JsonOption = False) -> None:
    """Each saved view, with its query and the routes that send it."""
    settings = application_of(context).configuration.settings
    rows = [
        {"name": view.name, "query": tokens_masked(view.query), "routes": routes_of(settings, view.name)}
        for view in settings.view
    ]
    cells = ((row["name"], row["query"], ", ".join(row["routes"])) for row in rows)
    hint = "There are no saved views. `watchline views save NAME QUERY` makes one."
    print_rows(rows, as_json, ("VIEW", "QUERY", "ROUTES"), cells, if_empty=hint)


@app.command(cls=WordsWithDashes)
def save(
    context: typer.Context,
    name: NameArgument,
    words: Annotated[list[str], typer.Argument(metavar="QUERY", help="As `watchline search` takes it.")],
) -> None:
    """Add a view to watchline.toml, or give one another query."""
    workspace = (application := application_of(context)).workspace
    if not workspace.settings.exists():
        application.configuration  # noqa: B018 - it says what is wrong with a folder that is no workspace.
    with editing_views(workspace) as views:
        earlier = next((view for view in views.settings.view if view.name == as_name(name)), None)
        view = views.save(name, " ".join(words), earlier)
    print(f"Saved the view {view.name}. To see it: watchline inbox --view {view.name}")
    if earlier and earlier.query != view.query:
        print(f"Its query was: {one_line(tokens_masked(earlier.query))}")
    if routes := routes_of(views.settings, view.name):
        print(f"These routes send it: {', '.join(routes)}")


@app.command()
def remove(context: typer.Context, name: NameArgument) -> None:
    """Take a view out of watchline.toml. Its items stay."""
    with editing_views(application_of(context).workspace) as views:
        view = views.remove(name)
    print(f"Removed the view {view.name}. Its query was: {one_line(tokens_masked(view.query))}")
