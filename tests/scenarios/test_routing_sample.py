"""A stored workspace with stories, labels, alerts and digests."""

import shutil

from support.paths import TESTS

SAMPLE = TESTS / "formats/1-stories-and-digests"


def test_its_stories_and_digests_still_read_and_nothing_is_sent_again(inline, site, monkeypatch):
    shutil.copytree(SAMPLE / "inputs", inline.root, dirs_exist_ok=True)
    inline.files.log.parent.mkdir(parents=True)
    shutil.copy(SAMPLE / "events.jsonl", inline.files.log)
    items = inline.call("inbox", "--json").json["items"]
    assert {item["id"]: (item["story"], item["labels"]) for item in items} == {
        15: (15, ["cve"]),
        23: (15, ["cve"]),
        25: (25, []),
        33: (33, []),
        34: (34, []),
        35: (34, []),
    }
    assert "now: held" in inline.call("explain", 23).out
    made = [number for number, line in enumerate(inline.lines(), 1) if line.startswith(b'{"type":"digest-made"')]
    assert [inline.call("routes", "show", at).out.split("\n")[0] for at in made] == [
        "now: 3 items at once",
        "morning: 4 stories",
    ]
    monkeypatch.setenv("CHAT", site.answer("/chat"))
    inline.run()
    assert site.visits == []
