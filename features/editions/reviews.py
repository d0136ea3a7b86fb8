"""Makes the reviews file: every verdict, with the digest of the text that it is about. Pure."""

from watchline.features.editions import gates
from watchline.features.editions.edition import Edition
from watchline.features.editions.events import Verdict
from watchline.features.editions.front_matter import with_front_matter
from watchline.text.escaping import markdown_prose

_BEFORE_MAP = ("voice", "risk", "critic", "editor", "skeptic", "readability", "map-critic")
_AFTER_MAP = ("consistency", "links")
_COMPUTED = {"readability": "Cognitive Accessibility Review", "links": "URL Verification"}


def heading_of(name: str) -> str:
    if name.startswith("post-"):
        return f"{heading_of(name.removeprefix('post-'))}, of the post"
    return _COMPUTED.get(name) or gates.named(name).heading


def verdicts(edition: Edition) -> dict[str, Verdict]:
    """Each gate's verdict on the current texts."""
    work = edition.work
    found = {
        name: edition.verdict(name, None if name == "map-critic" else work.body) for name in _BEFORE_MAP + _AFTER_MAP
    }
    of_post = () if edition.phase == "prep" else ("post-voice", "post-skeptic")
    found |= {name: edition.verdict(name, work.post) for name in of_post}
    names = ["links"] if edition.is_roundup else [name for name in found if edition.has_map or name != "map-critic"]
    return {name: gates.as_shown(name, found[name]) for name in names}


def markdown(edition: Edition, draft: str) -> str:
    blocks = _blocks(edition, " (finalise)" if edition.prep else "")
    if edition.prep:
        blocks += _blocks(edition.prep, " (prep)")
    title = f"\n# Reviews of issue {edition.number:02}"
    return with_front_matter({"companion-to": draft, "phase": edition.phase}, "\n\n".join([title, *blocks]) + "\n")


def _blocks(edition: Edition, suffix: str) -> list[str]:
    work, found = edition.work, verdicts(edition)

    def block(name: str) -> str:
        parts = [f"## {heading_of(name)}{suffix}", *_lines(name, found[name])]
        if post := found.get(f"post-{name}"):
            parts += [f"### {gates.named(f'post-{name}').heading}", *_lines(f"post-{name}", post)]
        return "\n\n".join(parts)

    status = markdown_prose(work.map.status) if work.map else "not recorded"
    moves = "\n".join(markdown_prose(f"- {one.words}. {one.why}") for one in edition.movements)
    delta = f"## Map Delta{suffix}\n\nStatus: {status}\n\n{moves}".rstrip()
    before, after = ([block(name) for name in names if name in found] for names in (_BEFORE_MAP, _AFTER_MAP))
    return [*before, *([delta] if edition.has_map else []), *after]


def _lines(name: str, verdict: Verdict) -> list[str]:
    gate = None if name in _COMPUTED else gates.named(name)
    lines = [f"{scale}: {value}" for scale, value in verdict.scales.items()]
    if gate and gate.scales_label and lines:
        lines = [f"{gate.scales_label}: {' '.join(f'{scale}={value}' for scale, value in verdict.scales.items())}"]
    lines.append(f"{gate.label if gate else 'VERDICT'}: {verdict.verdict}")
    lines.append(markdown_prose(verdict.note))
    lines.append("\n".join(f"- {markdown_prose(finding)}" for finding in verdict.findings))
    lines += [verdict.table, verdict.by and markdown_prose(f"By {verdict.by}, in round {verdict.round}.")]
    if verdict.digest and name != "map-critic":
        lines.append(f"{'post' if name.startswith('post-') else 'scored'}-digest: {verdict.digest}")
    return [line for line in lines if line]
