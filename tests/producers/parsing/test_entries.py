from hashlib import sha256

import orjson

from watchline.events.limits import Limits
from watchline.producers.parsing.entries import MAX_ID_CHARS, MAX_TAG_CHARS, MAX_TAGS, MAX_TITLE_CHARS, make_entry
from watchline.system.secrets import NO_SECRETS


def entry(**fields):
    blank = {"id": "", "title": "", "summary": "", "link": "", "date": None, "limits": Limits(), "secrets": NO_SECRETS}
    return make_entry(**blank | fields)


def test_the_hash_covers_text_that_is_cut():
    made = entry(title="title", summary="summary", limits=Limits(summary_chars=3))
    assert (made.title, made.summary) == ("title", "sum")
    assert made.hash == sha256(b"title\nsummary").hexdigest()


def test_a_title_has_its_own_bound():
    long, longer = (entry(title="t" * (MAX_TITLE_CHARS + extra)) for extra in (1, 2))
    assert long.title == longer.title == "t" * MAX_TITLE_CHARS
    assert long.hash != longer.hash


def test_the_id_falls_back_to_the_link_and_then_the_hash():
    assert entry(id=" a  b\n", link="link").id == "a  b"
    assert entry(id=" ", link=" link ").id == "link"
    assert entry().id == entry().hash


def test_the_date_keeps_whether_it_had_a_zone():
    made = entry(date=("2024-03-05T00:00:00Z", False))
    assert (made.published, made.zoned) == ("2024-03-05T00:00:00Z", False)


def test_unstorable_and_huge_ids_stay_distinct():
    ids = ["a", "a\0", "a\ud800", "a\ud801", "a" * 9_999 + "1", "a" * 9_999 + "2"]
    stored = {entry(id=id).id for id in ids}
    assert len(stored) == len(ids)
    assert all(id.isprintable() and len(id) <= MAX_ID_CHARS for id in stored)


def test_every_field_can_be_serialised():
    bad = "a\ud800"
    made = orjson.loads(orjson.dumps(entry(id=bad, title=bad, summary=bad, link=bad, tags=[bad])))
    assert (made["title"], made["summary"], made["link"], made["tags"]) == ("a", "a", "a", ["a"])


def test_an_absurd_link_is_dropped_rather_than_cut():
    assert entry(link="https://example.org/" + "a" * 9_999).link == ""


def test_tags_are_plain_distinct_and_bounded():
    assert entry(tags=[" a\n b", "", "a b", "c" * 999]).tags == ("a b", "c" * MAX_TAG_CHARS)
    assert len(entry(tags=map(str, range(999))).tags) == MAX_TAGS
