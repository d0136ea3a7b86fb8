"""The `search` command."""

import os
import re
import sys
from collections.abc import Callable
from dataclasses import asdict
from difflib import get_close_matches
from typing import Annotated, Any, TypeVar

import typer

from watchline.app.inbox.selection import Selection
from watchline.app.inbox.service import Inbox
from watchline.app.people.accounts import Accounts
from watchline.app.people.roles import ME
from watchline.app.queries.search import Filters, SearchPage
from watchline.app.queries.syntax import SYNTAX, parse
from watchline.cli.console import indexing_progress, print_json, say
from watchline.cli.context import JsonOption, application_of, workspace_of
from watchline.cli.help import PlainHelpCommand
from watchline.cli.log import Since, Sources, Until, time_range
from watchline.projections.search.index import SearchIndex
from watchline.projections.search.snippets import Marked
from watchline.text.escaping import one_line
from watchline.text.headings import heading
from watchline.text.masking import masked


class WordsWithDashes(PlainHelpCommand):
    """Treat only exact option names as options. Otherwise `-native` would be `-n ative`, and `-html` would be `-h`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        takes_value = {
            name: not getattr(option, "is_flag", False)
            for option in self.get_params(ctx)
            for name in option.opts
            if name.startswith("-")
        }
        options: list[str] = []
        words: list[str] = []
        for argument in (rest := iter(args)):
            name = argument.partition("=")[0] if argument.startswith("--") else argument
            if argument == "--":
                words += rest
            elif count := re.fullmatch("-n=?([0-9]+)", argument):
                options += ["-n", count[1]]
            elif name in takes_value:
                options.append(argument)
                if takes_value.get(argument):
                    if (value := next(rest, None)) is None:
                        return super().parse_args(ctx, options)  # The parser reports the missing value.
                    options.append(value)
            else:
                if name == "-C":
                    say("note: here -C excludes the word C; to name a workspace, write `watchline -C DIR search`")
                elif name.startswith("--") and (close := get_close_matches(name, takes_value, n=1, cutoff=0.75)):
                    say(f"note: {name} is no option, so it is searched for; did you mean {close[0]}?")
                words.append(argument)
        return super().parse_args(ctx, [*options, "--", *words])


PARSER = WordsWithDashes

As = Annotated[
    str | None, typer.Option("--as", metavar="NAME", envvar="WATCHLINE_PERSON", help="The person.  [default: me]")
]
T = TypeVar("T")


def inbox_of(context: typer.Context, name: str | None, *, uses_marks: bool = True) -> Inbox:
    app = application_of(context)
    accounts = Accounts(app.workspace)
    person = accounts.acting_as(name) if name or uses_marks else ME
    if uses_marks and not name and (people := accounts.people()) and person not in people:
        say("note: this is the inbox of `me`; name a person with --as NAME, or set WATCHLINE_PERSON")

    def searching(work: Callable[[SearchIndex], T]) -> T:
        with indexing_progress("search") as progress:
            return work(app.workspace.search_index(progress))

    return Inbox(app, person, searching)


def search(
    context: typer.Context,
    words: Annotated[list[str], typer.Argument(metavar="QUERY", help=SYNTAX)],
    name: As = None,
    sources: Sources = None,
    classes: Annotated[
        list[str] | None, typer.Option("--class", metavar="CLASS", help="Only this class. May be repeated.")
    ] = None,
    since: Since = None,
    until: Until = None,
    count: Annotated[int, typer.Option("-n", metavar="N", min=1, max=10**9, help="How many items at most.")] = 10,
    offset: Annotated[int, typer.Option(metavar="N", min=0, max=10**9, help="Pass over this many first.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Find recorded items by their words, source, folder, class or label."""
    workspace_of(context).require_log()
    text, filters = " ".join(words), Filters(sources or (), classes or (), *time_range(since, until))
    inbox = inbox_of(context, name, uses_marks=parse(text, lambda field, typed: [typed.lower()]).uses_marks)
    page = inbox.search(Selection(query=text), filters, limit=count, offset=offset)
    for note in page.notes:
        say(f"note: {note}")
    print_json(asdict(page)) if as_json else _print_page(page, filtered=filters != Filters())


def _print_page(page: SearchPage, *, filtered: bool) -> None:
    for number, hit in enumerate(page.hits, page.offset + 1):
        standing = hit.classification or ("baseline" if hit.change == "baseline" else "not classified yet")
        standing += " · in an earlier version" * hit.earlier
        date = hit.date[:10] if hit.published else f"seen {hit.date[:10]}"
        details = (one_line(f"{hit.source_id or hit.source} · {date} · {standing}"), _shown(hit.snippet))
        print(label := f"{number}.", _shown(hit.title) or one_line(heading("", hit.snippet.text, masked(hit.link))))
        print(*(f"{'':{len(label)}} {line}\n" for line in (*details, one_line(masked(hit.link))) if line), sep="")
    if not page.total:
        print(one_line(masked(f'No recorded item matches "{page.query}"{" with these filters" if filtered else ""}.')))
        return
    total = f"{page.total:,} {'match' if page.total == 1 else 'matches'}"
    if not page.total_is_exact:
        total = f"over {total}, ranked in batches from the latest"
    if not page.hits:
        print(f"--offset {page.offset} is past the end of {total}.")
    elif len(page.hits) == page.total and page.total_is_exact:
        print(f"{total}.")
    else:
        more = f" For more: --offset {page.next_offset}" if page.next_offset else ""
        print(f"{page.offset + 1:,} to {page.offset + len(page.hits):,} of {total}.{more}")


def _shown(marked: Marked) -> str:
    """Return the text, with the matches in bold if stdout is a terminal."""
    text = marked.text
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        for start, end in reversed(marked.matches):
            text = text[:start] + typer.style(text[start:end], bold=True) + text[end:]
    return text
