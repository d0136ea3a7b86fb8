"""Step 11b of a roundup: each item's title, its opening words and the team's notes on it."""

import re
from datetime import date
from textwrap import shorten

from watchline.app.people.roles import ME
from watchline.features.editions import layout
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import Story, Theme, Work
from watchline.features.editions.steps.draft import first_words
from watchline.features.editions.steps.picks import in_words
from watchline.text.plurals import counted

_QUOTED = 15
"""How many items are quoted. Later items get one line each, unless someone left a note on them."""


def step(context: EditionContext) -> Work:
    start, stories = context.edition.start, [context.work.stories[key] for key in context.work.items]
    assert start.picks
    lead, rest = layout.heading(shown_title(stories[0]), context.persona.style), len(stories) - 1
    sources = counted(len({story.source_id for story in stories}), "source")
    theme = Theme(
        headline=lead + (f" (and {rest} more)" if rest else ""),
        hook=f"{counted(len(stories), 'story', 'stories')} from {sources}",
        subhook=shorten(lead, 56, placeholder="…") if " " in lead[:50] else lead[:56],
        statement="",
        opener="",
        closing="",
    )
    in_full = [at < _QUOTED or bool(story.why) for at, story in enumerate(stories)]
    lines = [
        f"- {_title(one)} ({layout.text(one.source)})" for one, full in zip(stories, in_full, strict=True) if not full
    ]
    about = (
        f"{context.persona.publication}, {_day(start.date)}: {counted(len(stories), 'item')} {in_words(start.picks)}"
    )
    parts = [
        f"# Issue {start.number:02}: {layout.text(theme.headline)}",
        f"*{layout.text(about)}*",
        *(_item(story) for story, full in zip(stories, in_full, strict=True) if full),
        *(["### More", "\n".join(lines)] if lines else []),
    ]
    # Note the text, not its digest: an erasure must change both it and the draft, or the draft would seem edited.
    context.note("drafted", {"body": (body := "\n\n".join(parts) + "\n")})
    return Work(theme=theme, body=body)


def _item(story: Story) -> str:
    quote, notes = first_words(story, most=4), (note.partition(": ") for note in story.why.splitlines())
    said = (
        f"**{'Note' if who == ME.name else layout.text(who)}:** {layout.own_words(words)}" for who, _, words in notes
    )
    return "\n\n".join(filter(None, (f"### {_title(story)}", f"*{_byline(story)}*", quote and f"> {quote}", *said)))


def _title(story: Story) -> str:
    return layout.link(shown_title(story), story.link) if story.link else layout.text(shown_title(story))


def shown_title(story: Story) -> str:
    """The story's title, after its source's name if the title is only a version number."""
    return (
        story.title
        if re.search(r"[^\W\d]{2}", re.sub(r"\d[\w.+-]*", "", story.title))
        else f"{story.source} {story.title}".strip()
    )


def _byline(story: Story) -> str:
    return layout.text(", ".join(filter(None, (story.source, story.published and _day(story.published)))))


def _day(moment: str) -> str:
    day = date.fromisoformat(moment[:10])
    return f"{day.day} {day:%B %Y}"
