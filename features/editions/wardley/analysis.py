"""Updates the Markdown that explains a map, and finds what it leaves unexplained. Pure."""

import re
from collections.abc import Sequence

from watchline.features.editions.events import Movement
from watchline.features.editions.rendered import blocks
from watchline.features.editions.wardley.owm import STAGES, Component, Map
from watchline.text.escaping import markdown_prose

_EARLY = [name for name, _ in STAGES[:2]]


def gaps(landscape: Map, analysis: str) -> list[tuple[int, str]]:
    """What the analysis fails to explain, each with its line in the map."""
    found = []
    for title, component in _unexplained(landscape, analysis):
        if title == "Evolution":
            line, what = landscape.evolves[component.name].line, "evolves"
        else:
            line, what = component.line, f"is in {component.stage}"
        problem = f'"{component.name}" {what}, but the analysis does not name it under {title}; explain it there'
        found.append((line, problem))
    return sorted(found)


def updated(analysis: str, landscape: Map, week_ending: str, movements: Sequence[Movement]) -> str:
    """The analysis with each movement noted under this week and under the sections that it affects. Idempotent."""
    heading = f"This week (ending {week_ending})"
    if not _span(analysis, heading):
        start = found.start() if (found := re.search(r"(?m)^## ", analysis)) else len(analysis)
        analysis = f"{analysis[:start].rstrip()}\n\n## {heading}\n\n{analysis[start:]}".lstrip()
    for movement in movements:
        line = markdown_prose(f"{movement.words}. {movement.why}".strip())
        analysis = _added(analysis, heading, f"- {line}")
        for component in filter(None, map(landscape.find, movement.components)):
            for title in _due_under(landscape, component):
                analysis = _added(analysis, title, f"- Week ending {week_ending}: {line}")
    return analysis


def without_earlier_weeks(analysis: str) -> str:
    """The analysis without the notes of weeks before the latest, since they pile up."""
    parts = re.split(r"(?m)^(?=## )", analysis)
    weeks = [part for part in parts if part.lower().startswith("## this week")]
    return "".join(part for part in parts if part not in weeks[1:])


def _due_under(landscape: Map, component: Component) -> list[str]:
    early = component.stage in _EARLY and not component.is_anchor
    applies = {"Differentiation": early, "Evolution": component.name in landscape.evolves}
    return [title for title in applies if applies[title]]


def _unexplained(landscape: Map, analysis: str) -> list[tuple[str, Component]]:
    words = {}
    for title in ("Differentiation", "Evolution"):
        start, end = _span(analysis, title) or (0, 0)
        words[title] = " ".join(" | ".join(block.text for block in blocks(analysis[start:end])).split())
    return [
        (title, component)
        for component in landscape.components.values()
        for title in _due_under(landscape, component)
        if not _names(words[title], component.name, landscape)
    ]


def _names(text: str, name: str, landscape: Map) -> bool:
    """Whether the text names the component, other than as part of another component's name."""
    for longer in (one for one in landscape.components if one != name and name.casefold() in one.casefold()):
        text = re.sub(f"(?i){re.escape(longer)}", "|", text)
    return bool(re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", text))


def _span(analysis: str, title: str) -> tuple[int, int] | None:
    if not (heading := re.search(rf"(?im)^(#{{1,6}})[ \t]+[\d. *]*{re.escape(title)}(?!\w).*$", analysis)):
        return None
    following = re.compile(rf"(?m)^#{{1,{len(heading[1])}}}[ \t]").search(analysis, heading.end())
    return heading.end(), following.start() if following else len(analysis)


def _added(analysis: str, title: str, line: str) -> str:
    if not (span := _span(analysis, title)):
        return f"{analysis.rstrip()}\n\n## {title}\n\n{line}\n"
    before, after = analysis[: span[1]].rstrip(), analysis[span[1] :]
    if line in analysis[span[0] : span[1]].split("\n"):
        return analysis
    gap = "\n" if before.rpartition("\n")[2].startswith("- ") else "\n\n"
    return f"{before}{gap}{line}\n" + (f"\n{after}" if after else "")
