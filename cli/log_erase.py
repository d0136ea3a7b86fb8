"""`log erase`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from watchline.cli.context import application_of, login_name
from watchline.cli.prompts import confirm_or_exit
from watchline.events.errors import TransportError, UsageError
from watchline.text.escaping import one_line
from watchline.text.masking import links_masked
from watchline.text.plurals import counted

if TYPE_CHECKING:
    from watchline.app.application import Watchline
    from watchline.app.erase.orders import Order
    from watchline.app.erase.service import ErasurePlan

_OUT_OF_REACH = (
    "Out of reach: git history, backups and other copies, messages that were sent, and the source itself. "
    "If it was a secret, replace it."
)


def erase(
    context: typer.Context,
    item: Annotated[
        str | None, typer.Option(metavar="ID", help="A number, link, id or title, as for `explain`.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(metavar="ID", help="All its items. With --item, only where to look.")
    ] = None,
    allow_edits: Annotated[bool, typer.Option("--allow-edits", help="Record later edits with their text.")] = False,
    by: Annotated[
        str | None,
        typer.Option("--as", metavar="NAME", envvar="WATCHLINE_PERSON", help="Who erases.  [default: your login]"),
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Finish an erasure that was interrupted.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be erased.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Remove an item's text, or a source's, from the log and all that was made from it. It cannot be undone."""
    from watchline.app.erase import service  # The other `log` commands need none of it.
    from watchline.app.erase.orders import order_for
    from watchline.app.ops.health import Watched

    app = application_of(context, warns=False)
    store, order = app.existing_store(), service.unfinished(app)
    if resume == (item is not None or source is not None):
        raise UsageError("give --item ID or --source ID, or else --resume alone")
    if resume and not order:
        print("No erasure is unfinished.")
        return
    if not resume:
        watched, name = Watched(app.workspace), (by or "").strip() or login_name("unknown")
        asked = store.read(lambda state: order_for(state, watched, item, source, name, allows_edits=allow_edits))
        if order and (order.source_id, order.item) != (asked.source_id, asked.item):
            raise UsageError("another erasure is not finished; first run `watchline log erase --resume`")
        order = asked
    assert order
    if dry_run or not (yes or resume):
        if not dry_run:
            service.refuse_if_serving(app)
        planned = service.plan(app, order)
        if not planned.is_empty or dry_run:
            _print(_plan_in_words(app, planned, "To erase"))
        if dry_run:
            return
        if not planned.is_empty:
            confirm_or_exit("Erase it for good?", "nothing was erased")
    _finish(app, order)


def _finish(app: "Watchline", order: "Order") -> None:
    from watchline.app.erase import service

    done = service.erase(app, order)
    if done.is_empty:
        print("That is erased already." if done.erasure.items else f"The log holds no item of {order.source_id}.")
    else:
        _print(_plan_in_words(app, done, "Erased"))
        _print(_unreached_in_words(app, done))
    if app.streams and app.broadcast:
        try:
            with app.streams.errors():
                app.broadcast.publish()
        except TransportError as error:
            raise TransportError(f"{error}. Redis may still hold the text, until a `run` or `serve` uses it") from None
        print("Redis is cleaned. Its dump or append-only file holds the text until Redis next rewrites that.")


def _plan_in_words(app: "Watchline", plan: "ErasurePlan", heading: str) -> Iterator[str]:
    order, items = plan.erasure.order, len(plan.erasure.items)
    yield f"{heading}: {counted(items, 'item')} of {order.source_id}"
    yield from (f"  {words}" for words in plan.named if heading != "Erased")
    if heading != "Erased" and items > len(plan.named) > 0:
        yield f"  and {items - len(plan.named)} more"
    kinds = ", ".join(f"{count} {kind}" for kind, count in plan.types.most_common())
    yield f"  {counted(plan.types.total(), 'line')} of the log" + (f": {kinds}" if kinds else "")
    for path, changes in plan.originals.items():
        yield f"  {counted(len(changes.types), 'line')} of {app.workspace.relative(path)}"
    yield from (f"  {change.verb} {change.path}" for change in plan.files)
    yield "  the index, the search index, the snapshot and the reports are made again"
    yield f"A later edit is recorded {'with' if order.allows_edits else 'without'} its text."
    if order.item is None:
        yield f"New items are still recorded, unless you run `watchline sources pause {order.source_id}`."
    if count := len(plan.log.alike):
        yield f"Not erased: {counted(count, 'other item has', 'other items have')} the same text, link or unusual word."
        yield from (f"  {words}" for words in plan.alike)


def _unreached_in_words(app: "Watchline", plan: "ErasurePlan") -> Iterator[str]:
    from watchline.app.erase.service import unreached

    paths, is_whole = unreached(app, plan)
    if paths:
        yield "These files are yours to clean, and still quote it:"
        yield from (f"  {app.workspace.relative(path)}" for path in paths)
    if not is_whole:
        yield "The workspace has more text files than were searched for quotations."
    yield _OUT_OF_REACH
    if not app.streams:
        yield "If this workspace uses Redis, the next `run` or `serve` with --redis cleans it."


def _print(lines: Iterator[str]) -> None:
    for line in lines:
        print(one_line(links_masked(line)))
