"""Reading the OWM text format. Pure."""

import re
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path

from watchline.events.errors import FileError, suggest
from watchline.system.typed_files import composed

STAGES = (("Genesis", 0.0), ("Custom-Built", 0.17), ("Product", 0.40), ("Commodity", 0.70))
"""Each stage, with the evolution at which it starts."""

_POINTS = ("component", "anchor", "market", "ecosystem", "submap")
_DRAWN = (*_POINTS, "title", "evolve", "note", "pipeline", "evolution")
_KEPT = """annotation annotations style size pioneers settlers townplanners y-axis url build buy outsource accelerator
deaccelerator presentation"""
_PLACED = re.compile(r"(?P<name>.+?)\s*(?<!label )\[(?P<numbers>[^\[\]]*)\](?P<rest>.*)")
_LINK = re.compile(r"(?P<start>.+?)\s*(?:->|→|\+(?:'[^']*')?(?:<>|>|<))\s*(?P<end>[^;]+?)\s*(?:;.*)?")
_LABEL = re.compile(r"(?i)label\s*\[\s*(-?\d{1,4})(?:\.\d+)?\s*,\s*(-?\d{1,4})(?:\.\d+)?\s*\]")
_COMMENT = re.compile(r"(?s)/\*.*?\*/|(?<!\S)//[^\n]*|(?<=\])//[^\n]*")


@dataclass(frozen=True)
class Component:
    name: str
    visibility: float
    evolution: float
    line: int
    is_anchor: bool = False
    inertia: bool = False
    label: tuple[int, int] | None = None
    """Where the map's author wants the label, in pixels from the point."""
    parent: str = ""
    """The name of the pipeline that the component is in, if any."""

    @property
    def stage(self) -> str:
        return stage_of(self.evolution)


@dataclass(frozen=True)
class Link:
    start: str
    end: str
    line: int


@dataclass(frozen=True)
class Evolve:
    target: float
    line: int
    becomes: str = ""


@dataclass
class Map:
    title: str = ""
    stages: tuple[str, ...] = tuple(name for name, _ in STAGES)
    components: dict[str, Component] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)
    evolves: dict[str, Evolve] = field(default_factory=dict)
    pipelines: dict[str, tuple[float, float]] = field(default_factory=dict)
    notes: list[Component] = field(default_factory=list)
    problems: list[tuple[int, str]] = field(default_factory=list)
    warnings: list[tuple[int, str]] = field(default_factory=list)

    def find(self, written: str) -> Component | None:
        """The component with this name in any letter case, or the one that evolves into it."""
        if exact := self.components.get(written):
            return exact
        names = {one.becomes: name for name, one in self.evolves.items() if one.becomes}
        names |= {name: name for name in self.components}
        wanted = _key(written)
        return next((self.components[name] for known, name in names.items() if _key(known) == wanted), None)

    def named(self, written: str) -> Component:
        if not (found := self.find(written)):
            fix = suggest(written, self.components) if self.components else "add a `component` line for it"
            raise ValueError(f'there is no component "{written}"; {fix}')
        return found


def stage_of(evolution: float) -> str:
    return next(name for name, start in reversed(STAGES) if evolution >= start)


def parse(text: str, path: Path) -> Map:
    """Like `read`, but raises `FileError` for the map's first problem."""
    found = read(text)
    for line, problem in found.problems:
        raise FileError(path, line, problem)
    return found


def read(text: str) -> Map:
    found, later, pipeline, inside = Map(), [], "", ""
    bare = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), composed(text))
    for number, line in enumerate((" ".join(line.split()) for line in bare.split("\n")), 1):
        word, _, rest = line.partition(" ")
        if word.lower() == "pipeline" and not _LINK.fullmatch(line):
            pipeline = re.sub(r"\s*[\[{].*", "", rest)
        inside = pipeline if line.endswith("{") else "" if line == "}" else inside
        if word.lower() in _POINTS and (_PLACED.fullmatch(rest) or not _LINK.fullmatch(line)):
            try:
                _add_point(found, word.lower(), rest, number, inside)
            except ValueError as error:
                found.problems.append((number, str(error)))
        elif line not in ("", "{", "}"):
            later.append((number, line.removesuffix("{").strip()))
    # A line may name what is declared below it, and a link may name what an `evolve` introduces.
    for number, line in sorted(later, key=lambda one: not one[1].lower().startswith("evolve ")):
        try:
            _add_line(found, line, number)
        except ValueError as error:
            found.problems.append((number, str(error)))
    if not found.components and not found.problems:
        found.problems.append((1, "it has no components; add a line such as: component Coding agents [0.70, 0.40]"))
    found.problems.sort()
    found.warnings.sort()
    return found


def fraction(written: str) -> float:
    if not re.fullmatch(r"\d+(\.\d*)?|\.\d+", number := written.strip().replace(",", ".")) or float(number) > 1:
        raise ValueError(f'"{written.strip()}" is not a number from 0 to 1; write one such as 0.40')
    return float(number)


def _key(name: str) -> str:
    return " ".join(composed(name).strip('" ').casefold().split())


def _placed(rest: str, count: int, form: str) -> tuple[str, list[float], str]:
    placed = _PLACED.fullmatch(rest)
    numbers = placed["numbers"].strip() if placed else ""
    parts = re.split(r"\s*;\s*" if ";" in numbers else r"\s*,\s+|\s+" if " " in numbers else ",", numbers)
    if not placed or len(parts) != count:
        raise ValueError(f"its position cannot be read; write: {form}")
    return placed["name"].strip('"'), [fraction(part) for part in parts], placed["rest"]


def _add_point(found: Map, word: str, rest: str, line: int, pipeline: str) -> None:
    if pipeline:
        name, [evolution], more = _placed(rest, 1, "component NAME [evolution], inside a pipeline")
        parent = found.named(pipeline)
        point = Component(name, parent.visibility, evolution, line, parent=parent.name)
        low, high = found.pipelines.get(parent.name, (evolution, evolution))
        found.pipelines[parent.name] = min(low, evolution), max(high, evolution)
    else:
        name, [visibility, evolution], more = _placed(rest, 2, f"{word} NAME [visibility, evolution]")
        point = Component(name, visibility, evolution, line, is_anchor=word == "anchor")
    if twin := found.find(name):
        raise ValueError(f'"{name}" is on line {twin.line} too; keep one')
    label = (int(offset[1]), int(offset[2])) if (offset := _LABEL.search(more)) else None
    found.components[name] = replace(point, inertia="inertia" in more.lower(), label=label)
    if undrawn := re.sub("(?i)inertia", "", _LABEL.sub("", more)).strip():
        found.warnings.append((line, f'"{undrawn}" is kept, but not drawn'))


def _add_line(found: Map, line: str, number: int) -> None:
    word, _, rest = line.partition(" ")
    word, link = word.lower(), _LINK.fullmatch(line)
    if link and (found.find(link["start"]) or word not in (*_DRAWN, *_KEPT.split())):
        start, end = found.named(link["start"]), found.named(link["end"])
        if start == end:
            raise ValueError(f'"{start.name}" is linked to itself; name another component')
        found.links.append(Link(start.name, end.name, number))
    elif word == "title":
        found.title = rest
    elif word == "evolve":
        _add_evolve(found, rest, number)
    elif word == "note":
        text, [visibility, evolution], _ = _placed(rest, 2, "note TEXT [visibility, evolution]")
        found.notes.append(Component(text.removeprefix("+"), visibility, evolution, number))
    elif word == "pipeline":
        name, ends, _ = _placed(rest, 2, "pipeline NAME [from, to]") if "[" in rest else (rest, [], "")
        owner = found.named(name).name
        if ends := [*ends, *found.pipelines.get(owner, ())]:
            found.pipelines[owner] = min(ends), max(ends)
    elif word == "evolution" and len(stages := rest.split("->")) == len(STAGES):
        found.stages = tuple(stage.strip() for stage in stages)
    elif word not in _KEPT.split() and (meant := get_close_matches(word, _DRAWN, n=1, cutoff=0.75)) and meant != [word]:
        raise ValueError(f'"{word}" is not a keyword; did you mean "{meant[0]}"?')
    else:
        found.warnings.append((number, f'"{line[:60]}" is kept, but not drawn'))


def _add_evolve(found: Map, rest: str, line: int) -> None:
    # Split from the right, since a name may hold a number, as in `evolve Llama 4 hosting 0.60`.
    bare = re.sub(r"(?i)(\s*(inertia|\((buy|build|outsource|market|ecosystem)\)))+$", "", _LABEL.sub("", rest).strip())
    written, _, target = bare.rpartition(" ")
    if not written or not re.search(r"\d", target):
        raise ValueError("its target cannot be read; write: evolve NAME 0.60")
    name, _, becomes = written.partition("->")
    component = found.named(name.strip())
    if earlier := found.evolves.get(component.name):
        raise ValueError(f'"{component.name}" evolves on line {earlier.line} too; keep one')
    found.evolves[component.name] = Evolve(to := fraction(target.strip("[]")), line, becomes.strip())
    if to <= component.evolution:
        found.warnings.append((line, f'"{component.name}" is at {component.evolution:.2f}, so this leads nowhere new'))
