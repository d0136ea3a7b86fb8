"""Step 15.5: the companion post."""

from itertools import zip_longest

from pydantic import BaseModel, Field

from watchline.features.editions import briefs, layout, parts
from watchline.features.editions.citations.figures import missing_figures
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import Work
from watchline.features.editions.prose import as_text
from watchline.features.editions.rendered import has_embeds, links, without_addresses
from watchline.features.llm.protocol import Question

_INSTRUCTIONS = """You write the short post that announces a newsletter edition, in plain text with no links.
Use only what the edition says, and spell names in full, as it does.
"""


class Announcement(BaseModel):
    hook: str = Field(description="One or two sentences that open the post.")
    bullets: list[str] = Field(description="Two or three, of one sentence each.")


def step(context: EditionContext) -> Work:
    work = context.work
    if context.edition.is_rejected_by("risk") or not context.persona.style.has_post:
        return Work()
    if work.post and work.post not in context.edition.noted.get("posts-made", {}).get("texts", ()):
        return Work()  # The post has been edited or revised since it was made, so keep it.
    post = _laid_out(context, layout.thesis_in(work.body), layout.item_headlines(work.body))
    if context.judge:
        said = _announcement(context, context.judge.settings.context_chars)
        drafted = _laid_out(context, said.hook, said.bullets)
        if said.hook.strip() and len(said.bullets) >= 2 and not problems(context, drafted):
            post = drafted
    context.note("posts-made", {"texts": [work.post, post]})
    return Work(post=post)


def _announcement(context: EditionContext, room: int) -> Announcement:
    """Have the judge write the post. A long edition is read in parts: the first gives the hook, all give bullets."""
    most = context.persona.style.post_chars
    length = f"With its title and signature, the post has {most} characters at most.\n" if most else ""
    instructions = f"{_INSTRUCTIONS}{length}{context.persona.post}\n{briefs.voice(context.persona)}"
    readings = parts.readings(room, {"edition": as_text(context.work.body)})
    said = [context.consult(Question(instructions, part, Announcement)) for (part,) in readings]
    bullets = (bullet for row in zip_longest(*(one.bullets for one in said)) for bullet in row if bullet)
    return Announcement(hook=said[0].hook, bullets=list(dict.fromkeys(bullets)))


def problems(context: EditionContext, post: str) -> list[str]:
    most, body = context.persona.style.post_chars, context.work.body
    found = [f"the post has {len(post)} characters; cut it to {most}"] if 0 < most < len(post) else []
    found += [f"{one} is not in the edition" for one in missing_figures(as_text(post), as_text(body))]
    if links(post) or has_embeds(post):
        found.append("the post has a link or a picture; take it out")
    return found


def _laid_out(context: EditionContext, hook: str, bullets: list[str]) -> str:
    def text(words: str) -> str:
        return layout.text(without_addresses(words))

    parts = [
        text(hook),
        text(f"Issue {context.edition.number:02}: {layout.headline_in(context.work.body)}"),
        "\n".join(f"- {text(bullet)}" for bullet in bullets[:3]),
        text(layout.question_in(context.work.body)),
        text(f"From {context.persona.author} at {context.persona.publication}"),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
