"""How an edition's standing is printed, with what to type next."""

from pathlib import Path
from typing import Any

from watchline.cli.console import command_for
from watchline.features.editions.edition import Edition
from watchline.features.editions.summary import lines_of, question_lines
from watchline.text.escaping import one_line
from watchline.text.masking import masked


def print_standing(root: Path, edition: "Edition", found: dict[str, Any]) -> None:

    lines, command = lines_of(found), f"{command_for(root)} edition"
    whose = f" --persona {edition.persona}" * (edition.persona != "leader")
    for asked in edition.pending.values():
        lines += ["", *question_lines(asked, f"{command} decide{whose}")]
    if found["state"] == "saved" and is_held(found):
        lines += ["", f"Next: mend the draft, then {command} run{whose}"]
        lines += [f"Or let it stand: {command} publish{whose} --override REASON"]
    elif found["state"] == "saved":
        lines += ["", f"Next: {command} {'run --phase finalise' if edition.phase == 'prep' else 'publish'}{whose}"]
    elif found["state"] == "waiting":
        lines += [
            "",
            f"Questions waiting: {len(edition.pending)}. Answer them as shown and run again, or run in a terminal.",
        ]
    print("\n".join(one_line(masked(line)) for line in lines))


def is_held(found: dict[str, Any]) -> bool:
    return bool(set(found["rejected"]) - {"map-critic"}) or found["verdicts"]["links"]["verdict"] == "HELD"


def run_command(root: Path, persona: str, question: str) -> str:
    if question in ("calendar", "no-prep"):
        return "the same `edition run` command as before"
    return f"{command_for(root)} edition run" + f" --persona {persona}" * (persona != "leader")
