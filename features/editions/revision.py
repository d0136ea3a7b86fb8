"""The judge revises a text by replacing passages. A replacement that fails the mechanical checks is dropped."""

from collections.abc import Callable, Mapping, Sequence

from pydantic import BaseModel, Field

from watchline.features.editions import briefs, layout, parts
from watchline.features.editions.citations.figures import missing_figures
from watchline.features.editions.context import EditionContext
from watchline.features.editions.lint import LintedText, LintOptions, lint
from watchline.features.editions.prose_names import missing_names
from watchline.features.editions.rendered import has_embeds, links, without_addresses
from watchline.features.llm.protocol import Question
from watchline.text.escaping import one_line

_INSTRUCTIONS = """You mend the faults that a reviewer found in a text, by replacing as few passages as you can.
Keep the title, the links, the quotations and every name and figure as they are. Add no fact.
"""
_IN_PARTS = "\nYou have one part of a long text. Leave the faults that belong to other parts."


class Replacement(BaseModel):
    old: str = Field(description="A passage that occurs once in the text, copied exactly.")
    new: str


# Keep this title: it is part of the prompt, and earlier answers are found in the log by the prompt's hash.
class Replacements(BaseModel, title="Revision"):
    replacements: list[Replacement]


def replacements(
    context: EditionContext, text: str, findings: Sequence[str], background: Mapping[str, str] = {}
) -> list[Replacement]:
    if not context.judge:
        return []
    try:
        groups = {"text": text}, {"faults": "\n".join(findings)}, background
        readings = parts.readings(context.judge.settings.context_chars, *groups)
    except parts.TooLongError:
        return []  # The findings stand, and the editor sees them.
    instructions = _INSTRUCTIONS + briefs.voice(context.persona) + (_IN_PARTS if len(readings) > 1 else "")
    questions = (
        Question(instructions, {**part, **faults, **beside}, Replacements) for part, faults, beside in readings
    )
    changes = [change for question in questions for change in context.consult(question).replacements]
    return list({(change.old, change.new): change for change in changes}.values())


def replaced(text: str, changes: Sequence[Replacement], is_sound: Callable[[str], bool] = lambda text: True) -> str:
    for change in changes:
        if change.old and text.count(change.old) == 1:
            after = text.replace(change.old, "\n".join(map(one_line, change.new.split("\n"))))
            is_inert = sorted(links(after)) == sorted(links(text)) and has_embeds(after) <= has_embeds(text)
            text = after if is_inert and after.strip() and is_sound(after) else text
    return text


def revised(context: EditionContext, subject: str, findings: Sequence[str]) -> str:
    """The body or the post, as `subject` says, with the judge's fixes for the findings."""
    text: str = getattr(context.work, subject)
    own = "\n".join(briefs.editors_words(context.work.takes[key]) for key in context.edition.chosen)
    disclosure = layout.disclosure_in(text, context.work.disclosure.line if context.work.disclosure else "")

    rules = LintOptions.of(context.persona)

    def faults(draft: str) -> int:
        return (
            len(lint(LintedText("", draft), None, rules)) + len(missing_names(own, draft)) if subject == "body" else 0
        )

    def is_sound(after: str) -> bool:
        invents = missing_figures(without_addresses(after), text)
        if disclosure and _paragraph_with(disclosure, after) != _paragraph_with(disclosure, text):
            return False
        return not invents and layout.headline_in(after) == layout.headline_in(text) and faults(after) <= faults(text)

    return replaced(text, replacements(context, text, findings), is_sound)


def _paragraph_with(words: str, text: str) -> str:
    return next((paragraph for paragraph in text.split("\n\n") if words in paragraph), "")
