"""The output of `sources add`: what it found at the URL, and what it would record."""

from collections.abc import Iterator

from watchline.app.sources.results import Addition, Preview
from watchline.projections.sources.state import SourceState
from watchline.text.masking import recorded_address
from watchline.text.plurals import counted

_LATEST = 3
_LINE_CHARS = 100


def preview_lines(preview: Preview) -> Iterator[str]:
    probed = preview.probed
    if len(probed.candidates) > 1 or any(one.needs_pick for one in probed.candidates):
        what = ("way to watch it", "ways to watch it") if probed.candidates[-1].watch else ("feed", "feeds")
        which = "another" if probed.chosen else "one"
        yield f"Found {counted(len(probed.candidates), *what)}; choose {which} with --pick N:"
        for number, one in enumerate(probed.candidates, 1):
            named = (one.label, one.selector) if one.watch else (recorded_address(one.url), one.label)
            problem = f"({probed.problems[one]})" if one in probed.problems else ""
            yield f"{'*' if one == probed.chosen else ' '} {number}  {'  '.join(named)}  {problem}"
    if not ((feed := probed.feed) and (chosen := probed.chosen)):
        return
    read = f'Read "{feed.title or "Untitled"}" at {recorded_address(feed.url)}'
    if preview.is_one_text:
        text = preview.text
        yield f"{read}: {preview.what}. It would record each change to {counted(len(text), 'character', commas=True)}:"
        yield f"  {text[: 2 * _LINE_CHARS]}{'…' * (len(text) > 2 * _LINE_CHARS)}"
    else:
        count = counted(len(feed.entries), "entry", "entries")
        yield f"{read}: {preview.what}, {count}" if chosen.watch else f"{read}: {count}"
        for entry in preview.latest(_LATEST):
            yield f"  {(entry.published or 'undated')[:10]:<10}  {(entry.title or entry.summary)[:_LINE_CHARS]}"
    if chosen.settings[1:]:
        yield f"Its watch has {', '.join(chosen.settings)}."
    if preview.has_versions and not preview.watched:
        written = "versions = true" if chosen.watch else "`versions: true`"
        undo = " Leave that out with --no-versions." * (preview.asked.versions is None)
        yield f"It gets {written}, which labels each item major, minor, patch or prerelease.{undo}"


def notes(preview: Preview, added: Addition, past: SourceState) -> Iterator[str]:
    asked, source = preview.asked, added.source
    if past.paused_at:
        yield f"{source.id} is still paused; to check it again, run `watchline sources resume {source.id}`"
    if past.muted_at:
        yield f"{source.id} is still muted; to be told of its items, run `watchline sources unmute {source.id}`"
    if not added.is_new:
        if asked.options or asked.render or asked.versions is not None:
            yield f"{source.id} keeps the options that it has; to change them, edit it, or remove it and add it again"
        return
    if preview.watch and recorded_address(preview.feed.url) != preview.feed.url:
        yield "its address seems to hold a secret; to keep that out of watchline.toml, write ${NAME} in its place"
    if (chosen := preview.probed.chosen) and chosen.note:
        yield chosen.note
    for other in preview.other_watches:
        yield f"{other.id} watches the same address; if this one replaces it, run `watchline sources remove {other.id}`"


def preview_document(preview: Preview) -> dict[str, object]:
    probed = preview.probed
    found = [
        {
            "url": recorded_address(one.url),
            "label": one.label,
            "chosen": one == probed.chosen,
            "problem": probed.problems.get(one),
            "watch": dict(one.watch) or None,
        }
        for one in probed.candidates
    ]
    latest = [
        {"title": one.title, "link": one.link, "published": one.published, "summary": one.summary}
        for one in preview.latest(_LATEST)
    ]
    versions = preview.watched.versions if preview.watched else preview.has_versions
    entries = len(probed.feed.entries) if probed.feed else None
    return {"found": found, "entries": entries, "latest": latest, "versions": versions}
