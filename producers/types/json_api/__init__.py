"""`json`: a JSON API. JSONPath picks a list of items, or one value whose changes are edits."""

from hashlib import sha256

from watchline.events.checks import FetchResult, PageLink, Paging
from watchline.events.errors import SourceError
from watchline.producers.cursors import EXTRACTOR
from watchline.producers.paging import page_link
from watchline.producers.parsing.decoding import decode
from watchline.producers.source_type import Answer, Manifest, SourceQuery, SourceType
from watchline.producers.types.json_api.fields import PARTS, JsonFields
from watchline.system.secrets import Secrets
from watchline.text.links import is_web

_ACCEPT = "application/json, */*;q=0.5"


async def check(query: SourceQuery[JsonFields]) -> Answer:
    request, fields, limits = query.request, query.fields, query.request.limits
    # After a change of paths, neither the old hashes nor a "not modified" reply can show an edit.
    paths = [fields.items, fields.text and [fields.text, query.source.title], *(getattr(fields, key) for key in PARTS)]
    extractor = f"{EXTRACTOR}+{sha256(repr(paths).encode()).hexdigest()[:12]}"
    cursor = query.cursor if query.cursor.get("extractor") == extractor else {}
    document = query.api.document(fields.url, fields.redirect_host, accept=_ACCEPT, user_agent=fields.user_agent)
    reply = await document.get(validators=None if request.options or request.whole else cursor)
    if (body := reply.body) is None:
        return query.not_modified()

    def read() -> FetchResult:
        from watchline.producers.types.json_api.entries import JsonReader  # Here, so that a 304 loads no parser.

        reader = JsonReader(decode(body.take(), reply.charset), fields, reply.url, limits, document.secrets)
        entries, is_array = ([reader.value(query.source.title)], False) if fields.text else reader.items()
        if cursor.get("array") and entries and not is_array and not request.options.refresh:
            raise SourceError(
                f'items = "{fields.items or "$"}" used to match an array, and now matches an object, which may be an '
                "error; if the API has changed, correct items, or run once with --refresh"
            )
        marks = {"extractor": extractor, "array": int(is_array) if entries else cursor.get("array", 0)}
        paging = _paging(reader.next_address(), reply.url, request.page, document.secrets) if fields.next else None
        return FetchResult(cursor={**reply.validators, **marks}, entries=entries, max_age=reply.max_age, paging=paging)

    return read


def _paging(address: str, url: str, page: str, secrets: Secrets) -> Paging:
    """The link to the next page. Setting `next` allows other addresses on the watch's own host."""
    if address and not (is_web(address) or address.startswith(("/", "?", "."))):
        return Paging(next=PageLink(refusal="its next gives a token or a number, and only an address can be followed"))
    return Paging(next=page_link(address, url, page, secrets, "host") if address else None)


TYPE = SourceType(
    about="a list or one value in a JSON API",
    manifest=Manifest(
        required=[["url"]],
        identity=["url", "items", "text"],
        checker_example={"url": "https://api.example/releases", "items": "$.data"},
    ),
    fields=JsonFields,
    check=check,
    is_window=True,
)
