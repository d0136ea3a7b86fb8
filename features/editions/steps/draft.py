"""Step 11b: drafts the body. The finalise phase adds to the prep's text, keeping the editor's changes."""

import re

from pydantic import BaseModel, Field

from watchline.features.editions import briefs, content, layout
from watchline.features.editions.archive import cited_link_key
from watchline.features.editions.citations.addresses import host_of
from watchline.features.editions.citations.figures import missing_figures
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import INBOX, Story, Work
from watchline.features.editions.prose_names import missing_names
from watchline.features.editions.questions import EditorQuestion, choice, needed
from watchline.features.editions.rendered import links, sentences, without_addresses
from watchline.features.llm.protocol import Question
from watchline.text.markup import plain

_QUOTE_CHARS = 400
_INSTRUCTIONS = """You draft one item of a newsletter, in plain text with no Markdown and no addresses.
State only what the story states, and copy each figure exactly: never round one or work one out.
Where the editor gave words, keep every name, version, date and figure in them, and quote what they say in the first
person.
"""


def step(context: EditionContext) -> Work:
    edition, work = context.edition, context.work
    assert work.theme
    cited = {cited_link_key(link) for link in links(work.body)}
    handled = (
        {key for key, take in edition.prep.work.takes.items() if take.outcome != "help"} if edition.prep else set()
    )
    new = [key for key in edition.chosen if key not in handled and cited_link_key(work.stories[key].link) not in cited]
    places = {key: at for at, key in enumerate(work.items, 1) if key in new}
    angles = _human_angles(context, list(places))
    drafted = {key: _item(context, key, at, angles[key]) for key, at in places.items()}
    blocks = {key: block for key, (block, _) in drafted.items()}
    mentions = [_mention(context, key) for key in new if key not in places]
    notes = [note for _, found in drafted.values() for note in found]
    if edition.prep:
        body, lost = layout.rethemed(work.body, edition.number, edition.prep.work.theme or work.theme, work.theme)
        notes += [f"The theme's new {name} is not in the draft, which no longer has the old one." for name in lost]
        for key, block in blocks.items():
            body = layout.with_item(body, block, places[key])
        for mention in mentions:
            body = layout.with_note(body, mention, context.persona.style)
    else:
        body = layout.body(context.persona, edition.start, work.theme, list(blocks.values()), mentions)
    return Work(body=body, notes=tuple(notes))


def _human_angles(context: EditionContext, keys: list[str]) -> dict[str, str]:
    if not (label := context.persona.style.angle_label.lower()):
        return dict.fromkeys(keys, "")
    angles = {key: context.work.takes[key].words.get("human") or context.work.takes[key].human for key in keys}
    choices = [choice("write", "Write it", needed("text", label))]
    lacking = [key for key in keys if not angles[key]]
    queries = [
        EditorQuestion(f"angle-{key}", [f"This item needs {label}: {context.work.stories[key].title}"], choices)
        for key in lacking
    ]
    answers = context.ask_all(queries)
    return angles | {key: answers[f"angle-{key}"].words["text"] for key in lacking}


class Wording(BaseModel):
    headline: str = Field(description="The item's heading.")
    what_happened: str = Field(description="One or two sentences, all from the story.")
    link_words: str = Field(description="The few words of what_happened that make its main claim, copied exactly.")
    why: str = Field(description="Why it matters to the reader.")
    human: str = Field(description='The angle that you are asked for, or else "".')


def _item(context: EditionContext, key: str, number: int, human: str) -> tuple[str, list[str]]:
    """An item's Markdown, and notes for the summary. The judge's wording is used only if it passes the checks."""
    story, take, score = context.work.stories[key], context.work.takes[key], context.work.scores[key]
    story, _ = content.current(context, story)
    evidence = layout.text(score.evidence) if context.persona.evidence_labels else ""
    said, wrong = _drafted(context, key) if context.judge else (None, [])
    if said:
        before, words, after = said.what_happened.partition(said.link_words) if said.link_words else ("", "", "")
        cited = layout.link(words or said.what_happened, story.link)
        happened = layout.around([before, after], [cited]) if words else cited
        headline, why, human = said.headline, layout.text(said.why), layout.text(said.human)
    else:
        happened, headline = _quoted(story), layout.heading(story.title, context.persona.style)
        why, human = _spoken(context, take.words.get("text") or take.why), _spoken(context, human)
    notes = [f'The judge\'s draft of "{story.title}" was set aside: {"; ".join(wrong)}.'] if wrong else []
    if context.persona.evidence_labels and not evidence:
        notes.append(f'"{story.title}" has no evidence label, as none was given; add one in the draft.')
    events = [happened, *_also_reported(context, key)]
    return layout.item(context.persona.style, number, headline, events, why, human, evidence), notes


def _mention(context: EditionContext, key: str) -> str:
    story, take = context.work.stories[key], context.work.takes[key]
    story, _ = content.current(context, story)
    lead = layout.text(layout.heading(story.title, context.persona.style)) + (
        "" if story.title.endswith(tuple(".?!")) else "."
    )
    summary = first_words(story)
    source = layout.link(_publisher(story), story.link)
    said = f"{source} says: “{summary}”" if summary else f"From {source}."
    opinion = _spoken(context, " ".join(take.words.values()) or take.why)
    label = layout.text(context.persona.style.take_label)
    parts = [f"**{lead}**", said, *_also_reported(context, key), opinion and f"{label}: {opinion}"]
    return " ".join(parts).strip()


def _drafted(context: EditionContext, key: str) -> tuple[Wording | None, list[str]]:
    """Return the judge's wording of an item, or None and its faults.

    The judge gets one retry to correct an empty field, an invented figure, or a name that the editor used and it lost.
    """
    story, take, theme = context.work.stories[key], context.work.takes[key], context.work.theme
    own = briefs.editors_words(take)
    data = {
        "story": content.brief(context, story),
        "approved-take": f"{take.why} {take.human}",
        "editors-words": own,
        "theme": theme.statement if theme else "",
    }
    known, wrong = " | ".join([*data.values(), content.current(context, story)[1]]), list[str]()
    may_be_empty = ("link_words",) if context.persona.style.angle_label else ("link_words", "human")
    for _ in range(2):
        mend = {"faults-of-your-last-draft": "\n".join(wrong)} if wrong else {}
        answer = context.consult(Question(_INSTRUCTIONS + briefs.voice(context.persona), data | mend, Wording))
        said = Wording.model_validate({name: plain(without_addresses(words)) for name, words in answer})
        whole = " | ".join((said.headline, said.what_happened, said.why, said.human))
        wrong = [f"{name} is empty" for name, words in said if not words and name not in may_be_empty]
        wrong += [f"{one} is not in the story" for one in missing_figures(whole, known)]
        wrong += [f'the editor\'s "{one}" is missing' for one in missing_names(own, layout.text(whole))]
        if not wrong:
            return said, []
    return None, wrong


def _publisher(story: Story) -> str:
    return host_of(story.link) if story.tier == INBOX else story.source


def first_words(story: Story, most: int = 2) -> str:
    """The summary's first sentences, whole because a cut could split a figure. URLs are removed: nobody cited them."""
    kept = ""
    for sentence in sentences(without_addresses(story.summary))[:most]:
        if len(longer := f"{kept} {sentence}".strip()) > _QUOTE_CHARS:
            break
        kept = longer
    return "" if kept.rstrip(".") == story.title.rstrip(".") else layout.text(re.sub("[“”]", '"', kept))


def _quoted(story: Story) -> str:
    if summary := first_words(story):
        return f"{layout.link(_publisher(story), story.link)} says: “{summary}”"
    return f"{layout.link(story.title, story.link)}, from {layout.text(_publisher(story))}."


def _also_reported(context: EditionContext, key: str) -> list[str]:
    outlets = context.work.backing[key].outlets if key in context.work.backing else ()
    return [f"{layout.link(f'{one.name}: {one.headline}', one.link)}." for one in outlets]


def _spoken(context: EditionContext, words: str) -> str:
    """The editor's words as Markdown. They are quoted if they have "I" and the persona allows it only in the opener."""
    if not context.persona.style.first_person_in_opener_only or not re.search(r"\bI\b", words):
        return layout.own_words(words)
    author = context.persona.author
    return f"{layout.text(author[0].upper() + author[1:])} says: “{layout.own_words(re.sub('[“”]', chr(34), words))}”"
