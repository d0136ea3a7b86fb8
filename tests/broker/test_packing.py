from dataclasses import fields, replace

import orjson
import pytest

from watchline.broker.packing import packed, unpacked, zstd
from watchline.events.checks import Check, CheckResult, Failed, FetchResult, FollowUp
from watchline.events.entries import Details, Enclosure, Entry

NOW = "2024-01-01T00:00:00.000Z"
BARE = Entry(id="1", hash="0" * 64, title="Öne", summary="", link="", published=None)
REPETITIVE = replace(BARE, summary="again\n" * 10_000)
FULL = Entry(
    **{field.name: f"its {field.name} ✓" for field in fields(Entry)}
    | {"zoned": False, "watches_content": True, "is_ignored": True, "tags": ("a",), "references": ()}
    | {"details": Details("me"), "enclosures": (Enclosure("https://example.com/a.mp3", length=5),)}
)


def check_of(result):
    return Check(check_id="c", source_id="s", version="v", checked_at=NOW, result=result)


def sent(check):
    return {name.encode(): value for name, value in packed(check).items()}


@pytest.mark.parametrize(
    "result",
    [
        FetchResult(),
        FetchResult(entries=[]),
        FetchResult(entries=[BARE, FULL, REPETITIVE] * 7, articles={}),
        Failed(outcome="error", reason="down"),
    ],
)
def test_a_check_arrives_as_it_was_sent_and_can_be_sent_back_for_a_follow_up(result):
    check = check_of(result)
    known = {"check_id": "c", "source_id": "s", "checked_at": NOW, "status": "unfinished", "outcome": "hold"}
    reply = CheckResult(**known, follow_up=FollowUp(check=unpacked(sent(check))))
    assert CheckResult.model_validate_json(reply.model_dump_json()).follow_up.check == check
    assert unpacked({b"check": check.model_dump_json().encode()}) == check


def test_a_text_is_validated_when_it_is_used_and_cannot_change_what_identifies_its_entry():
    message = sent(check_of(FetchResult(entries=[FULL, BARE, replace(BARE, author="ab")])))
    texts = zstd.decompress(message[b"texts-0"]).replace('"Öne"'.encode(), b"123456", 1)
    message[b"texts-0"] = zstd.compress(texts.replace(b'"author":"ab"', b'"id":"forged"'))
    sound, unsound, forged = unpacked(message).result.entries
    assert replace(sound, title="") == replace(FULL, title="")
    with pytest.raises(ValueError, match="title"):
        _ = unsound.summary
    assert (forged.title, forged.id) == ("Öne", "1")

    written = orjson.loads(message[b"check"])
    written["result"]["entries"][0][0] = 5
    with pytest.raises(ValueError, match="validation error"):
        unpacked(message | {b"check": orjson.dumps(written)})


def test_a_small_message_is_never_inflated_to_a_large_one():
    message = sent(check_of(FetchResult(entries=[REPETITIVE])))
    message[b"texts-0"] = message[b"texts-0"].rstrip()
    [entry] = unpacked(message).result.entries
    with pytest.raises(orjson.JSONDecodeError):
        _ = entry.summary
