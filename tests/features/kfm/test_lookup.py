import io

import pytest

from watchline.features.kfm import commands, lookup
from watchline.features.kfm.lookup import look_up

CATALOGUE = """\ufeff# Modes\r
```yaml\r
id: KFM-001\r
pattern: 'Error.*'\r
diagnosis: Anything\r
severity: high\r
```\r
```yaml
id: KFM-002
pattern: '^Error: connect ECONNREFUSED .*:5432$'
diagnosis: Postgres is down
symptom: The database refuses connections
remedy: Start it
fix: 'TODO: <step-by-step user-runnable remedy>'
severity: low
```
"""
TRACE = "> test\r\n\x1b[31mError\x1b[0m: connect ECONNREFUSED 127.0.0.1:5432\r\n    at main (db.js:1)\r\n"


def test_the_command_gives_the_best_entry_first_and_an_exit_code(inline, monkeypatch):
    def piped(data, *options, expect=0):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
        return inline.call("kfm", "match", "-", *options, expect=expect)

    assert "there is no catalogue yet" in inline.call("kfm", "match", "x", expect=2).err
    inline.write("reference/known-failure-modes.md", CATALOGUE)
    assert piped(TRACE.encode() + b"\xff\x81").out.startswith(
        "KFM-002 (low): Postgres is down\n"
        "  line 2   Error: connect ECONNREFUSED 127.0.0.1:5432\n"
        "  remedy   Start it\n\nKFM-001 (high): Anything\n"
    )
    assert [one["id"] for one in piped(TRACE.encode("utf-16"), "--json").json["matches"]] == ["KFM-002", "KFM-001"]
    near = inline.call("kfm", "match", "database", "refuses", "us", "--json", expect=3).json
    assert (near["matches"], [one["id"] for one in near["similar"]]) == ([], ["KFM-002"])
    assert inline.call("kfm", "match", "error: disk full", expect=3).out == "No entry's pattern is in the text.\n"
    assert "add 2>&1" in piped(b"", expect=2).err
    assert "hunter2" not in inline.call("kfm", "match", "Error at postgres://app:hunter2@db/x").out

    inline.write("reference/known-failure-modes.md", f"{CATALOGUE}```yaml\nid: KFM-003\npattern: (\n```\n")
    assert "KFM-003 was not tried" in inline.call("kfm", "match", "disk full", expect=1).err
    assert "KFM-003 was not tried" in piped(TRACE.encode()).err
    monkeypatch.setattr(commands, "LONGEST", 10)
    assert "tail -n" in piped(TRACE.encode(), expect=2).err


@pytest.mark.parametrize(
    ("pattern", "problem"),
    [("(a|aa)+$", "too long"), ("x|", "an empty text"), ("TODO: later", "not written"), ("a[", "not a regular")],
)
def test_a_pattern_that_cannot_be_used_is_named_and_stops_no_other(pattern, problem, monkeypatch):
    monkeypatch.setattr(lookup, "_SECONDS", 0.1)
    found = look_up([{"id": "bad", "pattern": pattern}, {"id": "good", "pattern": "(?i)A!"}], "a" * 200 + "!")
    assert [one["id"] for one in found["matches"]] == ["good"]
    assert [(one["id"], problem in one["problem"]) for one in found["untried"]] == [("bad", True)]
