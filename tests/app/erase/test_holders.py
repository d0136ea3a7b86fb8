"""Every event says whether it may hold an item's text, so that an erasure forgets none."""

import pytest

from watchline.app.erase.holders import holders
from watchline.events.registry import payloads
from watchline.text.quotes import Quotes

NAMES = {
    *("source_id", "source_ids", "check_id", "kind", "version", "cursor", "event_id", "kfm_id", "until"),
    *("classification", "classes", "labels", "person", "by", "route", "query", "consumer", "reached", "approval_id"),
    *("delivery_id", "claim_id", "repo", "feature_id", "phase", "agent_name", "invocation_id", "session_id"),
    *("supervisor_session_id", "created_at", "rule_name", "watcher_agent", "watcher_session_id", "model"),
    *("prompt_hash", "content_hash", "persona", "date", "step", "read", "steps", "questions", "question", "choice"),
    *("folder", "digest"),
}
"""Fields that hold a name, a hash or what the configuration says."""
ALSO = {("report-published", "title"), ("report-published", "sources"), ("report-published", "quiet")}
ALSO |= {("report-published", "unchanged"), ("source-checked", "pace"), ("digest-made", "reasons")}


def is_text(schema, definitions):
    if "$ref" in schema:
        return is_text(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if schema.get("type") == "string":
        return not schema.keys() & {"enum", "const", "pattern"}
    inner = (schema.get("items"), schema.get("additionalProperties"), *schema.get("properties", {}).values())
    inner = (*inner, *schema.get("anyOf", ()), *schema.get("prefixItems", ()))
    return any(one is True or is_text(one, definitions) for one in inner if one)


def test_every_event_and_text_field_is_declared():
    fix = "list it in app/erase/holders.py, or in its feature's erasure.py"
    assert [kind for kind, payload in payloads().items() if payload not in holders()] == [], fix
    forgotten = []
    for holder in holders().values():
        schema = holder.payload.model_json_schema(by_alias=False)
        assert {*holder.own, *holder.quoting} <= schema["properties"].keys()
        for name, field in schema["properties"].items() if holder.erase or holder.quoting else ():
            is_declared = name in {*holder.own, *holder.quoting, *NAMES} or (holder.payload.type, name) in ALSO
            forgotten += [] if is_declared or not is_text(field, schema.get("$defs")) else [(holder.payload.type, name)]
    assert forgotten == [], fix


@pytest.mark.parametrize(
    ("prose", "left"),
    [
        ("He said: **The Old Man** lost his\n keys, sadly.", "He said: **X, sadly."),
        ("the old man lost his ke…", "X…"),
        (r"Use sk\_live\_12345 or jo@mail.example.", "Use X or X."),
        ("[Jane Doe](http://www.blog.example/a%20b/?utm_source=x).", "[X](X)."),
        ("News of the old man, at https://blog.example/other and https://cited.example/", None),
        ("On 2026-01-02T03:04:05Z", None),
        ("Set KEY=sk_live_12345 or get https://api.example/?a=1&token=sk_live_12345&b=2 now", "Set X or get X now"),
        ("Rotate ghp_Assigned1 and tok_InAddress2", "Rotate X and X"),
        ("production, in spring2026news", None),
    ],
)
def test_a_quotation_is_a_run_of_words_a_whole_short_text_or_a_key(prose, left):
    quotes = Quotes()
    quotes.learn("The old man lost his keys: sk_live_12345, says jo@mail.example on 2026-01-02T03:04:05Z")
    for text in ("News", "Jane Doe", "https://blog.example/a%20b", "See https://cited.example/ too"):
        quotes.learn(text)
    quotes.learn("With GH_TOKEN=ghp_Assigned1 and MODE=production, try this")
    quotes.learn("It is at https://api.example/v1?campaign=spring2026news&token=tok_InAddress2 today")
    assert quotes.replaced(prose, "X") == (left or prose)
