"""`rules`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from watchline.app.config.rules.names import check_rule_names, with_folders
from watchline.app.config.settings import read_sources, rules_path
from watchline.app.ops.rules_trial import RulesTrial, try_rules
from watchline.cli.console import JsonOption, application_of, group, print_json, print_table, say
from watchline.consumers.classifier.rules import PRESETS, load_rules
from watchline.events.errors import UsageError, suggest
from watchline.events.sources import CATALOG_KIND
from watchline.system.typed_files import TomlFile
from watchline.text.plurals import counted

app = group("The rules that classify items.")

_BASELINE_SHOWN = _RELABELLED_SHOWN = 20


@app.command()
def show(
    preset: Annotated[
        str,
        typer.Argument(metavar="PRESET", help="default, which is also named whole-words.", show_default=False),
    ] = "default",
) -> None:
    """Print a preset, to start a rules file of your own from."""
    if preset.lower() not in PRESETS:
        raise UsageError(f'there is no preset "{preset}"; {suggest(preset, PRESETS)}')
    print(PRESETS[preset.lower()].read_text(encoding="utf-8"), end="")


@app.command("test")
def try_out(
    context: typer.Context,
    file: Annotated[str, typer.Argument(metavar="FILE", help="A rules file, or a preset's name.")],
    as_json: JsonOption = False,
) -> None:
    """List what other rules would move between classes, or label. Records nothing."""
    application = application_of(context)
    workspace = application.workspace
    places = (Path(file), workspace.root / file, PRESETS.get(file.lower()))
    if not (path := next((place for place in places if place and place.is_file()), None)):
        raise UsageError(f"there is no rules file {file}; `watchline rules show > rules.toml` makes one to edit")
    changed, current = load_rules(path), load_rules(rules_path(workspace, application.settings))
    if any(row.sources or row.folders for rules in (changed, current) for _, _, row in rules.tables()):
        sources = read_sources(workspace, application.settings, current.kinds | changed.kinds)
        check_rule_names(TomlFile(path), changed, sources)
        changed, current = with_folders(changed, sources), with_folders(current, sources)
    trial = try_rules(application.existing_store(), current, changed)
    kinds = application.read(lambda state: {source.kind for source in state.sources.all()})
    if missing := sorted(kinds - {*changed.kinds, CATALOG_KIND, ""}):
        say(f"warning: {path} has no kind {', '.join(missing)}; a whitelist that uses it would be refused")
    if trial.timed_out:
        say(f"warning: a pattern took too long on {counted(trial.timed_out, 'item version')}, and counted as no match")
    if as_json:
        print_json({key: getattr(trial, key) for key in ("versions", "moves", "baseline_moves", "relabelled")})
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


def _print_relabelled(trial: RulesTrial) -> None:
    print(f"\n{counted(len(trial.relabelled), 'item')} would have other labels, baselines included:")
    print(*(f"  {change}" for change in trial.label_changes), sep="\n")
    print(f"\nThe latest {_RELABELLED_SHOWN}:" if trial.relabelled[_RELABELLED_SHOWN:] else "")
    cells = (
        (", ".join(row["added"]), ", ".join(row["removed"]), row["source_id"], row["heading"][:80])
        for row in trial.relabelled[-_RELABELLED_SHOWN:]
    )
    print_table(("GAINS", "LOSES", "SOURCE", "TITLE"), cells)
