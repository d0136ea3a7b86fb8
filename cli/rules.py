"""`rules`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from watchline.app.config.rules.names import check_rule_names, with_sources
from watchline.app.config.settings import load_settings, read_sources, rules_path
from watchline.app.ops.rules_trial import RulesTrial, try_rules
from watchline.app.workspace import Workspace
from watchline.cli.console import print_json, print_table, say
from watchline.cli.context import JsonOption, application_of, group, workspace_of
from watchline.consumers.classifier.rules import FIELDS, PRESETS, load_rules, preset_named
from watchline.events.errors import UsageError
from watchline.events.sources import CATALOG_KIND
from watchline.system.typed_files import TomlFile, read_text
from watchline.text.plurals import counted

app = group("The rules that classify items.")

_BASELINE_SHOWN = _RELABELLED_SHOWN = _CANDIDATES_SHOWN = 20


@app.command()
def show(
    context: typer.Context,
    preset: Annotated[
        str, typer.Argument(metavar="PRESET", help=f"One of: {', '.join(FIELDS)}.", show_default=False)
    ] = "",
) -> None:
    """Print the workspace's rules or a preset, to start a rules file of your own from."""
    print(read_text(preset_named(preset) if preset else _in_force(workspace_of(context, must_exist=False))), end="")


def _in_force(workspace: Workspace) -> Path:
    path = rules_path(workspace, load_settings(workspace))
    # In `rules show > rules.toml`, the shell empties the file before this runs, so fall back to the default.
    return path if path.stat().st_size else PRESETS["default"]


@app.command("test")
def try_out(
    context: typer.Context,
    file: Annotated[str, typer.Argument(metavar="FILE", help="A rules file, or a preset's name.")],
    as_json: JsonOption = False,
) -> None:
    """List what other rules would move between classes, label, or make a candidate. Records nothing."""
    application = application_of(context)
    workspace = application.workspace
    places = (Path(file), workspace.root / file, PRESETS.get(file.lower()))
    if not (path := next((place for place in places if place and place.is_file()), None)):
        fix = f"`watchline rules show > rules.toml` makes one to edit, and the presets are {', '.join(FIELDS)}"
        raise UsageError(f"there is no rules file {file}; {fix}")
    changed, current = load_rules(path), load_rules(rules_path(workspace, application.settings))
    sources = read_sources(workspace, application.settings, current.kinds | changed.kinds)
    check_rule_names(TomlFile(path), changed, sources)
    changed, current = with_sources(changed, sources), with_sources(current, sources)
    trial = try_rules(application.existing_store(), current, changed)
    kinds = application.read(lambda state: {source.kind for source in state.sources.all()})
    if missing := sorted(kinds - {*changed.kinds, CATALOG_KIND, ""}):
        say(f"warning: {path} has no kind {', '.join(missing)}; a whitelist that uses it would be refused")
    if trial.timed_out:
        say(f"warning: a pattern took too long on {counted(trial.timed_out, 'item version')}, and counted as no match")
    if as_json:
        keys = ("versions", "moves", "baseline_moves", "relabelled", "candidates")
        print_json({key: getattr(trial, key) for key in keys})
        return
    print(f"Tried {counted(trial.versions, 'item version')}: {len(trial.moves) or 'none'} would move.")
    for (was, would_be), count in Counter((row["from"], row["to"]) for row in trial.moves).most_common():
        print(f"  {count} from {was} to {would_be}")
    more = f", such as these {_BASELINE_SHOWN}" if len(trial.baseline_moves) > _BASELINE_SHOWN else ""
    unclassified = f"\nOf the baseline, which was never classified, {len(trial.baseline_moves)} would differ{more}:"
    for heading, rows in (("", trial.moves), (unclassified, trial.baseline_moves[-_BASELINE_SHOWN:])):
        if rows:
            print(heading)
            cells = (
                (row["from"], row["to"], row["source_id"], row["heading"][:80], row["reason_in_words"]) for row in rows
            )
            print_table(("FROM", "TO", "SOURCE", "TITLE", "WHY"), cells)
    if trial.relabelled:
        _print_relabelled(trial)
    if trial.candidates:
        _print_candidates(trial)


def _print_candidates(trial: RulesTrial) -> None:
    print(f"\n{', and '.join(trial.candidate_changes)}, baselines included.")
    print(f"\nThe latest {_CANDIDATES_SHOWN}:" if trial.candidates[_CANDIDATES_SHOWN:] else "")
    cells = (
        ("yes" if row["candidate"] else "no longer", row["source_id"], row["heading"][:80], row["reason_in_words"])
        for row in trial.candidates[-_CANDIDATES_SHOWN:]
    )
    print_table(("CANDIDATE", "SOURCE", "TITLE", "WHY IT IS OR WAS ONE"), cells)


def _print_relabelled(trial: RulesTrial) -> None:
    print(f"\n{counted(len(trial.relabelled), 'item')} would have other labels, baselines included:")
    print(*(f"  {change}" for change in trial.label_changes), sep="\n")
    print(f"\nThe latest {_RELABELLED_SHOWN}:" if trial.relabelled[_RELABELLED_SHOWN:] else "")
    cells = (
        (", ".join(row["added"]), ", ".join(row["removed"]), row["source_id"], row["heading"][:80])
        for row in trial.relabelled[-_RELABELLED_SHOWN:]
    )
    print_table(("GAINS", "LOSES", "SOURCE", "TITLE"), cells)
