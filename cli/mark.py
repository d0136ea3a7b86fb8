"""`mark`: what a person does with items."""

import re
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from watchline.app.inbox.marking import ActionResult
from watchline.app.inbox.saved_views import selection_named
from watchline.cli.console import print_json
from watchline.cli.context import JsonOption, application_of, group
from watchline.cli.inbox import InClass, InFolder, InSource, InView
from watchline.cli.search import As, inbox_of
from watchline.events import times
from watchline.events.errors import UsageError
from watchline.events.triage import Mark, View
from watchline.text.escaping import one_line


class _VerbAnywhere(TyperGroup):
    """Accept the verb anywhere, as people type it: `mark --as ada read 12` and `mark 12 read` both run `mark read`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = (option for command in self.commands.values() for option in command.params)
        take_value = {name for one in options if not getattr(one, "is_flag", True) for name in one.opts}
        for place, (before, word) in enumerate(zip(["", *args], args, strict=False)):
            # Take the first plain word, even if mistyped, so that a word of a note is never taken for the verb.
            if word.isalpha() and before not in take_value:
                return super().parse_args(ctx, [word, *args[:place], *args[place + 1 :]])
        return super().parse_args(ctx, args)


app = group(
    "Mark stories read, starred, snoozed, done or assigned, leave a note, or undo that. Split or merge stories.",
    cls=_VerbAnywhere,
)

Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="As `watchline inbox` shows them.")]
Alone = Annotated[bool, typer.Option("--alone", help="Only these items, and not the rest of their stories.")]

_ID = re.compile(r"(?:.*/items/|#)?([0-9]{1,18})")


def _numbers(typed: list[str]) -> list[int]:
    words = [word for argument in typed for word in re.split(r"[,\s]+", argument) if word]
    if not words:
        raise UsageError("no item's id was given; give a number that `watchline inbox` shows")
    if odd := next((word for word in words if not _ID.fullmatch(word)), None):
        raise UsageError(f'"{odd[:80]}" is not an item\'s id; give a number that `watchline inbox` shows')
    return [int(_ID.sub(r"\1", word)) for word in words]


def _show(result: ActionResult, as_json: bool) -> None:
    if as_json:
        print_json({"changed": result.count, "position": result.position})
    elif result.count:
        print(one_line(f"{result.in_words[0].upper()}{result.in_words[1:]}."))
    else:
        print("Nothing changed: that is so already.")


def _plain_mark(mark: Mark, every: View, summary: str) -> Callable[..., None]:
    """Register the command for a mark that takes only items. `every` is the view that --all selects."""

    def command(
        context: typer.Context,
        ids: Annotated[
            list[str] | None, typer.Argument(metavar="ID...", help="As `watchline inbox` shows them.")
        ] = None,
        name: As = None,
        alone: Alone = False,
        everything: Annotated[bool, typer.Option("--all", help="Every item, or all that these filters leave:")] = False,
        view: InView = None,
        source: InSource = "",
        folder: InFolder = "",
        classification: InClass = "",
        query: Annotated[str, typer.Option(metavar="QUERY", help="Only items that match.", show_default=False)] = "",
        as_json: JsonOption = False,
    ) -> None:
        if bool(ids) == everything or (ids and any((view, source, folder, classification, query))):
            raise UsageError("give the items' ids, or else --all with any filters")
        filters = [view or ""], query, source, folder, classification
        items = _numbers(ids) if ids else selection_named(application_of(context), *filters, usual=every)
        _show(inbox_of(context, name).mark(mark, items, reach="item" if alone else "story"), as_json)

    command.__doc__ = summary
    return app.command(mark)(command)


_plain_mark("read", "unread", "Mark items read, for this person.")
_plain_mark("unread", "open", "Mark items unread again.")
_plain_mark("star", "unread", "Star items, for this person.")
_plain_mark("unstar", "starred", "Take the star off items.")
_plain_mark("done", "open", "Mark items done, which takes them out of everyone's inbox.")
_plain_mark("reopen", "done", "Mark items as not done.")
_plain_mark("wake", "snoozed", "End a snooze now.")
_plain_mark("unassign", "assigned", "Assign items to nobody.")


def _mark(
    context: typer.Context, name: str | None, mark: Mark, ids: list[str], as_json: bool, alone: bool, **details: Any
) -> None:
    _show(inbox_of(context, name).mark(mark, _numbers(ids), reach="item" if alone else "story", **details), as_json)


@app.command()
def opened(context: typer.Context, ids: Ids, name: As = None, as_json: JsonOption = False) -> None:
    """Mark items read as opening them in the web app does, so that the order by interest learns from them."""
    _show(inbox_of(context, name).mark("read", _numbers(ids), reach="same", opened=True), as_json)


@app.command()
def snooze(
    context: typer.Context,
    ids: Ids,
    until: Annotated[str, typer.Option(metavar="TIME", help="A length such as 3h or 2d, a date, or a time in UTC.")],
    name: As = None,
    alone: Alone = False,
    as_json: JsonOption = False,
) -> None:
    """Take items out of this person's inbox until a time."""
    _mark(context, name, "snooze", ids, as_json, alone, until=times.typed_moment("--until", until, ahead=True))


@app.command()
def assign(
    context: typer.Context,
    ids: Ids,
    assignee: Annotated[str, typer.Option("--to", metavar="NAME", help="A member or an admin.")],
    name: As = None,
    alone: Alone = False,
    as_json: JsonOption = False,
) -> None:
    """Assign items to a person."""
    _mark(context, name, "assign", ids, as_json, alone, assignee=assignee)


@app.command("class")
def classify(
    context: typer.Context,
    ids: Ids,
    classification: Annotated[
        str, typer.Option("--to", metavar="CLASS", show_default=False, help="The right class.")
    ] = "",
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the class that the rules gave.")] = False,
    name: As = None,
    alone: Alone = False,
    as_json: JsonOption = False,
) -> None:
    """Correct the class of items."""
    if bool(classification.strip()) == reset:
        raise UsageError("give either --to CLASS or --reset")
    _mark(context, name, "classify", ids, as_json, alone, classification=classification)


@app.command()
def note(
    context: typer.Context,
    item: Annotated[str, typer.Argument(metavar="ID", help="As `watchline inbox` shows it.")],
    words: Annotated[list[str], typer.Argument(metavar="TEXT")],
    name: As = None,
    as_json: JsonOption = False,
) -> None:
    """Leave a note on an item, for the team."""
    if len(numbers := _numbers([item])) != 1:
        raise UsageError("a note is for one item; give one id")
    _show(inbox_of(context, name).note(numbers[0], " ".join(words)), as_json)


@app.command()
def split(
    context: typer.Context,
    item: Annotated[str, typer.Argument(metavar="ID", help="As `watchline inbox` shows it.")],
    name: As = None,
    as_json: JsonOption = False,
) -> None:
    """Take an item out of its story, for everyone."""
    if len(numbers := _numbers([item])) != 1:
        raise UsageError("a split is of one item; give one id")
    _show(inbox_of(context, name).split(numbers[0]), as_json)


@app.command()
def merge(context: typer.Context, ids: Ids, name: As = None, as_json: JsonOption = False) -> None:
    """Make one story of the stories of these items, for everyone."""
    _show(inbox_of(context, name).merge(_numbers(ids)), as_json)


@app.command()
def undo(
    context: typer.Context,
    position: Annotated[
        int | None, typer.Argument(metavar="[EVENT]", help="As `watchline explain` shows it.  [default: the last]")
    ] = None,
    name: As = None,
    as_json: JsonOption = False,
) -> None:
    """Take back this person's last mark or note, or an earlier one."""
    _show(inbox_of(context, name).undo(position), as_json)
