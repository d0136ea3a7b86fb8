"""The catalogue of known failure modes, as text: its entries, its next id, and what an accepted draft adds."""

import re
from typing import NamedTuple

from watchline.features.kfm import blocks
from watchline.features.kfm.draft import Draft
from watchline.text.escaping import markdown_link, markdown_title

HEADING = "# Known Failure Modes\n"


class Accepted(NamedTuple):
    kfm_id: str
    block: str

    def is_same_as(self, draft: Draft) -> bool:
        return _content(self.block) == _content(draft.block)


def entries(catalogue: str) -> list[dict[str, str]]:
    return [entry for entry in map(blocks.fields, blocks.blocks(catalogue)) if entry.get("id")]


def next_id(catalogue: str) -> str:
    # Only at the start of a line: a title that says "id: KFM-999" is no id.
    numbers = re.findall(r"""(?im)^[ \t]*(?:- +)?id[ \t]*:[ \t]*['"]?KFM-([0-9]{1,18})""", catalogue)
    return f"KFM-{max(map(int, numbers), default=0) + 1:03}"


def section(draft: Draft, kfm_id: str, mark: str) -> str:
    link = markdown_link(draft.url)
    paragraphs = [
        f"### {kfm_id} — {markdown_title(draft.symptom[:80])}".rstrip(" —"),
        f"From <{link}>." if link else "",
        _comment(mark),
        blocks.fenced(f"id: {kfm_id}\n{_content(draft.block)}"),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def accepted(catalogue: str, mark: str) -> Accepted | None:
    """The entry that `section` made with this mark, if the catalogue has it."""
    below = catalogue.rpartition(f"\n{_comment(mark)}")
    found = blocks.blocks(re.split(r"(?m)^### KFM-", below[2], maxsplit=1)[0]) if below[1] else []
    return Accepted(blocks.fields(found[0]).get("id", ""), found[0]) if found else None


def _comment(mark: str) -> str:
    return f"<!-- draft {mark} -->"


def _content(block: str) -> str:
    return blocks.without(block, "id", "deferred_until")
