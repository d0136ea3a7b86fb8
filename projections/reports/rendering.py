"""A report: the items classified in a range of the log, as Markdown, one summary line or JSON."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from watchline.events.item_events import SKIP, ItemClassified
from watchline.events.report_events import ReportPublished, ReportSource
from watchline.events.source_events import CatalogSeen
from watchline.events.sources import CATALOG_ID
from watchline.projections.read_model import ReadModel
from watchline.text.escaping import markdown_link, markdown_prose, markdown_title
from watchline.text.plurals import counted


def distinct(classified: Iterable[ItemClassified]) -> list[ItemClassified]:
    """Keep each version of an item once, even if it was classified both as new and as backlog."""
    items: dict[tuple[str, str, str], ItemClassified] = {}
    for item in classified:
        items.setdefault((item.source_id, item.item_id, item.hash), item)
    return list(items.values())


def spelled_out(state: ReadModel, report: ReportPublished) -> ReportPublished:
    """Fill in the lists that a quiet report's event leaves out. The sources get their present ids and titles."""
    if not (quiet := report.quiet):
        return report
    report, batch = state.reports.worded(report), report.unchanged
    roster, members = (batch.roster, batch.checked) if batch and not quiet.roster else (quiet.roster, quiet.sources)
    sources = [
        ReportSource(source_id=name, title=title or name, read=name != CATALOG_ID)
        for name, title in state.source_sets.titles(roster, members).items()
    ]
    # If the log has lost some of the sources, `quiet` still says how many there were.
    is_whole = sum(source.read for source in sources) == quiet.feeds
    lists = {"sources": sources, "redacted": True, "unchanged": None, "quiet": None if is_whole else quiet}
    return report.model_copy(update=lists)


@dataclass(frozen=True)
class Report:
    published: ReportPublished
    items: list[ItemClassified]
    drift: list[dict[str, Any]]

    @classmethod
    def of(cls, state: ReadModel, published: ReportPublished) -> "Report":
        published, span = spelled_out(state, published), (published.start, published.end)
        catalogs = (event.payload for event in state.log.events(CatalogSeen, *span))
        return cls.holding(published, (event.payload for event in state.log.events(ItemClassified, *span)), catalogs)

    @classmethod
    def holding(
        cls, published: ReportPublished, classified: Iterable[ItemClassified], catalogs: Iterable[CatalogSeen] = ()
    ) -> "Report":
        by_source: defaultdict[int, list[ItemClassified]] = defaultdict(list)
        rank = {source.source_id: place for place, source in enumerate(published.sources)}
        for item in distinct(item for item in classified if not item.muted):
            by_source[rank.get(item.source_id, len(rank))].append(item)
        items = [item for place in sorted(by_source) for item in sorted(by_source[place], key=_age, reverse=True)]
        return cls(published, items, [row.model_dump() for seen in catalogs for row in seen.drift])

    def sections(self) -> dict[str, list[ItemClassified]]:
        """The items by class, without the skipped ones. A class that the rules have since dropped keeps its section."""
        sections: dict[str, list[ItemClassified]] = {name: [] for name in self.published.classes}
        for item in self.items:
            sections.setdefault(item.classification, []).append(item)
        return {name: items for name, items in sections.items() if items and name != SKIP}

    def markdown(self) -> str:
        report = self.published
        blocks = [f"# {markdown_title(report.title)} — {report.report_id[:10]}"]
        if report.mode == "seed":
            blocks.append(summary_line(report))
        else:
            titles = {source.source_id: markdown_title(source.title) for source in report.sources}
            blocks.append(
                f"{report.surfaced} entries surfaced across {feeds_read(report)} feeds. {report.skipped} skipped."
            )
            for name, items in self.sections().items():
                blocks.append(f"## {name} ({len(items)})")
                blocks.append("\n".join(_lines(items, titles)))
            blocks.append("---")
            blocks.append(
                f"**Skipped:** {report.skipped} entries (see `.design/authority-snapshot.json` for the full trail)."
            )
        if report.damped:
            blocks.append(f"**Damped:** {_damping(report)} (see `watchline damped --report {report.report_id}`).")
        if report.muted:
            each = ", ".join(f"{count} in {source_id}" for source_id, count in report.muted.items())
            items_left_out = f"{counted(sum(report.muted.values()), 'entry', 'entries')} recorded and not listed"
            blocks.append(f"**Muted:** {items_left_out}: {each} (see `watchline inbox --all is:muted`).")
        if report.notes:
            notes = (f"- {note.source_id}: {markdown_prose(note.note)}" for note in report.notes)
            blocks.append("\n".join(["Fetch notes:", *notes]))
        blocks[-1] += "\n"  # Adding it after the join would copy the whole report once more.
        return "\n\n".join(blocks)

    def document(self) -> dict[str, Any]:
        surfaced = (item for items in self.sections().values() for item in items)
        return {
            **overview(self.published),
            "items": [item.model_dump() for item in surfaced],
            "skipped_items": [item.model_dump() for item in self.items if item.classification == SKIP],
            "notes": [note.model_dump() for note in self.published.notes],
            "catalog_drift": self.drift,
        }


def _age(item: ItemClassified) -> tuple[str, int]:
    """A sort key. It uses the item's cause, not its position: consumers on several hosts answer in any order."""
    return item.published or "", item.cause


def _lines(items: list[ItemClassified], feeds: dict[str, str]) -> Iterator[str]:
    for item in items:
        title = markdown_title(item.title or item.first_words) or "Untitled"
        if link := markdown_link(item.link):
            title = f"[{title}]({link})"
        yield f"- **{title}** — feed: {feeds.get(item.source_id, item.source_id)} — *{item.rationale}*"


def _damping(report: ReportPublished) -> str:
    each = ", ".join(f"{count} in {source_id}" for source_id, count in report.damped.items())
    return f"{counted(sum(report.damped.values()), 'change')} held back as noise: {each}"


def feeds_read(report: ReportPublished) -> int:
    return report.quiet.feeds if report.quiet else sum(source.read for source in report.sources)


def summary_line(report: ReportPublished) -> str:
    """The report's one-line summary. Programs match it and stored reports hold it, so nouns stay plural after a 1."""
    if report.mode == "seed":
        return f"Seeded snapshot for {feeds_read(report)} feeds — next run will surface new entries."
    candidates = f"{report.kfm_candidates} kfm-candidate events emitted. " if report.kfm_candidates else ""
    damped = f"{sum(report.damped.values())} damped. " if report.damped else ""
    muted = f"{sum(report.muted.values())} muted. " if report.muted else ""
    return (
        f"Surfaced {report.surfaced} entries across {feeds_read(report)} feeds. {report.skipped} skipped. "
        f"{damped}{muted}{candidates}See .design/authority-report.md."
    )


def overview(report: ReportPublished) -> dict[str, Any]:
    return {
        "id": report.report_id,
        "mode": report.mode,
        "since": report.since,
        "from": report.start,
        "to": report.end,
        "summary": summary_line(report),
        "feeds": feeds_read(report),
        "surfaced": report.surfaced,
        "skipped": report.skipped,
        "damped": sum(report.damped.values()),
        "muted": sum(report.muted.values()),
        "kfm_candidates": report.kfm_candidates,
    }
