"""OpenRouter's model catalog. It only fetches: drift is decided on the log's host."""

import re
from typing import Any

from watchline.events.checks import FetchResult
from watchline.events.errors import SourceError
from watchline.events.source_events import CatalogModel
from watchline.producers.parsing.json_body import read_json
from watchline.producers.source_type import BY_URL, Answer, Fields, SourceQuery, SourceType
from watchline.text.markup import plain
from watchline.text.plurals import counted

_STATUS_FIELDS = ("status", "lifecycle", "availability", "state")
_NEVER = re.compile(r"(?:209\d|2[1-9]\d\d|[3-9]\d{3})-")
"""The catalog gives some models a placeholder, such as 2098-12-31, in place of no date."""


async def check(query: SourceQuery[Fields]) -> Answer:
    # Never conditional: a model pinned since the last check may be going away in an unchanged catalog.
    reply, limits = await query.getter.get(), query.request.limits

    def read() -> FetchResult:
        document = read_json(reply.body.take() if reply.body else b"", reply.charset)
        if not isinstance(document, dict) or "data" not in document:
            raise SourceError('the reply is not a model catalog: it has no "data"')
        if isinstance(links := document.get("links"), dict) and links.get("next"):
            # Every model on a later page would look withdrawn.
            raise SourceError("the reply is only one page of the catalog; take limit and offset out of openrouter.url")
        if not (models := read_models(document["data"])):
            raise SourceError("the catalog is empty")
        if len(models) > limits.entries:
            raise SourceError(
                f"it has more than the limit of {counted(limits.entries, 'model', commas=True)}; "
                "raise limits.entries in watchline.toml"
            )
        return FetchResult(models=models)

    return read


def read_models(rows: object) -> list[CatalogModel]:
    """Sorted by id. A row with no id is ignored, and the last duplicate wins."""
    models = {
        model_id: _model(model_id, row)
        for row in (rows if isinstance(rows, list) else [])
        if isinstance(row, dict) and isinstance(row.get("id"), str) and (model_id := plain(row["id"]))
    }
    return [models[model_id] for model_id in sorted(models)]


def _model(model_id: str, row: dict[str, Any]) -> CatalogModel:
    pricing = row["pricing"] if isinstance(row.get("pricing"), dict) else {}
    statuses = (row.get(name) for name in _STATUS_FIELDS)
    expires = _text(row.get("expiration_date"))
    return CatalogModel(
        id=model_id,
        name=_text(row.get("name")) or model_id,
        prompt_price=_text(pricing.get("prompt")),
        completion_price=_text(pricing.get("completion")),
        deprecated=row.get("deprecated") is True
        or bool(expires and not _NEVER.match(expires))
        or any(isinstance(status, str) and "deprecat" in status.lower() for status in statuses),
        expiration_date=expires,
    )


def _text(value: object) -> str:
    return "" if value is None else plain(str(value))[:200]


TYPE = SourceType(
    about="OpenRouter's model catalog",
    manifest=BY_URL,
    fields=Fields,
    check=check,
    is_watch=False,
)
