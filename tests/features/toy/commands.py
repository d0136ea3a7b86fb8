import typer

from watchline.cli.context import application_of

from .events import LinkKept
from .projection import bookmarks


def bookmark(context: typer.Context, link: str) -> None:
    app = application_of(context)
    app.record(LinkKept(link=link))
    print(*app.read(bookmarks))
