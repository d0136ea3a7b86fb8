"""Edits to a map's text that leave every other line, comment and position as it was. Pure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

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


@dataclass(frozen=True)
class MapChange:
    components: tuple[str, ...]
    words: str


def apply(text: str, edits: Sequence[str]) -> tuple[str, list[MapChange]]:
    """All of them, or a `ValueError` for the first that cannot be made. One that changes nothing is no change."""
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


def _edit(lines: list[str], now: Map, edit: str) -> MapChange | None:
    if found := re.fullmatch(r"(?i)component (.+?) ?\[([^,\]]*),([^\]]*)\]", edit):
        return _place(lines, now, found[1], fraction(found[2]), fraction(found[3]))
    if found := re.fullmatch(r"(?i)remove evolve (.+)", edit):
        name = now.named(found[1]).name
        if name not in now.evolves:
            return None
        _delete(lines, [now.evolves[name].line])
        return MapChange((name,), f"{name} is no longer expected to evolve")
    if found := re.fullmatch(r"(?i)evolve (.+) ([\d.]+)", edit):
        return _evolve(lines, now, now.named(found[1]), fraction(found[2]))
    if found := re.fullmatch(r"(?i)merge (.+) into (.+)", edit):
        return _remove(lines, now, now.named(found[1]), now.named(found[2]))
    if found := re.fullmatch(r"(?i)(remove )?(.+?) ?-> ?(.+)", edit):
        return _link(lines, now, now.named(found[2]).name, now.named(found[3]).name, wanted=not found[1])
    if found := re.fullmatch(r"(?i)remove (.+)", edit):
        return _remove(lines, now, now.named(found[1]), None)
    raise ValueError(f"this is no edit; write one of: {'; '.join(FORMS)}")


def _place(lines: list[str], now: Map, name: str, visibility: float, evolution: float) -> MapChange | None:
    position = f"[{visibility:.2f}, {evolution:.2f}]"
    if not (old := now.find(name)):
        if re.search(r"[\[\]{};]|->|→|//|/\*|\+['<>]", name) or not name.isprintable():
            raise ValueError("a name cannot hold brackets, arrows or comment marks")
        last = max(one.line for one in now.components.values() if not one.parent)
        lines.insert(last, f"component {name} {position}")
        return MapChange((name,), f"{name} is new, in {stage_of(evolution)}")
    axes = {"evolution": (old.evolution, evolution)} | (
        {} if old.parent else {"visibility": (old.visibility, visibility)}
    )
    moves = [f"from {a:.2f} to {b:.2f} in {axis}" for axis, (a, b) in axes.items() if f"{a:.2f}" != f"{b:.2f}"]
    if not moves:
        return None
    written = f"[{evolution:.2f}]" if old.parent else position
    lines[old.line - 1] = re.sub(r"\[[^\]]*\]", written, lines[old.line - 1], count=1)
    return MapChange((old.name,), f"{old.name} moves {' and '.join(moves)}")


def _evolve(lines: list[str], now: Map, component: Component, target: float) -> MapChange | None:
    name, old = component.name, now.evolves.get(component.name)
    if target <= component.evolution:
        raise ValueError(f"{name} is at {component.evolution:.2f} already; give a target beyond that")
    if not old:
        lines.insert(max((one.line for one in now.evolves.values()), default=len(lines)), f"evolve {name} {target:.2f}")
    elif old.target == target:
        return None
    else:
        target_at = r"(?i)(?<=[\s\[])[\d.,]+(?=\]?\s*(?:$|//|/\*|label|inertia|\())"
        lines[old.line - 1] = re.sub(target_at, f"{target:.2f}", lines[old.line - 1], count=1)
    return MapChange((name,), f"{name} is heading for {target:.2f}" + (f", not {old.target:.2f}" if old else ""))


def _link(lines: list[str], now: Map, start: str, end: str, *, wanted: bool) -> MapChange | None:
    there = [link.line for link in now.links if (link.start, link.end) == (start, end)]
    if wanted == bool(there):
        return None
    if wanted:
        lines.insert(max((link.line for link in now.links), default=len(lines)), f"{start}->{end}")
    _delete(lines, there)
    return MapChange((start, end), f"{start} {'now depends' if wanted else 'no longer depends'} on {end}")


def _remove(lines: list[str], now: Map, gone: Component, heir: Component | None) -> MapChange:
    if gone == heir:
        raise ValueError("name two components")
    pairs = {(link.start, link.end) for link in now.links}
    dead = [gone.line, *(one.line for name, one in now.evolves.items() if name == gone.name)]
    for link in (link for link in now.links if gone.name in (link.start, link.end)):
        start, end = (heir.name if heir and name == gone.name else name for name in (link.start, link.end))
        if start == end or (start, end) in pairs:
            dead.append(link.line)
        else:
            lines[link.line - 1] = f"{start}->{end} {_comment(lines[link.line - 1])}".rstrip()
    _delete(lines, dead)
    if heir:
        return MapChange((gone.name, heir.name), f"{gone.name} merges into {heir.name}")
    return MapChange((gone.name,), f"{gone.name} leaves the map")


def _comment(line: str) -> str:
    return found[0] if (found := re.search(r"(?://|/\*).*", line)) else ""


def _delete(lines: list[str], numbers: Sequence[int]) -> None:
    """A line's comment is its author's, and stays."""
    for number in sorted(numbers, reverse=True):
        lines[number - 1 : number] = filter(None, [_comment(lines[number - 1])])
