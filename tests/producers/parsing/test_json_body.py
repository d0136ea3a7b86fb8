import pytest

from watchline.events.errors import SourceError
from watchline.producers.parsing.json_body import read_json


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
def test_the_encoding_is_found_whatever_the_label(encoding):
    assert read_json('{"a": "é"}'.encode(encoding), "utf-8") == {"a": "é"}


def test_big_integers_stay_exact():
    assert read_json(b"[123456789012345678901234567890]") == [123456789012345678901234567890]


def test_raw_control_characters_are_allowed_in_strings():
    assert read_json(b'["a\nb\x01"]') == ["a\nb\x01"]


def test_lone_surrogates_are_dropped_and_pairs_kept():
    assert read_json(rb'["a\ud83d", "\ud83d\ude00", "\\ud83d"]') == ["a", "😀", "\\ud83d"]


@pytest.mark.parametrize("warning", [b"<b>Notice</b>: $a[] in {main}<br>\n", b"[05-Mar-2024] slow\n"])
def test_a_servers_warning_before_or_after_is_ignored(warning):
    assert read_json(warning + b'[{"a": 1}]') == read_json(b'[{"a": 1}]' + warning) == [{"a": 1}]


@pytest.mark.parametrize("body", [rb'{"a": [{"b": -1.5e3}, true], "c": "\u00e9\n"}', b'[1, {"a": null}, []]'])
def test_every_proper_prefix_is_cut_off(body):
    for length in range(1, len(body)):
        with pytest.raises(SourceError, match="cut off"):
            read_json(body[:length])


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b" \n", "empty"),
        (b'<!doctype html><script>a = {"b": 1}</script>', "HTML page"),
        (b"Too many requests", "not JSON"),
        (b'{"a": 1,, "b": {"c": 2}}', "not JSON"),
        (b'{"a": 1}, {"a": 2}]', "not JSON"),
        (b'{"a": 1}\n{"a": 2}', "not JSON"),
        (b"[" * 100_000, "nested too deeply"),
        (b"[" + b"1" * 100_000 + b"]", "digits"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_not_one_document_fails_with_its_own_reason(body, reason):
    with pytest.raises(SourceError, match=reason):
        read_json(body)
