"""`sources add`, `rename`, `file`, `remove`, `import` and `export`."""

import re
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from watchline.app.sources.results import NewSource
from watchline.app.sources.service import SourceService
from watchline.cli.console import print_json, print_table, say
from watchline.cli.context import JsonOption, application_of, workspace_of
from watchline.cli.source_preview import notes, preview_document, preview_lines
from watchline.events.errors import UsageError
from watchline.events.sources import Source
from watchline.system.files import replace_file
from watchline.system.typed_files import read_bytes
from watchline.text.escaping import one_line
from watchline.text.plurals import counted

KindOption = Annotated[
    str | None, typer.Option("--kind", metavar="KIND", help="A kind from the rules.  [default: general]")
]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Show what would be added, and write nothing.")]
SourceArgument = Annotated[str, typer.Argument(metavar="ID", help="A source's id, title or URL.")]


def add(
    context: typer.Context,
    url: Annotated[
        str,
        typer.Argument(
            metavar="URL",
            help="A feed, a page, a JSON API, a sitemap, a PDF, a GitHub repository or a YouTube channel.",
        ),
    ],
    kind: KindOption = None,
    title: Annotated[str, typer.Option(metavar="TEXT", help="In place of its own.", show_default=False)] = "",
    folder: Annotated[str, typer.Option(metavar="NAME", help="The folder to file it in.", show_default=False)] = "",
    name: Annotated[str, typer.Option("--id", metavar="ID", help="In place of one made from the title.")] = "",
    pick: Annotated[int | None, typer.Option(metavar="N", help="Which of the choices found to add.")] = None,
    render: Annotated[bool, typer.Option("--render", help="Run the page's scripts, in a browser.")] = False,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="RULE", help="A selector or /pattern/ that never counts as a change.")
    ] = None,
    versions: Annotated[
        bool | None,
        typer.Option("--versions/--no-versions", help="Label items by version.  [default: if the titles are versions]"),
    ] = None,
    full_text: Annotated[
        bool, typer.Option("--full-text", help="Fetch the article of each new item of a feed.")
    ] = False,
    backfill: Annotated[
        str, typer.Option(metavar="query|host|off", help="Which of a feed's paging links to follow.  [default: query]")
    ] = "",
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
    """Work out what is at an address, show what it would record, and add it."""
    options = (
        *(("redirect-host", host) for host in redirect_host or ()),
        *([("user-agent", user_agent)] if user_agent else ()),
        *(("auth-header", one) for one in auth_header or ()),
        *(("basic-auth", one) for one in basic_auth or ()),
        *([("allow-http", "true")] if allow_http else ()),
        *([("full-text", "true")] if full_text else ()),
        *([("backfill", backfill)] if backfill else ()),
        *(("ignore", rule) for rule in ignore or ()),
    )
    service = _service(context)
    preview = service.preview(NewSource(url, title, folder, kind or "", pick, name, options, render, versions))
    if not as_json:
        for line in preview_lines(preview):
            _show(line)
    added = service.add(preview, dry_run=dry_run)
    source, workspace = added.source, workspace_of(context)
    for note in notes(preview, added, service.history(source)):
        say(f"note: {note}")
    if as_json:
        print_json({"source": _document(source), "added": added.is_new and not dry_run, **preview_document(preview)})
    elif not added.is_new:
        print(f"Already watched as {source.id}.")
    else:
        said = f"{source.id} ({source.kind}) to {workspace.settings if source.watch else workspace.whitelist}."
        baseline = "If it is new to the log, its first check takes a baseline."
        print(f"Would add {said}" if dry_run else f"Added {said} {baseline}")


def rename(
    context: typer.Context,
    name: SourceArgument,
    title: Annotated[str, typer.Argument(metavar="TITLE", help="Its new title.")],
    as_json: JsonOption = False,
) -> None:
    """Give a feed or a watch another title. Its id and its history stay."""
    source = _service(context).rename(name, title)
    if as_json:
        print_json({"source": _document(source) | {"folder": source.folder}})
    else:
        _show(f'Renamed {source.id} to "{source.title}".')


def file_in_folder(
    context: typer.Context,
    name: SourceArgument,
    folder: Annotated[str, typer.Argument(metavar="FOLDER", help="Such as 'News / Local', or '' for none.")],
    as_json: JsonOption = False,
) -> None:
    """Put a feed or a watch in a folder."""
    source = _service(context).file(name, folder)
    if as_json:
        print_json({"source": _document(source) | {"folder": source.folder}})
    else:
        _show(f'Filed {source.id} in "{source.folder}".' if source.folder else f"{source.id} is in no folder.")


def remove(
    context: typer.Context,
    names: Annotated[list[str], typer.Argument(metavar="ID", help="Each source's id, title or URL.")],
    as_json: JsonOption = False,
) -> None:
    """Stop watching feeds or watches. Their history stays."""
    removed = _service(context).remove(names)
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
    data = sys.stdin.buffer.read() if str(file) == "-" else read_bytes(file)
    done = _service(context).import_opml(data, str(file), kind or "", dry_run=dry_run)
    if as_json:
        print_json({"added": list(map(_document, done.added)), "left_out": list(map(asdict, done.left_out))})
        return
    if done.added:
        print_table(("SOURCE", "KIND", "URL"), ((one.id, one.kind, one.address) for one in done.added))
        print()
    for one in done.left_out:
        _show(f"Left out {' '.join(filter(None, (one.title, one.url))) or 'an outline'}: {one.reason}")
    did, path = "Would add" if dry_run else "Added", workspace_of(context).whitelist
    print(f"{did} {counted(len(done.added), 'source')} to {path}; {len(done.left_out)} left out.")
    if done.added and not dry_run:
        print("To find the feeds that have moved or died, run `watchline sources fix`.")


def export_opml(
    context: typer.Context,
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="[default: standard output]")] = None,
) -> None:
    """Write the whitelist as OPML, with no secret in it."""
    export = _service(context).export_opml()
    if file is None or str(file) == "-":
        sys.stdout.write(export.document.decode())
    elif file.exists() and not (file.is_file() and re.search(rb"(?i)<opml|\A\Z", read_bytes(file).replace(b"\0", b""))):
        raise UsageError(f"{file} exists and is not OPML, so it was not overwritten; name another file")
    else:
        replace_file(file.resolve(), export.document)
        print(f"Wrote {counted(len(export.sources), 'source')} to {file}.")
    for note in export.notes:
        say(f"note: {note}")


def _service(context: typer.Context) -> SourceService:
    return SourceService(application_of(context), trusted=True)


def _show(line: str) -> None:
    print(one_line(line).rstrip())


def _document(source: Source) -> dict[str, str]:
    return {"id": source.id, "title": source.title, "kind": source.kind, "url": source.address}
