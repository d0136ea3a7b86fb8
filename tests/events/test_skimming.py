import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import NODEFAULT, structs

from support.paths import TESTS
from watchline.events import skimming
from watchline.events.envelope import Event, decode
from watchline.events.errors import ContractError
from watchline.events.payloads import ItemClassified, ItemSeen
from watchline.events.skimming import Classed, Seen, skim, skim_log
from watchline.store.log import Log, line_text

LINES = (TESTS / "formats/1-every-event/events.jsonl").read_bytes().splitlines(keepends=True)
SEEN, CLASSED = (next(line for line in LINES if f'"{one.type}"'.encode() in line[:30]) for one in (Seen, Classed))
DATE = "2020-03-01T12:00:00Z"
ODD_VALUES = [
    *(None, True, 0, 1, -1, 1.0, 1.5, 2**63 - 1, 2**63, 2**64, "1", "", "true", "new", "NEW", [], ["a"], [1], {}),
    *("a" * 63, "a" * 64, "A" * 64, "é" * 64, "a" * 63 + "\n", "a" * 64 + "\n"),
    *(DATE, DATE + "\n", DATE[:-1], DATE.replace("T", " "), DATE.replace("2", "٢"), DATE.replace("03", "13")),
]


def plainly(event):
    if isinstance(event, Event) and isinstance(event.payload, ItemSeen | ItemClassified):
        return event.payload.type, repr(vars(event.payload))
    return (event.type, repr(structs.asdict(event))) if isinstance(event, Seen | Classed) else event


def assert_agrees(*lines):
    expected = [decode(position, line_text(line)) for position, line in enumerate(lines, 1)]
    assert list(map(plainly, skim(range(1, len(lines) + 1), lines))) == list(map(plainly, expected))


@pytest.mark.parametrize(("quick", "model"), [(Seen, ItemSeen), (Classed, ItemClassified)])
def test_the_quick_forms_have_the_fields_of_their_models(quick, model):
    assert [(field.name, field.default) for field in structs.fields(quick)] == [
        (name, NODEFAULT if field.is_required() else field.default) for name, field in model.model_fields.items()
    ]


def test_every_event_reads_the_same_and_usual_items_need_no_model(monkeypatch):
    assert_agrees(*LINES)
    monkeypatch.setattr(skimming, "decode", None)
    assert [type(one) for one in skim([1, 2], [SEEN, CLASSED])] == [Seen, Classed]


@pytest.mark.parametrize(("line", "model"), [(SEEN, ItemSeen), (CLASSED, ItemClassified)], ids=["seen", "classed"])
def test_any_value_in_any_field_reads_as_it_does_through_the_model(line, model):
    event = orjson.loads(line)
    for value in ODD_VALUES:
        written = orjson.Fragment(str(value)) if value == 2**64 else value
        for name in [*model.model_fields, "unknown"]:
            assert_agrees(line, orjson.dumps(event | {"payload": event["payload"] | {name: written}}), line)
        for name in [*event, "unknown"]:
            assert_agrees(line, orjson.dumps(event | {name: written}), line)


@settings(max_examples=500)
@given(
    st.sampled_from([SEEN, CLASSED]),
    st.integers(0, 600),
    st.integers(0, 3),
    st.sampled_from([b"\xff", b"\xed\xa0\x80", rb"\ud800", rb"\u0000", b"\0", b"\t", b"\xef\xbb\xbf", b"\r", b'"'])
    | st.binary(max_size=3),
)
def test_a_damaged_line_reads_as_it_does_through_the_model(line, at, length, damage):
    assert_agrees(line[:at] + damage + line[at + length :], line)


def test_a_repeated_key_reads_as_it_does_through_the_model():
    for repeat in (b'"type":"other"', b'"type":"item-classified"', b'"timestamp":"no"', b'"payload":{}'):
        assert_agrees(SEEN.rstrip()[:-1] + b"," + repeat + b"}", b"{" + repeat + b"," + SEEN[1:])


def test_a_newer_format_stops_it():
    with pytest.raises(ContractError, match="line 7 of the log is in format 2"):
        skim([7], [SEEN.replace(b'"payload":{', b'"payload":{"format":2,')])


@pytest.mark.parametrize("size", [1, len(LINES[0]), 1000, 10**6])
@pytest.mark.parametrize(("tail", "unsealed", "more"), [(b"", False, 0), (SEEN[:50], True, 0), (SEEN[:-1], True, 1)])
def test_blocks_of_any_size_hold_each_line_once(tmp_path, monkeypatch, size, tail, unsealed, more):
    monkeypatch.setattr(skimming, "_BLOCK_BYTES", size)
    (path := tmp_path / "events.jsonl").write_bytes(content := b"".join([*LINES, tail]))
    blocks = list(skim_log(Log(path), 0, 0, unsealed=unsealed))
    assert [position for block in blocks for position in block.positions] == list(range(1, len(LINES) + more + 1))
    found = [content[start:].partition(b"\n")[0] for block in blocks for start in block.starts]
    assert found == content.splitlines()[: len(LINES) + more]
