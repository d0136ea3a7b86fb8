"""`sources add`, `remove`, `import` and `export`."""

import re
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from watchline.app.config.opml import is_private, read_opml, with_kind, write_opml
from watchline.app.config.probe import ProbeResult, find_feed
from watchline.app.config.source_list import remove_sources
from watchline.app.config.whitelist.entry import DEFAULT_KIND, IdAllocator, NewFeed, entry_for, feed_key, web_address
from watchline.app.config.whitelist.reader import slug
from watchline.app.config.whitelist_file import WhitelistEditor
from watchline.cli.console import JsonOption, application_of, print_json, print_table, say
from watchline.events.checks import Request
from watchline.events.errors import FileError, SourceError, UsageError, WatchlineError
from watchline.events.sources import Source
from watchline.system.files import replace_file
from watchline.system.typed_files import read_bytes
from watchline.text.escaping import one_line
from watchline.text.links import is_web
from watchline.text.masking import recorded_address, tokens_masked
from watchline.text.plurals import counted

KindOption = Annotated[
    str | None, typer.Option("--kind", metavar="KIND", help="A kind from the rules.  [default: general]")
]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Show what would be added, and write nothing.")]

_LATEST = 3


def add(
    context: typer.Context,
    url: Annotated[
        str, typer.Argument(metavar="URL", help="A feed, a page, a GitHub repository or a YouTube channel.")
    ],
    kind: KindOption = None,
    title: Annotated[str, typer.Option(metavar="TEXT", help="In place of the feed's own.", show_default=False)] = "",
    name: Annotated[str, typer.Option("--id", metavar="ID", help="In place of one made from the title.")] = "",
    pick: Annotated[int | None, typer.Option(metavar="N", help="Which of the feeds found to add.")] = None,
    auth_header: Annotated[list[str] | None, typer.Option(metavar="'NAME: ${VAR}'", help="A header to send.")] = None,
    basic_auth: Annotated[list[str] | None, typer.Option(metavar="'USER:${VAR}'", help="A login to send.")] = None,
    redirect_host: Annotated[list[str] | None, typer.Option(metavar="HOST", help="A host it may redirect to.")] = None,
    allow_http: Annotated[bool, typer.Option("--allow-http", help="Send the login even over plain http.")] = False,
    user_agent: Annotated[
        str, typer.Option(metavar="TEXT", help="In place of Watchline's own.", show_default=False)
    ] = "",
    dry_run: DryRunOption = False,
    as_json: JsonOption = False,
) -> None:
    """Find the feed at an address, check that it can be read, and add it to the whitelist."""
    watchline = application_of(context)
    editor = WhitelistEditor(watchline.workspace, watchline.settings)
    whitelist = editor.read()
    taken = {one.source.id for one in whitelist.listed} | editor.watch_ids
    if name and (not slug(name) or IdAllocator(taken).free(slug(name), "") != slug(name)):
        raise UsageError(f'--id: "{name}" is taken, or has no ASCII letter or digit; choose another')
    public = tuple(("redirect-host", host) for host in redirect_host or ())
    private = (*(("auth-header", one) for one in auth_header or ()), *(("basic-auth", one) for one in basic_auth or ()))
    public += (("user-agent", user_agent),) if user_agent else ()
    private += (("allow-http", "true"),) if allow_http else ()
    wanted = NewFeed(_typed(url), title, kind=editor.kind(kind or DEFAULT_KIND), id=name, options=public + private)
    try:
        _, source = entry_for(wanted, IdAllocator(), editor.kinds, "utf-8")
        whitelist.rejected.check(title, source.url)
    except ValueError as error:
        raise UsageError(f"it cannot be added: {error}") from None
    request = Request(source=source, limits=editor.settings.limits, policy=editor.settings.fetch)
    try:
        probed = find_feed(request, whitelist.watched, pick, partial(whitelist.rejected.check, ""))
    except SourceError as error:
        raise WatchlineError(f"{recorded_address(source.url)}: {error}{_hint(source.url)}") from None
    if not as_json:
        _print_probe(probed)
    if not (chosen := probed.chosen):
        # Feeds that were requested come first: their errors say more than a refusal does.
        failed = [probed.candidates[pick - 1]] if pick else sorted(probed.problems, key=lambda one: bool(one.refusal))
        why = "; ".join(f"{recorded_address(one.url)}: {probed.problems[one]}" for one in failed[:_LATEST])
        raise WatchlineError(f"no feed could be read, so nothing was added ({why})")
    if feed := probed.feed:
        options = wanted.options if feed.logs_in else public
        wanted = replace(wanted, url=feed.url, title=title or feed.title, homepage=feed.homepage, options=options)
    if watched_as := whitelist.watched.get(feed_key(wanted.url if feed else chosen.url)):
        source = next(one.source for one in whitelist.listed if one.source.id == watched_as)
        said = f"Already watched as {source.id}."
    else:
        added = editor.add([wanted], watchline.read(lambda state: state.sources.all()), dry_run=dry_run, reclaims=name)
        if added.left_out:
            raise UsageError(f"it cannot be added: {added.left_out[0].reason}")
        [source] = added.sources
        said = f"{'Would add' if dry_run else 'Added'} {source.id} ({source.kind}) to {editor.path}."
        said += "" if dry_run else " If it is new to the log, its first check takes a baseline."
    if chosen.note:
        say(f"note: {chosen.note}")
    if as_json:
        found = [
            {
                "url": recorded_address(one.url),
                "label": one.label,
                "chosen": one == chosen,
                "problem": probed.problems.get(one),
            }
            for one in probed.candidates
        ]
        print_json({"source": _document(source), "added": not (watched_as or dry_run), "found": found})
    else:
        print(said)


def remove(
    context: typer.Context,
    names: Annotated[list[str], typer.Argument(metavar="ID", help="Each source's id, title or URL.")],
    as_json: JsonOption = False,
) -> None:
    """Stop watching feeds or watches. Their history stays."""
    watchline = application_of(context)
    removed = remove_sources(watchline.workspace, watchline.settings, names)
    if as_json:
        print_json({"removed": [_document(source) for sources in removed.values() for source in sources]})
        return
    places = (f"{', '.join(source.id for source in sources)} from {path}" for path, sources in removed.items())
    print(f"Removed {' and '.join(places)}. The history stays in the log.")


def import_opml(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An OPML file, or - for standard input.")],
    kind: KindOption = None,
    dry_run: DryRunOption = False,
    as_json: JsonOption = False,
) -> None:
    """Add the feeds of an OPML file, and list what was left out. Fetches nothing."""
    watchline = application_of(context)
    editor = WhitelistEditor(watchline.workspace, watchline.settings)
    feeds, unusable = read_opml(file, sys.stdin.buffer.read() if str(file) == "-" else read_bytes(file))
    if not (feeds or unusable):
        raise FileError(file, None, "it lists no feeds; export it from your reader again")
    known = watchline.read(lambda state: state.sources.all())
    added = editor.add(with_kind(feeds, editor.kind(kind)) if kind else feeds, known, dry_run=dry_run)
    left_out = [
        {
            "title": tokens_masked(one.title[:300]),
            "url": recorded_address(one.url)[:400],
            "reason": tokens_masked(one.reason),
        }
        for one in (*unusable, *added.left_out)
    ]
    if as_json:
        print_json({"added": list(map(_document, added.sources)), "left_out": left_out})
        return
    if added.sources:
        print_table(("SOURCE", "KIND", "URL"), ((one.id, one.kind, one.address) for one in added.sources))
        print()
    for one in left_out:
        _show(f"Left out {' '.join(filter(None, (one['title'], one['url']))) or 'an outline'}: {one['reason']}")
    did = "Would add" if dry_run else "Added"
    print(f"{did} {counted(len(added.sources), 'source')} to {editor.path}; {len(left_out)} left out.")


def export_opml(
    context: typer.Context,
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="[default: standard output]")] = None,
) -> None:
    """Write the whitelist as OPML, with no secret in it."""
    watchline = application_of(context)
    whitelist = WhitelistEditor(watchline.workspace, watchline.settings).read(must_exist=True)
    document, exported = write_opml(whitelist)
    if file is None or str(file) == "-":
        sys.stdout.write(document.decode())
    elif file.exists() and not (file.is_file() and re.search(rb"(?i)<opml|\A\Z", read_bytes(file).replace(b"\0", b""))):
        raise UsageError(f"{file} exists and is not OPML, so it was not overwritten; name another file")
    else:
        replace_file(file.resolve(), document)
        print(f"Wrote {counted(len(exported), 'source')} to {file}.")
    written = {one.id for one in exported}
    for source in (one.source for one in whitelist.listed):
        if source.id not in written:
            say(f"note: {source.id} is a local file, and was left out")
        elif is_private(source):
            say(f"note: {source.id} was written without its secret, which another reader will need")


def _typed(written: str) -> str:

    url = re.sub(r"^git@([\w.-]+):", r"https://\1/", web_address(written.strip().strip("<>")))
    if is_web(url):
        return url
    if re.match(r"[\w-]+(\.[\w-]+)+(:\d+)?([/?]|$)", url) and not Path(written).exists():
        return f"https://{url}"
    raise UsageError("give an address that starts with https:// or http://; for an OPML file, use `sources import`")


def _hint(url: str) -> str:
    is_named = re.match(r"(?i)https?://(\w+\.)?youtube\.com/(?!feeds/)", url)
    return "; for YouTube, give the address that has the channel's id: youtube.com/channel/UC…" if is_named else ""


def _print_probe(probed: ProbeResult) -> None:

    if len(probed.candidates) > 1:
        print(f"Found {len(probed.candidates)} feeds; choose another with --pick N:")
        for number, one in enumerate(probed.candidates, 1):
            problem = f"({probed.problems[one]})" if one in probed.problems else ""
            _show(
                f"{'*' if one == probed.chosen else ' '} {number}  {recorded_address(one.url)}  {one.label}  {problem}"
            )
    if feed := probed.feed:
        count = len(feed.entries)
        _show(
            f'Read "{feed.title or "Untitled"}" at {recorded_address(feed.url)}: {counted(count, "entry", "entries")}'
        )
        for entry in sorted(feed.entries, key=lambda entry: entry.published or "", reverse=True)[:_LATEST]:
            _show(f"  {(entry.published or 'undated')[:10]:<10}  {(entry.title or entry.summary)[:100]}")


def _show(line: str) -> None:

    print(one_line(line).rstrip())


def _document(source: Source) -> dict[str, str]:
    return {"id": source.id, "title": source.title, "kind": source.kind, "url": source.address}
