"""A log that is damaged, or merged from two clones, is noticed and hides nothing."""

import json
import random
import re
import shutil
import subprocess

import pytest

from support.dashboard import Dashboard
from support.project import source
from support.routes import posted, route
from support.site import post
from support.waiting import until
from watchline.events.payloads import LogChecksum
from watchline.store import checksums, event_store

REPAIR = "watchline log repair"


@pytest.fixture
def lived(inline, site):
    """It has reported and sent an item, and its source was paused and muted for a while."""
    inline.watch(source("A", site.feed("/a", post("old"))))
    inline.settings(route(webhook=site.answer("/hook")))
    inline.run()
    for command in ("pause", "resume", "mute", "unmute"):
        inline.call("sources", command, "a")
    site.feed("/a", post("told"), post("old"))
    inline.run()
    return inline


@pytest.fixture(autouse=True)
def hook_key(monkeypatch):
    monkeypatch.setenv("HOOK_KEY", "whsec_" + "A" * 44)


def as_earlier_release(monkeypatch):
    monkeypatch.setattr(event_store, "seal", lambda *_: b'{"type":"tool-used"}')


def change(project, pattern, new):
    """Change the last match in place. Gives its line."""
    log = project.files.log.read_bytes()
    *_, found = re.finditer(pattern, log)
    project.files.log.write_bytes(log[: found.start()] + new + log[found.end() :])
    return log.count(b"\n", 0, found.start()) + 1


def blamed(project):
    return [one["position"] for one in project.call("log", "verify", "--json", expect=3).json["problems"]]


def damage(project):
    return project.call("status", "--check", "--json", expect=3).json["log"]["damage"]


def forget_index(project):
    for path in project.files.output.glob("index.sqlite3*"):
        path.unlink()


@pytest.mark.parametrize("has_checksums", [True, False])
def test_a_report_that_reaches_too_far_hides_nothing_and_is_named(request, monkeypatch, site, has_checksums):
    has_checksums or as_earlier_release(monkeypatch)
    lived = request.getfixturevalue("lived")
    line = change(lived, rb'"to":\d\d', b'"to":90')
    forget_index(lived)
    site.feed("/a", post("later"), post("told"), post("old"))
    ran = lived.run("--json")
    assert sorted(item["item_id"] for item in ran.json["items"]) == ["later"] + ["told"] * has_checksums
    assert REPAIR in ran.err
    assert (blamed(lived), f"line {line}:" in damage(lived)) == ([line], True)
    assert len(posted(site)) == 2


def test_damage_that_was_seen_fails_status_until_it_is_mended(lived):
    whole = lived.files.log.read_bytes()
    line = change(lived, rb"Post old", b"Post odd")
    assert f"events.jsonl:{line}: it fails its checksum" in (said := lived.call("log", "verify", expect=3).out)
    assert REPAIR in said
    assert f"line {line}:" in damage(lived)
    forget_index(lived)
    assert f"line {line}:" in damage(lived)
    assert "Not covered: a (log needs repair)." in lived.call("inbox").out
    assert "log needs repair" in lived.call("sources", "show", "a").out
    lived.files.log.write_bytes(b"\xef\xbb\xbf" + whole.replace(b"\n", b"\r\n"))
    lived.call("status", "--check")
    lived.call("log", "verify")

    change(lived, rb"Post old", b"Post odd")
    assert REPAIR in lived.call("log", "show", line).err
    assert f"line {line}:" in damage(lived)
    change(lived, rb"Post odd", b"Post old")  # As a restore does, which leaves the last line where it was.
    lived.call("status", "--check")


def test_events_must_agree_without_checksums_and_that_is_remembered(request, monkeypatch):
    as_earlier_release(monkeypatch)
    lived = request.getfixturevalue("lived")
    whole = lived.files.log.read_bytes()
    for pattern, new in [
        (rb'(?<="keys":\[\[)\d+,\d+', b"1,2"),
        (rb'"through":\d+', b'"through":900'),
        (rb'(?<="route":"hook",)"cause":\d+', b'"cause":900'),
        (rb'(?<="report_id":")[^"]+', lived.events("report-published")[0]["report_id"].encode()),
        (rb'"surfaced":1', b'"surfaced":2'),
    ]:
        lived.files.log.write_bytes(whole)
        line = change(lived, pattern, new)
        assert blamed(lived) == [line], new
    forget_index(lived)
    assert "its range holds 1" in damage(lived)


def test_impossible_waits_and_dates_are_void_without_checksums(inline, site, monkeypatch):
    as_earlier_release(monkeypatch)
    inline.watch(source("A", site.serve("/a", b"<rss><channel/></rss>", last_modified="Mon, 02 Mar 2020 00:00:00 GMT")))
    inline.run()
    site.answer("/a", 429, retry_after=3600)
    inline.run(expect=None)
    change(inline, rb'(?<="retry_at":")2', b"9")
    inline.files.log.write_bytes(inline.files.log.read_bytes().replace(b"Mar 2020", b"Mar 9020"))
    forget_index(inline)
    site.feed("/a", post("later"))
    assert inline.surfaced() == ["later"]
    assert "if-modified-since" not in site.visits[-1].headers


def test_what_a_crash_left_is_covered_by_the_next_append(lived):
    lines = lived.lines()
    lived.files.log.write_bytes(b"\n".join([*lines[:-1], lines[-1][:60]]))
    assert lived.call("log", "verify", "--json").json["uncovered"] == 1
    size = lived.files.log.stat().st_size
    lived.run()
    found = lived.call("log", "verify", "--json").json
    assert (found["uncovered"], found["torn"]) == (0, [len(lines)])
    assert lived.files.log.stat().st_size - size < 1000
    assert LogChecksum.type not in lived.call("subscribe", "all", "--group", "g", "--no-follow").out
    lived.call("status", "--check")


def test_a_line_that_is_pasted_at_the_end_is_not_believed(lived, site):
    [paused] = [line for line in lived.lines() if b'"source-paused"' in line]
    with lived.files.log.open("ab") as log:
        log.write(paused + b"\n")
    line = len(lived.lines())
    site.feed("/a", post("later"), post("told"), post("old"))
    assert (lived.surfaced(), blamed(lived)) == (["later"], [line])
    lived.call("replay", "--check")


def test_routes_wait_while_positions_are_shifted(lived, site):
    lines = lived.lines()
    lived.files.log.write_bytes(b"\n".join([*lines[:2], *lines[1:], b""]))
    site.feed("/a", post("later"), post("told"), post("old"))
    assert "later" in lived.surfaced()
    assert (len(posted(site)), "Nothing is sent to routes" in damage(lived)) == (1, True)


@pytest.mark.slow
def test_no_changed_byte_hides_a_later_item(lived, site, tmp_path):
    chance, lines = random.Random(20), lived.files.log.read_bytes().splitlines(keepends=True)
    shutil.copytree(lived.files.output, saved := tmp_path / "saved")
    site.feed("/a", post("later"), post("told"), post("old"))
    for index, line in enumerate(lines):
        if checksums.id_of(line.rstrip()) and chance.random() < 0.7:
            continue
        shutil.rmtree(lived.files.output)
        shutil.copytree(saved, lived.files.output)
        at, sent = chance.randrange(len(line)), len(posted(site))
        changed = line[:at] + bytes([line[at] ^ 1 << chance.randrange(7)]) + line[at + 1 :]
        lived.files.log.write_bytes(b"".join([*lines[:index], changed, *lines[index + 1 :]]))
        if chance.random() < 0.8:
            forget_index(lived)
        assert "later" in lived.surfaced(), changed
        assert index + 1 in blamed(lived), changed
        if "routes" not in damage(lived):
            assert "later" in [json.loads(one.body)["payload"].get("item_id") for one in posted(site)[sent:]], changed


def merged(project, site, how):
    """Two clones run, and git merges them."""

    def git(*arguments):
        identity = ("-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false")
        subprocess.run(["git", *identity, *arguments], cwd=project.root, capture_output=True, check=False)

    project.write(".gitignore", "*.sqlite3*\n*.lock\nlocks/\n")
    project.write(".gitattributes", "*.jsonl merge=union\n" if how == "union" else "")
    for step in (("init", "-b", "ours"), ("add", "-A"), ("commit", "-m", "base"), ("branch", "theirs")):
        git(*step)
    site.feed("/a", post("both"), post("told"), post("old"))
    for branch in ("theirs", "ours"):
        git("checkout", branch)
        project.run()
        git("add", "-A")
        git("commit", "-m", branch)
    git("merge", "theirs")
    if how == "edited":
        project.files.log.write_bytes(re.sub(rb"(?m)^[<=>|]{7}.*\n", b"", project.files.log.read_bytes()))


@pytest.mark.slow
@pytest.mark.parametrize("how", ["markers", "edited", "union"])
@pytest.mark.parametrize("has_checksums", [True, False])
def test_the_next_command_notices_a_merge_and_makes_it_no_worse(request, monkeypatch, site, has_checksums, how):
    has_checksums or as_earlier_release(monkeypatch)
    merged(lived := request.getfixturevalue("lived"), site, how)
    before, visits = lived.files.log.read_bytes(), len(site.visits)
    assert (b"<<<<<<<" in before) == (how == "markers")
    assert re.search(f"merged from two copies.*{REPAIR}", lived.run(expect=1).err)
    assert "merged" in damage(lived)
    assert lived.call("subscribe", "all", "--group", "g", "--no-follow", expect=1).out == ""
    assert blamed(lived)
    assert (lived.files.log.read_bytes(), len(site.visits)) == (before, visits)


@pytest.mark.slow
def test_serve_and_the_web_app_say_that_the_log_was_merged(lived):
    dashboard = Dashboard(lived, "--interval", "1h", command=("serve", "--web"))
    until(lambda: dashboard.get("/readyz", None).status_code == 200)
    assert REPAIR not in dashboard.text("/")
    with lived.files.log.open("ab") as log:
        log.write(b">>>>>>> theirs\n")
    until(lambda: dashboard.get("/readyz", None).status_code == 503)
    until(lambda: "Trying again" in dashboard.process.err())
    assert (REPAIR in dashboard.text("/"), "watchline_log_damaged 1" in dashboard.text("/metrics")) == (True, True)
