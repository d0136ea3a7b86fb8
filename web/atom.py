"""An Atom feed for each class, and one for `kfm-candidate`."""

from dataclasses import dataclass
from urllib.parse import quote

from lxml import etree
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from watchline.app.ops.news import news_rows
from watchline.events import kfm
from watchline.events.item_events import ItemSeen
from watchline.events.report_events import KfmCandidate
from watchline.projections.read_model import ReadModel
from watchline.text.escaping import web_uri, xml_text
from watchline.text.masking import masked
from watchline.web.pages import WebPage
from watchline.web.site import WebContext
from watchline.web.templating import PAGE, number_in, page

_ATOM = "http://www.w3.org/2005/Atom"
_NEVER = "1970-01-01T00:00:00Z"


@dataclass(frozen=True)
class _AtomEntry:
    position: int
    recorded: str
    title: str
    link: str
    summary: str
    author: str
    published: str | None = None
    stable_id: int | None = None


def listing(site: WebContext, request: Request) -> Response:
    watched = site.watched()
    classes, counts = site.read(lambda state: (watched.classes(state), state.news.classes()))
    return page(request, "feeds.html", classes=classes, counts=counts)


def feed(site: WebContext, request: Request) -> Response:
    name, before, watched = request.path_params["name"], number_in(request, "before"), site.watched()
    if name != KfmCandidate.type and name not in site.read(watched.classes):
        raise HTTPException(404, "There is no such class.")
    log_id, entries = site.read(lambda state: (state.log.log_id or "new", _entries(state, name, before)))
    home = str(request.base_url)
    address = f"{home}feeds/{quote(name)}.atom"
    root = etree.Element(f"{{{_ATOM}}}feed", nsmap={None: _ATOM})  # type: ignore[dict-item]
    _add(root, "id", f"urn:watchline:{quote(log_id)}:{quote(name)}")
    _add(root, "title", f"Watchline: {name}", type="text")
    _add(root, "updated", entries[0].recorded if entries else _NEVER)
    _add(_add(root, "author"), "name", "Watchline")
    _add(root, "link", rel="self", href=f"{address}?before={before}" if before else address)
    _add(root, "link", rel="alternate", href=home if name == KfmCandidate.type else f"{home}?class={quote(name)}")
    if entries[PAGE:]:
        _add(root, "link", rel="next", href=f"{address}?before={entries[PAGE - 1].position}")
    for one in entries[:PAGE]:
        entry, why = _add(root, "entry"), f"{home}items/{one.stable_id}" if one.stable_id else home
        _add(entry, "id", f"urn:watchline:{quote(log_id)}:{one.position}")
        _add(entry, "title", one.title, type="text")
        _add(entry, "updated", one.recorded)
        if one.published:
            _add(entry, "published", one.published)
        _add(_add(entry, "author"), "name", one.author)
        _add(entry, "link", rel="alternate", href=(masked(one.link) == one.link and web_uri(one.link)) or why)
        if one.stable_id:
            _add(entry, "link", rel="related", href=why)
        _add(entry, "category", term=name)
        _add(entry, "summary", one.summary, type="text")
    return Response(
        etree.tostring(root, xml_declaration=True, encoding="utf-8"), media_type="application/atom+xml; charset=utf-8"
    )


def _entries(state: ReadModel, name: str, before: int | None) -> list[_AtomEntry]:
    if name == KfmCandidate.type:
        return [
            _AtomEntry(
                one.position,
                one.timestamp,
                one.payload.article_title,
                _article_link(state, one.payload),
                one.payload.raw_excerpt,
                "Watchline",
            )
            for one in state.log.latest(KfmCandidate, PAGE + 1, before)
        ]
    return [
        _AtomEntry(
            position=row["position"],
            recorded=row["classified_at"],
            title=f"Edited: {row['heading']}" if row["change"] == "edited" else row["heading"],
            link=row["link"],
            summary=row["summary"],
            author=row["source"],
            published=row["published"],
            stable_id=row["id"],
        )
        for row in news_rows(
            state, state.news.classified([name], 1, (before or state.log.position + 1) - 1, PAGE + 1), 2000
        )
    ]


def _article_link(state: ReadModel, candidate: KfmCandidate) -> str:
    seen = state.log.event_of(ItemSeen, state.work.candidate_cause(kfm.event_key(candidate.event_id)))
    source = seen and state.items.owner(seen)
    present = state.items.present_link(source.key, seen.payload.item_id) if seen and source else ""
    return web_uri(present) or candidate.article_url


def _add(parent: etree._Element, tag: str, text: str | None = None, **attributes: str) -> etree._Element:
    element = etree.SubElement(parent, f"{{{_ATOM}}}{tag}", attributes)
    element.text = text and xml_text(text)
    return element


PAGES = (WebPage("/feeds", listing), WebPage("/feeds/{name}.atom", feed))
