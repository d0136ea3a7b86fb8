"""How the model catalog has changed, and which changes concern a pinned model. Pure."""

from collections.abc import Collection, Iterator, Sequence
from hashlib import sha256
from urllib.parse import quote

from watchline.events.checks import Check, Failed, FetchResult
from watchline.events.envelope import Event
from watchline.events.item_events import ItemSeen
from watchline.events.payloads import Payload
from watchline.events.source_events import CatalogModel, CatalogSeen, Drift
from watchline.events.sources import CATALOG_KIND
from watchline.projections.items.queries import Item


def diff_catalog(prior: Sequence[CatalogModel], current: Sequence[CatalogModel], pins: Collection[str]) -> list[Drift]:
    before, after = ({model.id: model for model in models} for models in (prior, current))
    rows = []
    for model_id in sorted(before | after):
        was, now = before.get(model_id), after.get(model_id)
        if was is None:
            rows.append(Drift(id=model_id, change="new-model", surfaced=False))
        elif now is None or now.deprecated:
            rows.append(Drift(id=model_id, change="deprecated" if now else "withdrawn", surfaced=model_id in pins))
        elif (was.prompt_price, was.completion_price) != (now.prompt_price, now.completion_price):
            rows.append(Drift(id=model_id, change="pricing-change", surfaced=False))
    return rows


def refusal(check: Check) -> Failed | None:
    """Fail a catalog check that has no pins.

    An older worker sends such checks, and recording one could leave a withdrawal unreported.
    """
    if isinstance(check.result, FetchResult) and check.result.models and not check.pins:
        return Failed(outcome="misconfig", reason="the worker that checked it runs an older release; upgrade it")
    return None


def catalog_events(
    prior: Event[CatalogSeen] | None,
    history: Sequence[Item],
    check: Check,
    models: list[CatalogModel],
) -> list[Payload]:
    """The events for a fetched catalog.

    Alerts come before the catalog, so that if the log is cut, the next check finds the same drift again.
    """
    if prior is None:
        return [CatalogSeen(source_id=check.source_id, models=models, drift=[])]
    if check.options.refresh:
        return []  # Taking this catalog silently would lose a withdrawal for good.
    drift = diff_catalog(prior.payload.models, models, check.pins)
    events: list[Payload] = list(_alerts(prior, history, check, models, drift))
    if models != prior.payload.models:
        events.append(CatalogSeen(source_id=check.source_id, models=models, drift=drift))
    return events


def _alerts(
    prior: Event[CatalogSeen],
    history: Sequence[Item],
    check: Check,
    models: list[CatalogModel],
    drift: list[Drift],
) -> Iterator[ItemSeen]:
    hashes = {item.id: item.hash for item in history}
    latest = {model.id: model for model in (*prior.payload.models, *models)}
    for row in (row for row in drift if row.surfaced):
        model = latest[row.id]
        title = f"{row.id} is {row.change}"
        if row.change == "withdrawn":
            # A model can come back and go again, and each time is news.
            item_id, summary = f"withdrawn:{row.id}@{prior.timestamp}", f"{model.name} has left the catalog."
        else:
            item_id, summary = f"deprecated:{row.id}", f"{model.name} is marked for removal."
            title += f" and expires on {model.expiration_date}" if model.expiration_date else ""
        digest = sha256(f"{title}\n{summary}".encode()).hexdigest()
        if hashes.get(item_id) != digest:
            yield ItemSeen(
                source_id=check.source_id,
                item_id=item_id,
                hash=digest,
                title=title,
                summary=summary,
                link=f"https://openrouter.ai/{quote(row.id, safe='/:')}",
                published=None,
                change="edited" if item_id in hashes else "new",
                check_id=check.check_id,
                kind=CATALOG_KIND,
                tags=(row.change,),
            )
