"""`inbox`: what a person has not read yet."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import typer

from watchline.app.inbox.saved_views import is_built_in, selection_named
from watchline.app.inbox.selection import Selection
from watchline.app.ops import Row
from watchline.app.ops.coverage import PUSHED
from watchline.app.ops.coverage import named as sources_named
from watchline.cli.console import print_json, say
from watchline.cli.context import JsonOption, application_of
from watchline.cli.search import As, WordsWithDashes, inbox_of
from watchline.events import times
from watchline.events.errors import UsageError
from watchline.events.triage import VIEWS
from watchline.text.escaping import one_line
from watchline.text.headings import cut
from watchline.text.plurals import counted

PARSER = WordsWithDashes

InView = Annotated[
    str | None, typer.Option("--view", metavar="VIEW", help=f"A saved view, or one of {', '.join(VIEWS)}.")
]
InSource = Annotated[str, typer.Option("--source", metavar="ID", help="Only this source.", show_default=False)]
InFolder = Annotated[str, typer.Option("--folder", metavar="NAME", help="Only this folder.", show_default=False)]
InClass = Annotated[str, typer.Option("--class", metavar="CLASS", help="Only this class.", show_default=False)]


def inbox(
    context: typer.Context,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[QUERY]", help="Only the items that match this query.")
    ] = None,
    name: As = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Also what is read, done, snoozed, skipped or muted.")
    ] = False,
    view: InView = None,
    source: InSource = "",
    folder: InFolder = "",
    classification: InClass = "",
    count: Annotated[
        int, typer.Option("-n", metavar="N", min=0, max=10**9, help="How many stories at most, or with --json items.")
    ] = 50,
    before: Annotated[str | None, typer.Option(metavar="N", help="Carry on from an earlier page.")] = None,
    order: Annotated[
        str | None, typer.Option("--order", metavar="ORDER", help="newest, or interest: by what you star and open.")
    ] = None,
    keep: Annotated[bool, typer.Option("--keep", help="Keep that order, here and in the web app.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List what is unread and not done, latest first or by your interests."""
    if everything and view and is_built_in(view):
        raise UsageError("--all is --view all; give only one of them")
    views = ["all" if everything else "", view or ""]
    selection = selection_named(application_of(context), views, " ".join(words or ()), source, folder, classification)
    own = inbox_of(context, name)
    if keep:
        if not order:
            raise UsageError("--keep needs the order to keep; add --order interest, or --order newest")
        application_of(context).workspace.require_log()
        own.keep_order(order)
    # JSON ignores the saved order, so that a script's pages do not depend on what a person chose in a browser.
    selection = replace(selection, order=order or ("newest" if as_json else own.kept_order()))
    page = own.page(selection, count, before, by_story=not as_json)
    for note in page["notes"]:
        say(f"note: {note}")
    if as_json:
        print_json(page)
        return
    width = max((len(str(item["id"])) for item in page["items"]), default=0)
    for item in page["items"]:
        print(f"{item['id']:>{width}}  {one_line(item['heading'])}")
        print(*(f"{'':{width}}  {one_line(line)}\n" for line in _details(item) if line), sep="")
    print(*map(one_line, _summary(page, selection)), sep="\n")


def _details(item: Row) -> Iterator[str]:
    yield " · ".join(_facts(item))
    yield item["reason"] or ""
    yield from _diff(item)
    yield item["link"]
    for other in item["others"]:
        own_class = other["classification"] if other["classification"] != item["classification"] else None
        facts = [f"+ {other['id']}  {other['source']}: {cut(other['heading'], 120)}", own_class, *_states(other)]
        yield " · ".join(filter(None, facts))
        yield from (f"  {diff}" for diff in _diff(other))
    if more := item["size"] - 1 - len(item["others"]):
        yield f"+ {more:,} more: watchline explain {item['id']}"


def _diff(item: Row) -> list[str]:
    return [cut(diff, 300) for diff in list(item["edit"]["diff"].values() if item["edit"] else ())[:2]]


def _states(item: Row) -> Iterator[str]:
    if item["change"] == "edited":
        yield "edited"
    yield from (mark for mark in ("read", "starred", "done", "muted") if item.get(mark))
    if item["held_back_from"]:
        yield f"{'edit ' * (item['change'] == 'edited')}held back from {', '.join(item['held_back_from'])}"


def _facts(item: Row) -> Iterator[str]:
    yield ", ".join(source["title"] for source in item["sources"]) or item["source"]
    yield item["classification"] or ("baseline" if item["change"] == "baseline" else "not classified yet")
    if item["higher_class"]:
        yield f"{item['higher_class']} in this story"
    yield from (label for label in item["labels"] if label != item["classification"])
    yield times.from_now(item["published"] if item["change"] == "baseline" and item["published"] else item["seen_at"])
    yield from _states(item)
    if item["snoozed_until"]:
        yield f"wakes {times.from_now(item['snoozed_until'])}"
    if item["assignee"]:
        yield f"assigned to {item['assignee']}"
    if item["notes"]:
        yield counted(item["notes"], "note")


def _summary(page: Row, selection: Selection) -> Iterator[str]:
    view = selection.view
    total, coverage = counted(page["total"], "item" if view == "all" else f"{view} item", commas=True), page["coverage"]
    if len(page["items"]) < page["shown"]:
        total += f", in {counted(len(page['items']), 'story', 'stories', commas=True)}"
    if page["shown"] == page["total"]:
        yield f"{total}." + (" To see the rest: --all" if view == "unread" and not page["total"] else "")
    else:
        yield f"{page['shown']:,} of {total}." + (f" For more: --before {page['before']}" if page["before"] else "")
    if page["order_in_words"] and page["total"]:
        yield page["order_in_words"]
    if page["skipped"]:
        yield f"The rules skipped {page['skipped']:,} more: --class skip"
    if page["muted"]:
        yield f"{page['muted']:,} more came while muted: add is:muted, or use --source ID"
    if coverage["damped"]:
        yield f"{counted(coverage['damped'], 'change was', 'changes were')} damped as noise lately: watchline damped"
    if coverage["settings_error"]:
        yield f"This may not be all: {coverage['settings_error']}"
    elif not coverage["sources"]:
        what = "This source is no longer watched" if selection.source else "No source is watched"
        yield f"{what}, so nothing new will arrive. To add one: watchline sources add URL"
    elif not coverage["has_run"] and len(coverage["pushed"]) < coverage["sources"]:
        yield "Nothing has been checked yet; run `watchline run`."
    elif coverage["not_covered"]:
        yield f"Not covered: {sources_named({one['id']: one['why'] for one in coverage['not_covered']})}."
    elif count := coverage["covered"]:
        noun = "fetched source" if coverage["pushed"] else "source"
        sources = f"The {noun} is" if count == 1 else f"All {count:,} {noun}s are"
        yield f"{sources} covered until {coverage['until'][:16].replace('T', ' ')} UTC."
    if pushed := {one["id"]: [PUSHED] for one in coverage["pushed"]}:
        yield f"Watchline has only what was sent to {sources_named(pushed)}."
