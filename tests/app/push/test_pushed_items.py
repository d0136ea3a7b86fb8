"""Reading the items that a program sends."""

from datetime import UTC, datetime
from itertools import count

import pytest

from support.pushing import item, lines
from watchline.app.push.items import MAX_BYTES, MAX_ITEMS, TooLargeError, from_lines, from_mappings
from watchline.events.errors import UsageError
from watchline.events.limits import Limits
from watchline.system.secrets import NO_SECRETS

TEXT = '{"id": 1, "title": "Café\u2028au lait"}\n{"id": "2", "title": "B", "link": null}\n'


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("\n", "\r\n \t\r\n\ufeff").encode(),
        TEXT.strip().encode(),
    ],
)
def test_a_file_gives_the_same_items_however_it_was_saved(data):
    assert [(one.id, one.title) for one in from_lines(data)] == [("1", "Café\u2028au lait"), ("2", "B")]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (b'{"id": 1,', "it is not JSON at column 9; write each item as one object on one line"),
        (b"[" * 100_000, "it is not JSON"),
        (b'[{"id": 1}]', "jq -c '.[]'"),
        (b'"text"', "it is not an object"),
        (b'{"id": 1, "title": "caf\xe9"}', "it is not UTF-8"),
        (b'{"title": "A"}', '"id" is missing'),
        (b'{"id": 1, "title": " \\u0000"}', '"title" is missing or empty'),
        (b'{"id": true, "title": "A"}', '"id" is not text'),
        (b'{"id": 123456789012345678901234567890, "title": "A"}', '"id" is not text'),
        (lines(item("a", url="x")), 'unknown key "url" (did you mean "link"?)'),
        (lines(item("a", summary={})), '"summary" is not text'),
        (lines(item("a", title="x" * 2001)), '"title" has more than 2,000 characters'),
        (lines(item("a", published="soon")), '"published" is not a time'),
        (lines(item("a", published=1785920000000)), '"published" is not a time'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_with_its_fix(line, said):
    with pytest.raises(UsageError, match=r"^line 3: .*Nothing was recorded") as raised:
        from_lines(lines(item("good")) + b"\r\n" + line)
    assert said in str(raised.value)


def test_the_limits():
    assert len(from_mappings(map(item, range(MAX_ITEMS)))) == MAX_ITEMS
    with pytest.raises(TooLargeError, match="10,000 items"):
        from_mappings(map(item, count()))
    with pytest.raises(TooLargeError, match="16 MiB"):
        from_lines(b"\n" * (MAX_BYTES + 1))
    with pytest.raises(TooLargeError, match="16 MiB"):
        from_mappings([item("a", content="x" * 1_000_000)] * 17)
    with pytest.raises(UsageError, match=r"item 10: .*There are more from item 11 on"):
        from_mappings("text" for _ in count())
    with pytest.raises(UsageError, match="as a list"):
        from_mappings(item("a"))


def test_times_and_markup():
    moments = ("2026-08-05T10:53:20+02:00", 1785920000, 1785920000.5, datetime(2026, 8, 5, 8, 53, 20, 7, UTC))
    dated = from_mappings(item("a", published=one) for one in moments)
    assert {one.published for one in dated} == {("2026-08-05T08:53:20Z", True)}
    [pushed] = from_mappings([item("a", title="<b>A</b>", summary="<p>A &amp; B</p>", content="Vec<T> in <module>")])
    entry = pushed.entry(Limits(), NO_SECRETS)
    assert (entry.title, entry.summary, entry.content) == ("<b>A</b>", "A & B", "Vec<T> in <module>")
