"""Edits to a map's text that leave every other line, comment and position as it was. Pure."""

import re
from collections.abc import Sequence

from watchline.features.editions.events import Movement
from watchline.features.editions.wardley.owm import Component, Map, fraction, read, stage_of

FORMS = (
    "component NAME [visibility, evolution]",
    "evolve NAME TARGET",
    "NAME->NAME",
    "remove NAME",
    "remove NAME->NAME",
    "remove evolve NAME",
    "merge NAME into NAME",
)


def apply(text: str, edits: Sequence[str]) -> tuple[str, list[Movement]]:
    """The edited text, and what moved. Raises `ValueError` for the first edit that cannot be made."""
    changes = []
    for edit in (" ".join(edit.split()) for edit in edits):
        try:
            lines = text.rstrip("\n").split("\n")
            change = _edit(lines, read(text), edit)
            edited = "\n".join(lines) + "\n"
            for _, problem in read(edited).problems:
                raise ValueError(problem)
        except ValueError as error:
            raise ValueError(f"`{edit}`: {error}") from None
        if change:
            text = edited
            changes.append(change)
    return text, changes


def dated(text: str, week_ending: str) -> str:
    return re.sub(r"(?im)^(title .*week ending )\d{4}-\d\d-\d\d", rf"\g<1>{week_ending}", text, count=1)


def _edit(lines: list[str], landscape: Map, edit: str) -> Movement | None:
    if found := re.fullmatch(r"(?i)component (.+?) ?\[([^,\]]*),([^\]]*)\]", edit):
        return _place(lines, landscape, found[1], fraction(found[2]), fraction(found[3]))
    if found := re.fullmatch(r"(?i)remove evolve (.+)", edit):
        name = landscape.named(found[1]).name
        if name not in landscape.evolves:
            return None
        _delete(lines, [landscape.evolves[name].line])
        return _movement((name,), f"{name} is no longer expected to evolve")
    if found := re.fullmatch(r"(?i)evolve (.+) ([\d.]+)", edit):
        return _evolve(lines, landscape, landscape.named(found[1]), fraction(found[2]))
    if found := re.fullmatch(r"(?i)merge (.+) into (.+)", edit):
        return _remove(lines, landscape, landscape.named(found[1]), landscape.named(found[2]))
    if found := re.fullmatch(r"(?i)(remove )?(.+?) ?-> ?(.+)", edit):
        return _link(
            lines, landscape, landscape.named(found[2]).name, landscape.named(found[3]).name, wanted=not found[1]
        )
    if found := re.fullmatch(r"(?i)remove (.+)", edit):
        return _remove(lines, landscape, landscape.named(found[1]), None)
    raise ValueError(f"this is no edit; write one of: {'; '.join(FORMS)}")


def _place(lines: list[str], landscape: Map, name: str, visibility: float, evolution: float) -> Movement | None:
    position = f"[{visibility:.2f}, {evolution:.2f}]"
    if not (old := landscape.find(name)):
        if re.search(r"[\[\]{};]|->|→|//|/\*|\+['<>]", name) or not name.isprintable():
            raise ValueError("a name cannot hold brackets, arrows or comment marks")
        last = max(one.line for one in landscape.components.values() if not one.parent)
        lines.insert(last, f"component {name} {position}")
        return _movement((name,), f"{name} is new, in {stage_of(evolution)}")
    axes = {"evolution": (old.evolution, evolution)}
    if not old.parent:
        axes["visibility"] = (old.visibility, visibility)
    moves = [f"from {a:.2f} to {b:.2f} in {axis}" for axis, (a, b) in axes.items() if f"{a:.2f}" != f"{b:.2f}"]
    if not moves:
        return None
    written = f"[{evolution:.2f}]" if old.parent else position
    lines[old.line - 1] = re.sub(r"\[[^\]]*\]", written, lines[old.line - 1], count=1)
    return _movement((old.name,), f"{old.name} moves {' and '.join(moves)}")


def _evolve(lines: list[str], landscape: Map, component: Component, target: float) -> Movement | None:
    name, old = component.name, landscape.evolves.get(component.name)
    if target <= component.evolution:
        raise ValueError(f"{name} is at {component.evolution:.2f} already; give a target beyond that")
    if not old:
        lines.insert(
            max((one.line for one in landscape.evolves.values()), default=len(lines)), f"evolve {name} {target:.2f}"
        )
    elif old.target == target:
        return None
    else:
        target_at = r"(?i)(?<=[\s\[])[\d.,]+(?=\]?\s*(?:$|//|/\*|label|inertia|\())"
        lines[old.line - 1] = re.sub(target_at, f"{target:.2f}", lines[old.line - 1], count=1)
    return _movement((name,), f"{name} is heading for {target:.2f}" + (f", not {old.target:.2f}" if old else ""))


def _link(lines: list[str], landscape: Map, start: str, end: str, *, wanted: bool) -> Movement | None:
    there = [link.line for link in landscape.links if (link.start, link.end) == (start, end)]
    if wanted == bool(there):
        return None
    if wanted:
        lines.insert(max((link.line for link in landscape.links), default=len(lines)), f"{start}->{end}")
    _delete(lines, there)
    return _movement((start, end), f"{start} {'now depends' if wanted else 'no longer depends'} on {end}")


def _remove(lines: list[str], landscape: Map, gone: Component, heir: Component | None) -> Movement:
    if gone == heir:
        raise ValueError("name two components")
    pairs = {(link.start, link.end) for link in landscape.links}
    dead = [gone.line, *(one.line for name, one in landscape.evolves.items() if name == gone.name)]
    for link in (link for link in landscape.links if gone.name in (link.start, link.end)):
        start, end = (heir.name if heir and name == gone.name else name for name in (link.start, link.end))
        if start == end or (start, end) in pairs:
            dead.append(link.line)
        else:
            lines[link.line - 1] = f"{start}->{end} {_comment(lines[link.line - 1])}".rstrip()
    _delete(lines, dead)
    if heir:
        return _movement((gone.name, heir.name), f"{gone.name} merges into {heir.name}")
    return _movement((gone.name,), f"{gone.name} leaves the map")


def _movement(components: tuple[str, ...], words: str) -> Movement:
    return Movement(components=components, words=words, why="")


def _comment(line: str) -> str:
    return found[0] if (found := re.search(r"(?://|/\*).*", line)) else ""


def _delete(lines: list[str], numbers: Sequence[int]) -> None:
    """Delete the lines with these numbers, but keep any comment on them."""
    for number in sorted(numbers, reverse=True):
        lines[number - 1 : number] = filter(None, [_comment(lines[number - 1])])
