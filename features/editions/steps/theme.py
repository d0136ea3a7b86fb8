"""Step 11a: the headline, the cover's hook and the thesis, approved before any drafting."""

import re
from textwrap import shorten

from pydantic import BaseModel, Field

from watchline.features.editions import briefs, content, layout
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import Theme, Work
from watchline.features.editions.front_matter import digest
from watchline.features.editions.prose import voice_findings
from watchline.features.editions.questions import EditorQuestion, choice, needed, optional
from watchline.features.editions.rendered import without_addresses
from watchline.features.editions.steps.selection import in_words
from watchline.features.editions.style import Style
from watchline.features.llm.protocol import Question
from watchline.text.markup import plain
from watchline.text.plurals import counted

_HOOK, _SUBHOOK, _LEEWAY = 28, 45, 4
_LABELS = {
    "headline": "Headline",
    "hook": "Hook, line 1",
    "subhook": "Hook, line 2",
    "statement": "Theme",
    "opener": "Opener",
    "closing": "Closing question",
}
_INSTRUCTIONS = "You propose the theme of a newsletter edition, for its editor to approve. Add no fact or figure.\n"


class ThemeProposal(BaseModel):
    headline: str = Field(description="The edition's title.")
    hook: str = Field(description=f"The cover's first line: {_HOOK} characters at most.")
    subhook: str = Field(description=f"Its second line: {_SUBHOOK} characters at most.")
    statement: str = Field(description="One paragraph: what the items have in common.")
    opener: str = Field(
        description="Two or three sentences from the strongest view in the editor's words, keeping their phrasing. "
        "If they gave none, a plain remark on the week: never guess at their voice."
    )
    closing: str = Field(description="One question for the reader, particular to this edition.")


def step(context: EditionContext) -> Work:
    rejections = context.edition.noted.get("themes-rejected", {}).get("reasons", [])
    key = f"theme-{context.edition.phase}-{len(rejections)}"
    while True:
        theme = Theme.model_validate(context.once(key, lambda: _proposed(context, rejections).model_dump()))
        answer = context.ask(_query(context, theme))
        if answer.choice == "accept":
            return Work(theme=theme)
        if answer.choice == "reject":
            context.note("themes-rejected", {"reasons": [*rejections, answer.words["reason"]]})
            takes = [name for name in context.edition.answers if name.startswith(("take-", "items"))]
            context.restart("the editor rejected the theme", "theme", *takes, steps=("9.5", "10", "10b"))
        context.note(key, theme.model_dump() | {name: plain(words) for name, words in answer.words.items()})
        context.reopen("the editor refined the theme", questions=["theme"])


def _fits(headline: str, style: Style) -> bool:
    fewest, most = style.headline_words or (1, len(headline))
    return fewest <= len(headline.split()) <= most


def problems(theme: Theme, style: Style) -> list[str]:
    found = []
    if not _fits(theme.headline, style):
        span = " to ".join(map(str, style.headline_words or ["some"]))
        found.append(f"the headline has {counted(len(theme.headline.split()), 'word')}; it needs {span}")
    for line, text, limit in ((1, theme.hook, _HOOK), (2, theme.subhook, _SUBHOOK)):
        if not 0 < len(text) <= limit + _LEEWAY:
            found.append(f"line {line} of the hook has {len(text)} characters; the cover has room for about {limit}")
    if style.closes_with_question and "?" not in theme.closing:
        found.append("the closing question has no question mark")
    anchor = "\n\n".join(map(layout.text, (theme.headline, theme.hook, theme.subhook, theme.statement)))
    return found + voice_findings(anchor, "", style)


def _proposed(context: EditionContext, rejections: list[str]) -> Theme:
    work, persona = context.work, context.persona
    if context.edition.prep and work.theme:
        prepped = context.edition.prep.work.items
        has_stories = work.items and all(key in work.stories for key in work.items)
        if has_stories and prepped and work.theme == _default_theme(context, prepped):
            return _default_theme(context, work.items)
        return work.theme.model_copy(update={"headline": layout.headline_in(work.body) or work.theme.headline})
    stories = [(work.stories[key], work.takes[key]) for key in work.items]
    if context.judge:
        data = {
            "items": "\n\n".join(
                f"{content.brief(context, one, len(stories))}\nTake: {take.why}" for one, take in stories
            ),
            "editors-words": "\n".join(briefs.editors_words(take) for _, take in stories).strip(),
            **briefs.movements_of(context.edition),
            "why-earlier-themes-were-rejected": "\n".join(rejections),
        }
        span = persona.style.headline_words
        length = f"The headline has {span[0]} to {span[1]} words.\n" if span else ""
        said = context.consult(Question(_INSTRUCTIONS + length + briefs.voice(persona), data, ThemeProposal))
        unwanted = {"opener": not persona.style.opener, "closing": not persona.style.closes_with_question}
        return Theme.model_validate(
            {name: "" if unwanted.get(name) else plain(without_addresses(words)) for name, words in said}
        )
    return _default_theme(context, work.items)


def _default_theme(context: EditionContext, items: tuple[str, ...]) -> Theme:
    """The theme when there is no judge. It only counts and names the stories."""
    persona, titles = (
        context.persona,
        [layout.heading(context.work.stories[key].title, context.persona.style) for key in items],
    )
    count = "one story" if len(titles) == 1 else f"{in_words(len(titles))} stories"
    questions = persona.questions or ("",)
    return Theme(
        headline=titles[0] if _fits(titles[0], persona.style) else f"{count.capitalize()} in the news this week",
        hook=f"{count.capitalize()} this week",
        subhook=shorten(titles[0], _SUBHOOK, placeholder="…"),
        statement=f"In this issue: {'; '.join(re.sub('[.]$', '', title) for title in titles)}.",
        opener=persona.style.opener.replace("{count}", count),
        closing=questions[(context.edition.number - 1) % len(questions)],
    )


def _query(context: EditionContext, theme: Theme) -> EditorQuestion:
    number, wrong = context.edition.number, problems(theme, context.persona.style)
    lines = [
        f"{'Is the theme still right' if context.edition.prep else 'Do you approve this theme'} for issue {number}?"
    ]
    lines += [f"  {_LABELS[name]}: {words}" for name, words in theme if words]
    late = (story for key, story in context.edition.fresh.items() if story.late and key in context.edition.chosen)
    lines += [f"New since the prep: {story.title}" for story in late]
    lines += [f"To mend first: {problem}" for problem in wrong]
    blanks = (optional(name, _LABELS[name].lower(), words) for name, words in theme)
    choices = [] if wrong else [choice("accept", "Draft the edition on it")]
    choices.append(choice("refine", "Change its words", *blanks))
    if not context.edition.prep:
        choices.append(choice("reject", "Go back to the takes", needed("reason", "what is wrong")))
    return EditorQuestion("theme", lines, choices, digest(context.edition.phase + theme.model_dump_json()))
