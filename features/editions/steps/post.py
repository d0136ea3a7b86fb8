"""Step 15.5: the companion post."""

from itertools import zip_longest

from pydantic import BaseModel, Field

from watchline.events.editions import Work
from watchline.features.editions import briefing, layout, parts
from watchline.features.editions.citations.figures import missing_figures
from watchline.features.editions.desk import EditionContext
from watchline.features.editions.prose import plain
from watchline.features.editions.rendered import has_embeds, links, without_addresses
from watchline.features.llm.protocol import Question

LONGEST = 3000
_INSTRUCTIONS = """You write the short LinkedIn post that announces a newsletter edition, in plain text with no links.
Use only what the edition says, and spell the names of models in full, as it does.
"""


class Announcement(BaseModel):
    hook: str = Field(description="One or two sentences that make the reader stop.")
    bullets: list[str] = Field(description="Two or three, of one sentence each.")


def step(desk: EditionContext) -> Work:
    work = desk.work
    if desk.edition.is_rejected_by("risk"):
        return Work()
    if work.post and work.post not in desk.edition.noted.get("posts-made", {}).get("texts", ()):
        return Work()  # It has been edited or mended since, and that work stays.
    post = _laid_out(desk, layout.thesis_in(work.body), layout.item_headlines(work.body))
    if desk.judge:
        said = _announcement(desk, desk.judge.settings.context_chars)
        drafted = _laid_out(desk, said.hook, said.bullets)
        if said.hook.strip() and len(said.bullets) >= 2 and not problems(drafted, work.body):
            post = drafted
    desk.note("posts-made", {"texts": [work.post, post]})
    return Work(post=post)


def _announcement(desk: EditionContext, room: int) -> Announcement:
    """Of a long edition: the hook for its first part, and each part's first bullet before any part's second."""
    instructions, readings = (
        _INSTRUCTIONS + briefing.voice(desk.persona),
        parts.readings(room, {"edition": plain(desk.work.body)}),
    )
    said = [desk.consult(Question(instructions, part, Announcement)) for (part,) in readings]
    bullets = (bullet for row in zip_longest(*(one.bullets for one in said)) for bullet in row if bullet)
    return Announcement(hook=said[0].hook, bullets=list(dict.fromkeys(bullets)))


def problems(post: str, body: str) -> list[str]:
    found = [f"the post has {len(post)} characters; cut it to {LONGEST}"] * (len(post) > LONGEST)
    found += [f"{one} is not in the edition" for one in missing_figures(plain(post), plain(body))]
    return found + ["the post has a link or a picture; take it out"] * bool(links(post) or has_embeds(post))


def _laid_out(desk: EditionContext, hook: str, bullets: list[str]) -> str:
    def text(words: str) -> str:
        return layout.text(without_addresses(words))

    parts = [
        text(hook),
        text(f"Issue {desk.edition.number:02}: {layout.headline_in(desk.work.body)}"),
        "\n".join(f"- {text(bullet)}" for bullet in bullets[:3]),
        text(layout.question_in(desk.work.body)),
        text(f"From {desk.persona.author} at {desk.persona.publication}"),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
