"""`edition map`."""

from pathlib import Path
from typing import Annotated

import typer

from watchline.cli.console import print_json, say
from watchline.cli.context import JsonOption, group, named_file
from watchline.events.errors import UsageError
from watchline.features.editions.pictures import png
from watchline.features.editions.wardley import diagram, owm
from watchline.features.editions.wardley.analysis import gaps
from watchline.system.files import replace_file
from watchline.system.typed_files import read_text
from watchline.text.escaping import one_line

app = group("Check and draw a Wardley map. Needs no workspace.")

_File = Annotated[str, typer.Argument(metavar="FILE", help="The map, in the OWM text format.")]


@app.command()
def check(
    context: typer.Context,
    file: _File,
    analysis: Annotated[
        str | None, typer.Option(metavar="FILE", help="Its analysis.  [default: FILE's name with .md, if there is one]")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check a map, and that its analysis explains it; exit 3 if not."""
    path = Path(named_file(context, file))
    landscape = owm.read(read_text(path))
    beside = Path(named_file(context, analysis)) if analysis else path.with_suffix(".md")
    explained = beside if analysis or (beside != path and beside.is_file()) else None
    problems = sorted(landscape.problems + (gaps(landscape, read_text(explained)) if explained else []))
    anchors = sum(one.is_anchor for one in landscape.components.values())
    counts = {
        "anchors": anchors,
        "components": len(landscape.components) - anchors,
        "links": len(landscape.links),
        "evolves": len(landscape.evolves),
    }
    for level, found in (("warning", landscape.warnings), ("error", problems)):
        for line, message in found:
            say(f"{level}: {path}:{line}: {message}")
    if as_json:
        listed = {
            name: [{"line": line, "message": message} for line, message in found]
            for name, found in (("problems", problems), ("warnings", landscape.warnings))
        }
        print_json(
            {"ok": not problems, "file": str(path), "analysis": explained and str(explained), **counts, **listed}
        )
    elif not problems:
        size = ", ".join(f"{count} {name[: -1 if count == 1 else None]}" for name, count in counts.items())
        outcome = f"{explained} explains it" if explained else f"there is no {beside.name}, so no analysis was checked"
        print(one_line(f"OK: {path}: {size}; {outcome}"))
    if problems:
        raise typer.Exit(3)


@app.command()
def render(
    context: typer.Context,
    file: _File,
    out: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="OUT", help="A .svg or .png file.  [default: SVG on stdout]"),
    ] = None,
) -> None:
    """Draw a map."""
    out = None if out == Path("-") else out
    if out and out.suffix.lower() not in (".svg", ".png"):
        raise UsageError(f"-o {out}: end the name with .svg or .png")
    path = Path(named_file(context, file))
    landscape = owm.parse(read_text(path), path)
    for line, message in landscape.warnings:
        say(f"warning: {path}:{line}: {message}")
    svg = diagram.render(landscape)
    if out:
        replace_file(out, png(svg, zoom=2) if out.suffix.lower() == ".png" else svg.encode())
        say(f"Wrote {out}")
    else:
        print(svg, end="")
