"""`watch` and `checkers`."""

import pytest

from support.checkers import calls, install, say, table, watch
from support.project import source
from support.waiting import until
from watchline.app.config.settings import load_configuration
from watchline.events import times
from watchline.events.source_events import CoverageGap

KEPT = '# Mine.\n[fetch]\nmin-delay-ms = 0  # é\n\n# About routes.\n[[route]]\nname = "r"\ncommand = "true"'


def ids(project):
    return [row["id"] for row in project.call("watch", "list", "--json").json]


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\n")]
)
def test_adding_and_removing_keep_the_rest_of_the_file(inline, encoding, newline):
    install(inline.root)
    inline.files.settings.write_bytes(before := KEPT.replace("\n", newline).encode(encoding))
    assert (
        "backlog before that will not fire" in inline.call("watch", "add", "mine", 'queue=a "b"\n[[watch]]', "n=5").out
    )
    inline.call("watch", "add", "mine", "queue=12")
    assert inline.call("watch", "add", "mine", "queue=12", "n=6", "--id", "again").out == "skip:duplicate:mine-12\n"
    assert inline.files.settings.read_bytes().startswith(before)
    assert ids(inline) == ["mine-a-b-watch", "mine-12"]
    inline.call("watch", "remove", "mine-a-b-watch")
    assert ids(inline) == ["mine-12"]
    inline.call("watch", "remove", "mine-12")
    assert inline.files.settings.read_bytes().decode(encoding).rstrip() == before.decode(encoding)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("add", "mine"), "needs queue"),
        (("add", "mien", "queue=q"), 'did you mean "mine"'),
        (("add", "approval", "aproval_id=1"), 'did you mean "approval_id"'),
        (("add", "mine", "queue"), "KEY=VALUE"),
        (("add", "mine", "queue=r", "credential=ghp_abc123"), "keep the secret out"),
        (("add", "mine", "queue=r", "--id", "w"), "is taken"),
        (("add", "mine", "queue=r", "last_checked_ts=soon"), "epoch seconds"),
        (("remove", "w", "x"), "there is no watch"),
    ],
)
def test_a_mistake_changes_nothing(inline, arguments, said):
    install(inline.root)
    inline.settings(watch())
    before, error = inline.files.settings.read_bytes(), inline.call("watch", *arguments, expect=2).err
    assert (said in error, "ghp_" in error, inline.files.settings.read_bytes()) == (True, False, before)


def test_a_bad_watch_in_the_file_is_named_with_its_line(inline):
    install(inline.root)
    inline.settings(watch() + table(id="b", type="approval", approval_id="1", colour="red"))
    assert 'watchline.toml:10: watch: unknown key "colour"' in inline.run(expect=2).err


def test_import_keeps_watermarks_and_takes_the_older_of_two_duplicates(inline):
    install(inline.root)

    def entry(queue, mark, **more):
        return {"type": "mine", "queue": queue, "reason": "Why", "last_checked_ts": mark, **more}

    inline.write(
        "state/quests/active/a/watch.json", {"watches": [entry("q", "9.000000"), entry("r", "7.500000", id="Job 7")]}
    )
    inline.write(
        "state/quests/active/b/watch.json", {"watches": [entry("q", "5.000001", watch_id="watch-ab"), {"type": "lost"}]}
    )
    inline.write("state/quests/archived/c/watch.json", {"watches": [entry("old", "1")]})
    for _ in range(2):
        done = inline.call("watch", "import", inline.root / "state", expect=2)
        assert ("skip:duplicate:watch-ab" in done.out, 'watch 2: unknown type "lost"' in done.err) == (True, True)
    say(inline.root, "0|")
    inline.run()
    assert sorted((call["entry"]["last_checked_ts"], call["entry"]["id"]) for call in calls(inline.root)) == [
        ("5.000001", "watch-ab"),
        ("7.500000", "Job 7"),
    ]


def test_a_new_checker_passes_its_test_and_fires(inline):
    inline.call("checkers", "new", "files")
    inline.call("checkers", "new", "files", expect=2)
    assert [row["result"] for row in inline.call("checkers", "test", "files", "--json").json] == ["ok"] * 4
    old = inline.write("drop/old", "")
    inline.call("watch", "add", "files", "path=drop", f"last_checked_ts={old.stat().st_ctime + 0.001}")
    until(lambda: inline.write("drop/new", "").stat().st_ctime > old.stat().st_ctime + 0.002)
    assert [item["title"] for item in inline.run("--json").json["items"]] == ["new changed"]
    assert inline.surfaced() == []
    assert "files" in inline.call("checkers", "list").out


@pytest.mark.parametrize(
    ("body", "failed"),
    [
        ("import json, sys\njson.loads(sys.argv[1])['queue']\nprint('0|')", ["a nonsense entry", "one line out"]),
        ("print('working')\nprint('0|')", ["one line out"]),
        ("""print('{"outcome":"error","reason":"NameError: x"}')""", ["a plausible entry", "a nonsense entry"]),
        ("""print('{"outcome":"clean","advance_to":"1"}')""", ["a watermark that advances"]),
        ("""print('{"outcome":"dirty","count":1,"advance_to":"50"}')""", ["a watermark that advances"]),
        ("""print('{"outcome":"hold"}')""", ["a watermark that advances"]),
        ("print('1|always')", ["a watermark that advances"]),
    ],
)
def test_a_checker_that_breaks_the_contract_fails_its_test(inline, body, failed):
    install(inline.root, body=body)
    assert [
        row["check"]
        for row in inline.call("checkers", "test", "mine", "--json", expect=3).json
        if row["result"] == "failed"
    ] == failed


def test_a_broken_manifest_is_named_and_hides_no_other_type(inline):
    install(inline.root, required=["queue"])
    rows = {row["type"]: row["problem"] for row in inline.call("checkers", "list", "--json").json}
    assert ('mine.watch.json: "required"' in rows["mine"], rows["approval"]) == (True, None)


def test_import_keeps_entries_whose_filters_differ_and_add_names_the_difference(inline):
    entries = [{"type": "slack_channel", "channel_id": "C123456", "filter_keywords": [word]} for word in "ab"]
    inline.call("watch", "import", inline.write("watch.json", {"watches": entries}))
    assert len(ids(inline)) == 2
    assert "filter_keywords differs" in inline.call("watch", "add", "slack_channel", "channel_id=C123456").err


def test_add_says_from_when_a_watch_will_really_fire(inline):
    install(inline.root)
    inline.settings(watch())
    say(inline.root, outcome="clean", advance_to="86400")
    inline.run()
    inline.call("watch", "remove", "w")
    assert "from 1970-01-02" in inline.call("watch", "add", "mine", "queue=q", "n=" + "9" * 30).out
    assert "in the future" in inline.call("watch", "add", "mine", "queue=r", "last_checked_ts=2099-01-01").err
    assert "never fire" in inline.call("watch", "add", "schedule", "next_fire_ts=1000").err
    local_time = ("next_fire_ts=2026-08-05 10:30", "tz=Europe/Berlin", "last_checked_ts=2026-08-05T09:00:00Z")
    assert "never fire" in inline.call("watch", "add", "schedule", *local_time).err


def test_mail_watches_for_two_senders_of_one_domain_are_told_apart(inline):
    login = ("base_url=imaps://127.0.0.1:1", "user=me@mail.example", "credential=MAIL_PASSWORD")
    for sender in ("billing", "support"):
        inline.call("watch", "add", "email", f"query=from:{sender}@shop.example", *login)
    addresses = [row["url"] for row in inline.call("watch", "list", "--json").json]
    assert [address.split()[1] for address in addresses] == [
        "query=from:billing@shop.example",
        "query=from:support@shop.example",
    ]
    assert not any(source.is_local for source in load_configuration(inline.files).sources)


def test_a_checkers_coloured_complaint_is_quoted_without_its_colours(inline):
    inline.call("checkers", "new", "loud")
    (inline.root / "checkers/loud.py").write_text("#!/bin/sh\nprintf '\\033[31mno disk\\033[0m\\n' >&2\n")
    inline.call("watch", "add", "loud", "path=.")
    assert inline.run("--dry-run", "--json", expect=1).json["checks"][0]["reason"].endswith("its stderr ends: no disk")


def test_a_watch_that_was_never_checked_says_so_and_shows_where_it_is_cut(inline):
    inline.call("watch", "add", "approval", f"approval_id={'x' * 80}", "--id", "long")
    listed = inline.call("watch", "list").out
    assert "x…" in listed
    assert "never checked" in listed


@pytest.mark.parametrize("has_whitelist", [False, True])
def test_sources_remove_takes_a_watch_even_if_it_is_the_last_source(inline, has_whitelist):
    if has_whitelist:
        inline.watch(source("Blog", "feed.rss"))
    inline.call("watch", "add", "approval", "approval_id=1", "--id", "ship")
    inline.call("sources", "remove", "ship")
    assert "ship" not in inline.files.settings.read_text()
    assert inline.call("inbox", "--json").json["coverage"]["sources"] == int(has_whitelist)


def test_a_watch_with_a_gap_is_not_listed_as_ok(inline):
    inline.call("watch", "add", "approval", "approval_id=1", "--id", "ship")
    inline.run()
    assert " ok " in inline.call("watch", "list").out
    now = times.stamp(times.now())
    with inline.files.store() as store:
        store.append(CoverageGap(source_id="ship", start=now, end=now, reason="its history was trimmed"))
    assert "possible gap" in inline.call("watch", "list").out


def test_only_your_own_checkers_are_offered_for_a_test(inline):
    assert "`watchline checkers new nope`" in inline.call("checkers", "test", "nope", expect=2).err
    install(inline.root)
    assert inline.call("checkers", "test", "zzz", expect=2).err.endswith("use one of: mine\n")


def test_what_a_type_needs_is_listed_in_words(inline):
    assert "cron and tz, or next_fire_ts" in inline.call("checkers", "list").out
