"""`explain` and `coverage`: showing why."""

from collections.abc import Iterator
from typing import Annotated

import typer

from watchline.app.ops import Row
from watchline.app.ops.coverage import PUSHED, named, with_holes
from watchline.app.ops.troubles import UNCHECKED
from watchline.cli.console import indexing_progress, print_json, print_table
from watchline.cli.context import JsonOption, application_of
from watchline.cli.log import Since, Until, time_range
from watchline.events import times
from watchline.events.erasures import ERASED
from watchline.events.errors import UsageError
from watchline.events.noise import REASONS
from watchline.text.escaping import one_line
from watchline.text.masking import links_masked
from watchline.text.plurals import counted

_STATES = {"gap": "possible gap", "unchecked": "not checked yet"}
_CHANGES = {
    "baseline": "baseline: recorded silently, so never classified or reported",
    "backlog": "backlog: asked for with --since",
    "completed": "completed: a damped text that an earlier release had not kept",
}


def coverage(
    context: typer.Context,
    source: Annotated[str | None, typer.Argument(metavar="SOURCE", help="An id, title or URL.  [default: all]")] = None,
    since: Since = None,
    until: Until = None,
    as_json: JsonOption = False,
) -> None:
    """Which spans of time are covered, possibly missed or failed."""
    first, last = (times.stamp(moment) if moment else "" for moment in time_range(since or None, until or None))
    if first > (now := times.stamp(times.now())):
        raise UsageError(f'--since "{since}" is in the future; give a time before {_time(now)} UTC')
    if last and first > last:
        raise UsageError("--since is later than --until; swap them")
    found = application_of(context).coverage(source, first, last)
    print_json(found) if as_json else _print_coverage(found)


def _print_coverage(found: list[Row]) -> None:
    def cells(row: Row) -> Iterator[tuple[str, ...]]:
        for span in row["spans"]:
            is_pushed = span["state"] == "unchecked" and row["push"]
            state = PUSHED if is_pushed else _STATES.get(span["state"], span["state"])
            yield row["source_id"], _time(span["from"]), _time(span["to"]), state, span["reason"]
        if not row["spans"] and row["push"]:
            yield row["source_id"], "", "", PUSHED, "it had been sent nothing"
        elif not row["spans"]:
            since = row["watched_since"]
            why = f"its first check was at {_time(since)}" if since else "never checked"
            yield row["source_id"], "", "", "not watched", why

    print_table(("SOURCE", "FROM (UTC)", "TO", "STATE", "WHY"), (line for row in found for line in cells(row)))
    unchecked = {
        row["source_id"]: [UNCHECKED] for row in found if row["state"] == "overdue" and not row["watched_since"]
    }
    if left_out := {row["source_id"]: row["not_covered"] for row in found if not row["covered"]} | unchecked:
        print("\n" + one_line(f"Not covered: {named(left_out)}"))


def _time(stamped: str) -> str:
    return stamped[:19].replace("T", " ")


def explain(
    context: typer.Context,
    words: Annotated[list[str], typer.Argument(metavar="LINK|ID|TITLE", help="A part of a title will do.")],
    source: Annotated[str | None, typer.Option(metavar="ID", help="Look only in this source.")] = None,
    count: Annotated[int, typer.Option("-n", metavar="N", min=1, help="How many items at most.")] = 10,
    as_json: JsonOption = False,
) -> None:
    """When an item was seen, how it changed, and where it went."""
    with indexing_progress("explain") as progress:
        found = application_of(context).explain(" ".join(words), source, count, progress)
    query = found["query"]
    if as_json:
        print_json(found)
    elif found["items"]:
        print(
            "\n\n".join("\n".join(one_line(links_masked(line)) for line in _history(item)) for item in found["items"])
        )
        if found["matches"] > count:
            more = counted(found["matches"] - count, "more item matches", "more items match")
            print(f"\n{more}; say more, or use --source or -n.")
    else:
        print(one_line(f'No recorded item matches "{query}".'))
        _print_absence(found, query)


def _print_absence(found: Row, query: str) -> None:
    rows = found["coverage"]
    if not found["source_known"]:
        if "://" in query:
            print("No source has that host in its address or its latest item, so it may not be watched.")
        rows = [
            row | {"spans": [span for span in row["spans"] if span["state"] != "covered"]} for row in with_holes(rows)
        ]
        if not rows:
            print("No source has a hole in its coverage. It may predate a baseline, or be newer than the last check.")
            return
    print("If it was published in a covered span, its source did not list it. Earlier, only the baseline is known.\n")
    _print_coverage(rows)


def _history(item: Row) -> Iterator[str]:
    yield item["heading"]
    yield f"  source     {item['source']} ({item['source_id']})"
    yield f"  item       {item['id']}"
    yield from (
        f"  {name:<11}{item[key]}"
        for name, key in (("link", "link"), ("id", "item_id"), ("published", "published"), ("author", "author"))
        if item[key]
    )
    if erased := item["erased"]:
        yield f"  erased     {_time(erased['at'])} UTC by {erased['by']} (event {erased['position']})"
    for number, version in enumerate(item["versions"], 1):
        yield ""
        seen = f"Seen {_time(version['seen_at'])} UTC by check {version['check_id']}"
        yield f"  {number}. {seen}, at position {version['position']}"
        yield from (f"     {label:<11}{text}" for label, text in _details(version))
    if item["rekeyed"] or item["damped"] or item["kfm_candidate"]:
        yield ""
    if (moves := item["rekeyed"]) and not item["erased"]:
        last = moves[-1]
        yield f"  Since {_time(last['at'])} its source lists it under the id {last['entry_id']} and at {last['link']}"
    if damped := item["damped"]:
        yield f"  Damped from {_time(damped['first'])}. Changes not surfaced: {damped['changes']}."
    if candidate := item["kfm_candidate"]:
        yield f"  It is a kfm-candidate, at position {candidate['position']}. {candidate['reason_in_words']}".rstrip()
        yield from (f"     delivery   {_delivery(one)}" for one in candidate["deliveries"])
    for use in item["uses"]:
        yield from ("", f"  {use['in_words']} (event {use['position']})")
        yield from (f"     delivery   {_delivery(one)}" for one in use["deliveries"])
    if item.get("story"):
        yield from _story(item["story"], item["id"])
    if item["actions"]:
        yield ""
    for action in item["actions"]:
        words = f"{action['person']} {action['in_words']}" + (f": {action['text']}" if action["text"] else "")
        yield f"  {_time(action['at'])} UTC  {words} (event {action['position']}{', undone' * action['undone']})"


def _story(story: Row, item: int) -> Iterator[str]:
    yield ""
    yield f"  Story {story['id']} has {len(story['members'])} items:"
    classes_differ = len({member["classification"] for member in story["members"]}) > 1
    for member in story["members"]:
        line = f"  {'*' if member['id'] == item else ' '} {member['id']:<9} {member['source']}: {member['heading']}"
        yield f"{line} · {member['classification']}" if classes_differ and member["classification"] else line
        yield from (f"{'':14}{words}" for words in (member["reason"], member["held_back_in_words"]) if words)


def _details(version: Row) -> Iterator[tuple[str, str]]:
    why = f"damped: {REASONS[version['reason']]}" if version["reason"] else ""
    if version["settled"]:
        why = "edited: the damped words of the version before have settled"
    yield "change", why or _CHANGES.get(version["change"]) or version["change"]
    if version["diff"] is not None and version["title"] != ERASED:
        yield from version["diff"].items() or [
            ("text", "changed in a part that the earlier version was recorded without")
        ]
    if version["article_problem"]:
        yield "article", f"not fetched: {version['article_problem']}"
    if version["classification"]:
        yield "class", version["classification"]
        yield "why", version["rationale_in_words"]
        yield "rule", version["rationale"]
        quiet = "muted" if version["muted"] else "skipped" if version["classification"] == "skip" else ""
        how = f", which counts it as {quiet}" if quiet else ""
        yield "report", f"{version['report']}{how}" if version["report"] else "none yet; it belongs to the next"
    elif version["change"] in ("new", "edited", "backlog"):
        yield "class", f"parked: {version['parked'][0]}" if version["parked"] else "none yet"
    if version["muted"]:
        yield "muted", "its source was muted when it came, so nobody was told"
    yield from (("delivery", _delivery(one)) for one in version["deliveries"])


def _delivery(one: Row) -> str:
    when, detail = f" {_time(one['at'])}" if one["at"] else "", f" ({one['detail']})" if one["detail"] else ""
    return f"{one['route']}{', in the digest' if one.get('digest') else ''}: {one['state']}{when}{detail}"
