"""Step 11c: the statement on the use of AI. Only the editor can make it, as an AI may have written their answers."""

import re

from watchline.features.editions import layout
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import Disclosure, Work
from watchline.features.editions.questions import EditorQuestion, choice, needed

_AI = r"(?:AI|A\.I|LLMs?|artificial intelligence|language models?|chatbots?|ChatGPT|machines?)"
_DENIAL = re.compile(
    rf"(?i)(?:\b(?:no|not|never|without)|n['’]t)\b[\w -]{{0,30}}\b{_AI}\b"
    rf"|\b{_AI}(?:[- ]free|(?: \w+){{0,2}}(?: not| never|n['’]t))\b"
    r"|(?:100 ?%|\b(?:entirely|wholly|fully)) (?:human|(?:written )?by (?:hand|(?:a )?human|people|a person))"
)


def step(context: EditionContext) -> Work:
    """Get the editor's statement once, and again if the judge starts to work on the edition afterwards."""
    body, stated = context.work.body, context.work.disclosure
    with_judge = bool(context.judge) or context.edition.has_judged
    if stated and (stated.with_judge or not with_judge):
        return Work()
    old = layout.disclosure_in(body, stated.line if stated else "")
    new = _already_stated(context, old)
    if new is None or (with_judge and _DENIAL.search(new)):
        new = _asked(context, old, new, with_judge)
    return Work(body=layout.with_disclosure(body, old, new), disclosure=Disclosure(line=new, with_judge=with_judge))


def _already_stated(context: EditionContext, in_draft: str) -> str | None:
    """What the editor has stated already: in the draft itself, or in the persona."""
    stated, written = context.work.disclosure, context.persona.disclosure
    if not stated and in_draft and in_draft not in layout.STOCK_DISCLOSURES:
        return in_draft
    line = None if written is None else layout.disclosure(written)
    return line if not stated or line == in_draft else None


def _asked(context: EditionContext, in_draft: str, doubted: str | None, with_judge: bool) -> str:
    lines = [
        "What should this edition tell its readers about the use of AI? Only you know who wrote your answers.",
        "The judge, which is an AI, works on this edition." if with_judge else "",
        f"That may make this untrue: {doubted}" if doubted else in_draft and f"The draft says: {in_draft}",
        f"To state it for every edition, add `ai-disclosure: …` to {context.persona.path}" if not doubted else "",
    ]
    statement = needed("text", "how AI helped to draft, write or review, if it did")
    choices = [choice("write", "State it in my words", statement)]
    if doubted or in_draft:
        choices.append(choice("keep", "That line is true, and is my statement"))
    choices.append(choice("none", "Say nothing about it"))
    answer = context.ask(EditorQuestion("disclosure", lines, choices, "with the judge" if with_judge else ""))
    return (doubted or in_draft) if answer.choice == "keep" else layout.disclosure(answer.words.get("text", ""))
