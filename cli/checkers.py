"""`checkers`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from watchline.app.config.watches.trial import CheckerTrial
from watchline.cli.console import print_rows
from watchline.cli.context import JsonOption, application_of, group
from watchline.cli.watches import Pairs, fields_of
from watchline.events import times
from watchline.events.errors import FileError, UsageError, suggest
from watchline.producers import own_checkers, registry
from watchline.producers.types.plugin import SOURCES
from watchline.system.files import replace_file, storage

app = group("The types of watch, built in and your own.")

Name = Annotated[str, typer.Argument(metavar="TYPE", help="Lower-case letters, digits and underscores.")]


@app.command("list")
def list_checkers(context: typer.Context, as_json: JsonOption = False) -> None:
    """Each type, with the fields that it needs."""
    folder = application_of(context).workspace.checkers
    rows: list[dict[str, Any]] = []
    for name in (*registry.watch_names(folder), *(one.name for one in SOURCES.declared())):
        try:
            found = registry.watch_type(folder, name)
        except FileError as error:
            rows.append({"type": name, "built_in": False, "about": "", "problem": str(error)})
            continue
        assert found
        rows.append(
            {
                "type": name,
                "built_in": found.is_built_in,
                "about": found.about,
                "problem": None if found.is_built_in else _problem(folder, name),
                "lag": found.lag,
                **found.manifest.model_dump(),
            }
        )
    print_rows(rows, as_json, ("TYPE", "NEEDS", "LAG (S)", "WATCHES"), map(_cells, rows))


def _problem(folder: Path, name: str) -> str | None:
    return (SOURCES.problem(name) or None) if ":" in name else own_checkers.fault(folder, name)


def _cells(row: dict[str, Any]) -> tuple[object, ...]:
    needs = ", or ".join(" and ".join(names) for names in row.get("required", ()))
    return row["type"], needs, row.get("lag"), row["problem"] or row["about"]


@app.command()
def new(context: typer.Context, name: Name) -> None:
    """Write a checker that works, and its manifest, to change into your own."""
    folder = application_of(context).workspace.checkers
    if not own_checkers.TYPE_NAME.fullmatch(name):
        raise UsageError(f'"{name}" is not a type\'s name; use lower-case letters, digits and underscores')
    if name in registry.built_in_watches() or any(folder.glob(f"{name}.*")) or (folder / name).exists():
        raise UsageError(f'there is a type "{name}" already; choose another name')
    manifest = {
        "schema_version": 1,
        "required": [["path"]],
        "identity": ["path"],
        "checker_example": {"type": name, "path": ".", "last_checked_ts": "1"},
        "open_loop": False,
        "user_creatable": True,
        "upstream": "slack" if name.startswith("slack_") else None,
    }
    program = folder / f"{name}.py"
    replace_file(program, (Path(__file__).parents[1] / "app" / "starter" / "checker.py.txt").read_bytes())
    with storage("write", program):
        program.chmod(0o755)
    replace_file(folder / f"{name}.watch.json", f"{json.dumps(manifest, indent=2)}\n".encode())
    print(f"Created {program} and its manifest. As it is, it reports changed files. Next:")
    print(f"  watchline checkers test {name}\n  watchline watch add {name} path=FOLDER")


@app.command("test")
def try_out(
    context: typer.Context,
    name: Name,
    pairs: Pairs = None,
    credentials: Annotated[
        list[str] | None, typer.Option("--credential", metavar="NAME", help="Pass it this variable.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Hold one of your checkers to the contract; exit 3 if it breaks it."""
    application = application_of(context)
    workspace = application.workspace
    if not (found := registry.watch_type(workspace.checkers, name)):
        own = own_checkers.names(workspace.checkers)
        fix = suggest(name, own) if own else f"`watchline checkers new {name}` writes one"
        raise UsageError(f"there is no checkers/{name}.watch.json; {fix}")
    if found.is_built_in or ":" in name:
        what = "built in" if found.is_built_in else "a plug-in"
        raise UsageError(f"{name} is {what}; try a watch of it with `watchline run --feed ID --dry-run`")
    example = found.manifest.checker_example | fields_of(pairs, found.manifest.checker_example)
    try:
        since = times.epoch_micros(example.get("last_checked_ts", 1))
    except ValueError as error:
        raise UsageError(f"last_checked_ts: {error}") from None
    trial = CheckerTrial(workspace.checkers, name, tuple(credentials or ()), application.settings.limits)
    findings = list(trial.findings(example, since))
    print_rows([one._asdict() for one in findings], as_json, ("CHECK", "RESULT", "DETAIL"))
    if any(one.result == "failed" for one in findings):
        raise typer.Exit(3)
