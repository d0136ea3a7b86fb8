"""Describes the persona, the map and a story in plain text, for the judge or the editor. Pure."""

from textwrap import shorten

from watchline.features.editions.edition import Edition
from watchline.features.editions.events import Story, Take
from watchline.features.editions.persona import Persona
from watchline.features.editions.wardley.owm import Map


def readers(persona: Persona) -> str:
    return f"The publication is {persona.publication}. Its reader: {persona.reader}. {persona.audience}"


def voice(persona: Persona) -> str:
    angle = persona.style.angle_label and f'\nEach item ends with an angle, labelled "{persona.style.angle_label}".'
    return f"{readers(persona)}\n{persona.voice}{angle}"


def story_text(story: Story) -> str:
    parts = {"Title": story.title, "Source": story.source, "Summary": story.summary, "The editor's note": story.why}
    return "\n".join(f"{name}: {text}" for name, text in parts.items() if text)


def story_lines(story: Story) -> list[str]:
    summary = shorten(story.summary, 400, placeholder=" …")
    return [summary, story.why and f"Your note: {story.why}", f"Source: {story.source}, {story.link}"]


def map_text(landscape: Map) -> str:
    lines = [
        f"component {name} [{one.visibility:.2f}, {one.evolution:.2f}]" for name, one in landscape.components.items()
    ]
    lines += [f"{link.start}->{link.end}" for link in landscape.links]
    return "\n".join([*lines, *(f"evolve {name} {one.target:.2f}" for name, one in landscape.evolves.items())])


def movements_of(edition: Edition) -> dict[str, str]:
    moved = "\n".join(f"{one.words}. {one.why}" for one in edition.movements)
    return {"map-movements": moved or "Nothing moved."} if edition.has_map else {}


def editors_words(take: Take) -> str:
    return "\n".join(take.words.values()) if take.outcome in ("adjust", "keep") else ""
