"""`log erase`, judged by a search of every byte that the workspace and Redis hold."""

import json
import re
import shutil
from unittest.mock import patch

import pytest

from support.dashboard import Dashboard
from support.erasing import MARKER, assert_sound, erase, feed, holding, in_redis, leak
from support.newsroom import Newsroom
from support.project import source
from support.pushing import emit, item, lines
from support.repository import claim
from support.routes import posted, route
from support.site import post
from watchline.app.application import Watchline
from watchline.app.engine.heartbeat import only_serve
from watchline.app.erase import service
from watchline.app.ops.bookmarks import bookmark_at, position_of
from watchline.store import checksums
from watchline.store.rewrite import next_original

LINK = leak()["link"]


def with_leak(project, site, *options, tables=""):
    project.watch(source("A", site.serve("/a", feed()), "research", *options))
    project.settings(tables)
    project.run()
    site.serve("/a", feed(post("other", day=3), leak()))
    project.run(expect=None)


def number_of(project, typed):
    [found] = project.call("explain", typed, "--json").json["items"]
    return found["id"]


@pytest.mark.slow
def test_no_byte_of_an_item_is_left_wherever_it_has_been(project, site):
    site.handle("/down", lambda request: request.reply(500, request.visit.body[-400:]))
    routes = route("down", slack=site.url("/down"), retry_seconds=3600)
    echo = site.handle("/echo", lambda request: request.reply(500, MARKER.encode() * (b"Known" in request.visit.body)))
    routes += route("reports", slack=echo, events=["report-published"], attempts=1)
    routes += route("daily", slack=site.answer("/daily"), digest="@daily")
    with_leak(project, site, tables=routes)
    moved = {"guid": f"{MARKER}-moved-2", "link": f"{LINK}/moved"}
    edited = f"And {MARKER}edit1. Points: 1"
    for version in (leak(edited), leak(f"{edited}7"), leak(f"{edited}7", **moved), None, leak(f"{edited}7", **moved)):
        site.serve("/a", feed(post("other", day=3), *filter(None, [version])))
        project.run(expect=None)
    number, other = number_of(project, moved["guid"]), number_of(project, "other")
    project.call("routes", "send", "daily", expect=None)
    project.call("mark", "note", number, f"Ask {MARKER}", expect=None)
    project.call("mark", "note", other, f"Unlike {MARKER}summary1, this is fine.", expect=None)
    project.call("kfm", "draft", expect=None)
    [draft] = project.files.output.glob("reflections/incubator/*/*")
    draft.write_bytes(re.sub(rb"'TODO: <.*>'", b"Written", draft.read_bytes()))
    project.call("kfm", "accept", draft.parent.name, expect=None)
    claims = project.write("claims.json", claim("ARCHIVE_CREATED", f"Revoked {MARKER}summary1", artifact_paths=["x"]))
    project.call("claims", "submit", claims, expect=None)
    claims.unlink()
    with project.files.log.open("a") as log:
        log.write(f'{{"type": "told", "payload": {{"size": 1.50, "about": "see {LINK}."}}}}\n')
    assert "Known issues" in project.call("inbox", "--all", "key").out
    project.write(".design/reports/2020-01-01-0099.md", leak()["title"])
    project.write(".design/telemetry/.events.jsonl.rewrite.tmp", MARKER)
    kinds = {json.loads(line)["type"] for line in project.lines() if MARKER.encode() in line.lower()}
    assert kinds >= {"items-damped", "items-rekeyed", "source-checked", "kfm-decided", "note-added", "claim-checked"}
    assert len(holding(project)) > 7
    before = project.lines()

    shown = erase(project, "--item", moved["link"]).out

    assert holding(project) == []
    assert not project.redis or in_redis(project.redis) == []
    assert MARKER not in shown
    assert "git history" in shown
    after = project.lines()
    assert [json.loads(line)["type"] for line in after[: len(before)]] == [json.loads(one)["type"] for one in before]
    [erased] = project.events("items-erased", by="ann", source_id="a")
    assert erased["lines"] == [at for at, (old, new) in enumerate(zip(before, after, strict=False), 1) if old != new]
    assert b'{"type": "told", "payload": {"size": 1.50, "about": "see [erased]."}}' in after
    assert [note["text"] for note in project.events("note-added")] == ["[erased]", "Unlike [erased], this is fine."]
    assert "remedy: Written" in (project.root / "reference/known-failure-modes.md").read_text()
    assert_sound(project)
    for typed in (number, moved["link"], moved["guid"], leak()["guid"]):
        assert re.match(r"\[erased\]\n(?s:.*)  erased .* by ann", project.call("explain", typed).out)
    assert re.search(r"(?s)\[erased\].*Post other|Post other.*\[erased\]", project.call("inbox", "--all").out)
    assert "[erased]" not in project.call("inbox", "--all", "key").out
    assert "erased" not in project.call("kfm", "list", "--all").out
    assert erase(project, "--item", number).out.startswith("That is erased already.")

    site.answer("/down")
    site.answer("/echo")
    sent = len(posted(site, "/down"))
    project.call("streams", "retry", "--all")
    project.run()
    late = b"".join(visit.body for visit in posted(site, "/down")[sent:])
    assert b"[erased]" in late
    assert MARKER.encode() not in late.lower()
    assert holding(project) == []


def test_it_stays_erased_whatever_its_source_goes_on_to_serve(inline, site):
    article = site.answer(f"/{MARKER}", 200, f"<p>{MARKER} in full. </p>".encode() * 40, content_type="text/html")
    first = leak(link=article)
    inline.watch(source("A", site.serve("/a", feed()), "research", "full-text: true"))
    inline.run()
    site.serve("/a", feed(first))
    inline.run()
    assert MARKER in inline.events("item-seen")[-1]["article"]
    erase(inline, "--item", article)
    seen, fetched = inline.seen(), len(posted(site, f"/{MARKER}"))

    for served, options in (
        ([first], ["--refresh"]),
        ([first], ["--since", "2020-03-02"]),
        ([], []),
        ([first | {"guid": f"{MARKER}2"}], []),
        ([first | {"guid": f"{MARKER}3", "link": f"{article}3"}], []),
        ([first | {"description": f"Still {MARKER}."}], []),
    ):
        site.serve("/a", feed(*served))
        assert (inline.surfaced(*options), inline.seen(), holding(inline)) == ([], seen, []), served
    assert "1 change held back" in inline.report
    assert "the item was erased" in inline.call("damped").out
    assert len(posted(site, f"/{MARKER}")) == fetched

    reused = post("later", day=9, guid=first["guid"].replace("https", "http"), link=site.answer("/later"))
    site.serve("/a", feed(reused))
    assert [one["title"] for one in inline.run("--json").json["items"]] == ["Post later"]
    assert_sound(inline)


def test_a_page_tells_its_edits_without_text_until_they_are_allowed(project, site):
    def show(text):
        site.serve("/page", f"<body><p>Opening hours</p><p>{text}</p></body>".encode(), content_type="text/html")
        return [(one["title"], one["change"]) for one in project.run("--json").json["items"]]

    project.watch()
    project.settings(f'[[watch]]\nid = "page"\ntype = "page"\ntext = "body"\nurl = "{site.url("/page")}"\n')
    show("Closed")
    show(f"Call {MARKER}")
    erase(project, "--source", "page")
    assert show(f"Call {MARKER} ") == []
    assert show(f"Write to {MARKER}") == [("[erased]", "edited")]
    erase(project, "--source", "page", "--allow-edits")
    assert show(f"Write to {MARKER} ") == []
    assert show("Open") == [("page", "edited")]
    assert show(f"Call {MARKER}") == [("[erased]", "edited")]
    assert holding(project) == []
    assert_sound(project)


def test_a_whole_source_goes_and_a_repeat_is_not_recorded(inline):
    inline.watch()
    tables = '[[watch]]\nid = "{}"\ntype = "push"\n'
    inline.settings(tables.format("deploys") + tables.format("others"))
    sent = [item(f"{MARKER}{n}", summary=f"By {MARKER}", link=f"https://ci.example/{n}") for n in range(3)]
    emit(inline, lines(*sent))
    emit(inline, lines(item("x", title="Also there", link="https://ci.example/1")), source="others")
    inline.call("search", "deployed")
    stale = (index := inline.files.search_index().path).read_bytes()

    assert re.search(r"1 other item has the same.*\n.*Also there", erase(inline, "--source", "deploys").out)
    index.write_bytes(stale)  # As in a clone that has pulled the erasure.
    assert erase(inline, "--source", "deploys").out.startswith("That is erased already.")
    assert not index.exists()

    assert "3 repeated" in emit(inline, lines(*sent)).out
    emit(inline, lines(sent[0] | {"summary": f"Again {MARKER}"}, item("new")))
    titles = [one["title"] for one in inline.events("item-classified")]
    assert titles == [*["[erased]"] * 3, "Also there", "[erased]", "Deployed new"]
    assert holding(inline) == []
    assert_sound(inline)


@pytest.mark.slow
def test_a_renamed_source_is_erased_and_the_one_that_took_its_id_is_not(inline, site):
    with_leak(inline, site)
    inline.watch(source("B", site.url("/a")), source("A", site.feed("/new", post("other"))))
    inline.run()

    erase(inline, "--source", "b")

    assert holding(inline) == []
    assert [one["title"] for one in inline.events("item-seen")] == [*["[erased]"] * 3, "Post other"]
    assert inline.surfaced("--since", "2020-01-01") == ["other"]


@pytest.mark.slow
def test_a_review_passes_over_it_and_its_page_says_who_erased_it(inline, site, tmp_path):
    def review(*options):
        return inline.call("review", "--ranking", "terms", "--checkpoint", *options, expect=None).out

    inline.watch(source("A", site.serve("/a", feed())))
    inline.run()
    review("new", "--state-out", state := tmp_path / "state.json")
    site.serve("/a", feed(post("other", day=3), leak()))
    inline.run()
    assert MARKER in review(state)

    erase(inline, "--item", LINK)

    assert ("Post other" in (text := review(state)), "erased" in text, MARKER in text) == (True, False, False)
    assert "erased by <bdi>ann</bdi>" in Dashboard(inline).text(f"/items/{number_of(inline, LINK)}")


def test_it_shows_and_asks_first_and_refuses_what_is_unclear(inline, site):
    with_leak(inline, site)

    def refusal(*options, expect=2):
        return inline.call("log", "erase", *options, expect=expect).err

    log = inline.lines()
    assert "give --item ID or --source ID" in refusal("--yes")
    assert "no recorded item matches" in refusal("--item", "nothing like it", "--yes")
    assert re.search(r"matches 2 items.*Post 0.*Post other", refusal("--item", "Post", "--yes"))
    assert '"b"' in refusal("--source", "b", "--yes")
    assert "add --yes" in refusal("--item", LINK)
    with only_serve(inline.files):
        assert "`watchline serve` is running" in refusal("--item", LINK, "--yes", expect=1)
    assert "1 item-seen" in inline.call("log", "erase", "--item", LINK, "--dry-run").out
    with patch("sys.stdin") as terminal, patch("typer.confirm", side_effect=[False, True]):
        terminal.isatty.return_value = True
        assert leak()["title"] in inline.call("log", "erase", "--item", LINK, expect=1).out
        assert inline.lines() == log
        inline.write("docs/notes.md", f"We read {LINK} today.")
        assert "still quote it:\n  docs/notes.md" in inline.call("log", "erase", "--item", LINK).out
    assert holding(inline) == ["docs/notes.md"]


@pytest.mark.slow
def test_a_crash_at_any_step_is_told_and_can_be_finished(new_project, site):
    first = new_project()
    with_leak(first, site)
    first.call("kfm", "draft")
    first.call("search", "key")
    (kept := next_original(first.files.log)).parent.mkdir()
    shutil.copy(first.files.log, kept)
    for step in ("rewriting_file", "_rewrite_log", "rewriting", "replay"):
        project = new_project()
        shutil.copytree(first.root, project.root, dirs_exist_ok=True)
        real = getattr(service, step)

        def crash(*arguments, project=project, real=real):
            if (project.files.output / "erasing.json").exists():
                raise KeyboardInterrupt
            return real(*arguments)

        with patch.object(service, step, crash):
            erase(project, "--item", LINK, expect=130)
        assert "log erase --resume" in project.run("--refresh").err
        assert "not finished" in erase(project, "--item", "other", expect=2).err
        project.call("log", "erase", "--resume")
        assert (holding(project), project.run().err) == ([], ""), step
        assert_sound(project)


def test_originals_are_cleaned_however_damaged_and_damage_is_not_blessed(inline, site):
    with_leak(inline, site)
    inline.call("mark", "note", number_of(inline, LINK), MARKER)
    log = inline.lines()
    seen = next(line for line in log if MARKER.encode() in line)
    spoilt = [
        seen[:-30],
        seen[: seen.index(b"id-leak")],
        seen.replace(b"item-seen", b"item-sxen"),
        seen.replace(b"id-leak", b"id-lxak"),
        seen.replace(b'"source_id":"a"', b'"source_id":"x"'),
        seen.replace(b'"author"', b'"authxr"'),
        seen.replace(b"summary1", b"only-here"),
        b"\0\0" + seen + seen,
    ]
    (kept := next_original(inline.files.log)).parent.mkdir()
    kept.write_bytes(b"\r\n".join([b"<<<<<<< ours", *spoilt, *log, b"=======", *log, b">>>>>>> theirs"]))
    classified = next(line for line in log if b"item-classified" in line and MARKER.encode() in line)
    damaged = [line.replace(b"Known", b"Knovn") if line == classified else line for line in log]
    inline.files.log.write_bytes(b"\n".join([*damaged[:-1], seen[:-30]]))  # A crash has cut off the last checksum.
    position = log.index(classified) + 1

    erase(inline, "--item", LINK)

    assert holding(inline) == []
    original = kept.read_bytes().split(b"\r\n")
    assert len(original) == 2 * len(log) + len(spoilt) + 3
    assert all(original.count(line) == 2 for line in log if b"Post other" in line)
    audit = checksums.audit(inline.lines())
    assert (audit.positions(checksums.Verdict.DAMAGED, checksums.Verdict.STRAY), audit.missing) == ([position], [])
    inline.call("log", "repair", "--yes")
    assert_sound(inline)
    assert (inline.run().code, holding(inline)) == (0, [])


def test_readers_keep_their_place(project, site):
    with_leak(project, site)
    positions = range(1, len(project.lines()) + 1)
    with Watchline.open(project.root) as app:
        bookmarks = app.read(lambda state: [bookmark_at(state, position) for position in positions])
    project.call("subscribe", "item-classified", "--group", "done", "--no-follow")
    if server := project.redis:
        server.client.xgroup_create("watchline:kfm-candidate", "theirs", "0")
        [(_, [(held, _)])] = server.client.xreadgroup("theirs", "member", {"watchline:kfm-candidate": ">"})
        server.client.xadd("watchline:parked", {"check": f'{{"source_id":"a","title":"{MARKER}"}}', "error": "x"})
        assert len(in_redis(server)) >= 3

    project.redis = None  # So that it is the next process on Redis that has to clean it.
    erase(project, "--item", LINK)
    project.redis = server
    site.serve("/a", feed(post("next", day=4), leak()))

    assert project.run().err == ""
    given = project.call("subscribe", "item-classified", "--group", "done", "--no-follow")
    assert ([json.loads(line)["payload"]["item_id"] for line in given.out.splitlines()], given.err) == (["next"], "")
    with Watchline.open(project.root) as app:
        assert app.read(lambda state: [position_of(state, one) for one in bookmarks]) == list(positions)
    if server:
        assert (in_redis(server), server.client.xlen("watchline:notices")) == ([], 0)
        [pending] = server.client.xpending_range("watchline:kfm-candidate", "theirs", "-", "+", 10)
        assert (pending["message_id"], pending["consumer"]) == (held, b"member")
        assert all(line == project.lines()[position - 1] for position, line in server.stream("events"))


@pytest.mark.slow
def test_an_edition_and_its_drafts_are_cleaned_and_it_can_go_on(inline, site):
    newsroom = Newsroom(inline, site)
    summary = f"Its key is {MARKER}summary1, and Jo {MARKER} wrote it down for all of us."
    newsroom.publish("labs", MARKER, title=f"A lab leaks {MARKER} to agents", description=summary)
    newsroom.run(expect=None)
    (inline.root / "answers.toml").unlink()
    assert any("drafts" in path for path in holding(inline))

    erase(inline, "--item", "A lab leaks")

    assert holding(inline) == []
    assert "Harbour ships a sandbox" in newsroom.text()
    assert_sound(inline)
    newsroom.run(expect=None)
    assert "Traceback" not in newsroom.finished.err
    assert holding(inline) == []


@pytest.mark.slow
def test_a_clone_that_brings_the_text_back_is_repaired_and_erased_again(inline, new_project, site):
    with_leak(inline, site)
    clone, shared = new_project(), len(inline.lines())
    shutil.copytree(inline.root, clone.root, dirs_exist_ok=True)
    site.serve("/a", feed(post("other", day=3), leak(f"Edited, with {MARKER}edit1.")))
    clone.run()
    clone.call("mark", "note", number_of(clone, LINK), MARKER)
    erase(inline, "--item", LINK)
    inline.files.log.write_bytes(b"\n".join([*inline.lines(), *clone.lines()[shared:], b""]))
    assert "log repair" in erase(inline, "--item", LINK, expect=1).err
    assert inline.run(expect=None).err.count("erase") == 0
    inline.call("log", "repair", "--yes")
    assert any("originals" in path for path in holding(inline))

    erase(inline, "--item", LINK)

    assert (inline.surfaced("--since", "2020-03-01T23:00:00Z"), holding(inline)) == (["other"], [])
    assert_sound(inline)
