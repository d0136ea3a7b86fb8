"""A run that finds nothing adds a few bytes and no file, and is otherwise a run like any other."""

from itertools import count

import pytest

import watchline
from support.dashboard import Dashboard
from support.project import source
from support.routes import KEY, bodies, publish, route, start
from support.site import post, rss
from watchline.app.application import Watchline
from watchline.events import times

WATCHES = """
[[watch]]
id = "sent"
type = "push"
[[watch]]
id = "one"
type = "approval"
approval_id = "never-given"
lag = 0
"""


def added_by(project, *arguments):
    """The run's JSON, once it is shown to have added under 1,000 bytes and no file."""

    def measure():
        files = {path for path in project.files.output.rglob("*") if not path.name.endswith(("-wal", "-shm"))}
        return files, sum(path.stat().st_size for path in files if path.suffix == ".jsonl")

    files, size = measure()
    document = project.run("--json", *arguments).json
    assert measure()[0] == files
    assert measure()[1] - size < 1000, project.lines()[-3:]
    return document


def rows(project):
    return {row["id"]: row for row in project.call("status", "--json", expect=None).json["sources"]}


def test_a_quiet_run_of_every_kind_of_source_is_small_and_says_the_same(project, site):
    tags, body = count(), rss(post("0"))
    kinds = [
        site.serve("/same", body),
        site.answer("/whole", body=body),
        site.handle("/moving", lambda request: request.reply(200, body, etag=f'"{next(tags)}"')),
    ]
    feeds = [source(f"Feed {n}", f"{kinds[n % 3]}?{n}") for n in range(18)]
    project.watch(*feeds, source("Gone", site.url("/gone")), source("Also gone", site.url("/gone?2")))
    project.settings(route(slack=site.answer("/hook"), events=["item-classified", "source-broke"]) + WATCHES)
    project.run()
    project.call("sources", "pause", "feed-7")
    first, before = project.run("--json").json, rows(project)
    visits = len(site.visits)
    quiet = added_by(project)
    assert (quiet["summary"], quiet["id"][-4:]) == (first["summary"], "0003")
    assert (quiet["feeds"], quiet["notes"], quiet["checks"]) == (18, first["notes"], first["checks"])
    assert [note["source_id"] for note in quiet["notes"]] == ["feed-7", "gone", "also-gone"]
    assert (len(project.notes), len(bodies(site))) == (3, 2)
    assert project.call("report").out == project.call("report", "3").out == project.report

    after = rows(project)
    assert {name for name in after if after[name]["last_check"] == before[name]["last_check"]} == {"feed-7", "sent"}
    assert after["one"]["watermark"] > before["one"]["watermark"]
    assert (after["gone"]["failures"], after["gone"]["last_success"], len(site.visits) - visits) == (3, None, 19)
    added_by(project, "--source", "feed-1", "--source", "feed-3")
    assert {name for name, row in rows(project).items() if row != after[name]} == {"feed-1", "feed-3"}
    project.call("replay", "--check")
    project.call("log", "verify")


@pytest.mark.slow
def test_a_quiet_report_reaches_routes_the_api_and_the_web_in_full(inline, site, monkeypatch):
    monkeypatch.setenv("HOOK_KEY", KEY)
    reports = {"events": "report-published"}
    whole, only_a = (route(name, webhook=site.answer(f"/to-{name}"), **reports) for name in ("whole", "a"))
    start(inline, site, whole, only_a + 'sources = "a"\n')
    site.answer("/b", 404)
    inline.run()
    result = watchline.run(inline.root)
    assert (result.failures, result.items, result.markdown) == ({"b": "HTTP 404 Not Found"}, [], inline.report)
    assert inline.events("report-published")[-1]["notes"] == []
    seeding, _, quiet = (one["payload"] for one in bodies(site, "/to-whole"))
    assert (quiet.keys(), quiet["classes"]) == (seeding.keys(), seeding["classes"])
    assert (quiet["sources"], quiet["notes"][0]["source_id"]) == ([{"source_id": "a", "title": "A"}], "b")
    assert bodies(site, "/to-a")[-1]["text"].count("across 1 feeds") == 1
    assert bodies(site, "/to-a")[-1]["payload"]["notes"] == []
    assert "HTTP 404" in Dashboard(inline).text(f"/reports/{result.report_id}")
    assert inline.run("--strict", expect=3).err == "note: b: HTTP 404 Not Found\n"

    listed = inline.call("report", "--list", "-n", 2, "--json")
    assert [(row["id"][-1], row["feeds"], row["notes"]) for row in listed.json] == [("3", 1, 1), ("4", 1, 1)]
    assert "the latest 2 of 4 reports; `-n 4`" in listed.err
    files = inline.projections()
    inline.files.report.unlink()
    assert "and 2 reports" in inline.call("replay").out
    assert (inline.projections(), len(files)) == (files, 3)


def test_people_are_sent_no_empty_digest_and_none_is_recorded(inline, site):
    start(inline, site, route(slack=site.answer("/hook"), events="report-published"))
    added_by(inline)
    publish(inline, site, post("1", "A law"))
    assert ["A law" in body["text"] for body in bodies(site)] == [True]


def test_failures_that_repeat_count_as_if_each_had_its_line(new_project, site):
    site.answer("/down", 500)
    counted, spelled = new_project(), new_project()
    counted.settings(route(command="true", events="source-broke", failures=4))
    spelled.settings(route(command="true", events="source-checked"))
    states = []
    for project in (counted, spelled):
        project.watch(source("Down", site.url("/down")))
        for _ in range(7):
            project.run(expect=1)
        with Watchline.open(project.root) as app:
            past, holes = app.read(lambda state: (state.sources.get("down"), state.holes.since("down", "")))
        wait = times.unix_ms(past.due_at) - times.unix_ms(past.checked_at)
        states.append((past.failures, past.errors, past.outcome, past.reason, wait, [one.checks for one in holes]))
    assert states[0] == states[1]
    assert [one["failures"] for one in counted.events("source-checked")] == [1, 4, 6]
    assert [len(project.events("delivery-made")) for project in (counted, spelled)] == [1, 7]


@pytest.mark.parametrize(("header", "asked"), [("etag", "if-none-match"), ("last_modified", "if-modified-since")])
def test_a_validator_that_moves_costs_no_line_and_hides_no_change(inline, site, header, asked):
    def value(number):
        return f"Mon, 0{number} Mar 2020 12:00:00 GMT"

    def run(number, *names):
        """The validator that was sent, and what was surfaced."""

        def answer(request):
            if request.visit.headers.get(asked) == value(number):
                return request.reply(304, content_length=None)
            return request.reply(200, rss(*map(post, names)), **{header: value(number)})

        inline.watch(source("A", site.handle("/a", answer)))
        surfaced = inline.surfaced()
        return site.visits[-1].headers.get(asked), surfaced

    run(1, "0")
    assert [run(2, "0"), run(2, "0"), run(3, "0")] == [(value(1), []), (value(2), []), (value(2), [])]
    assert len(inline.events("source-checked")) == 1
    earlier = inline.files.log.read_bytes()
    assert run(1, "new", "0") == (value(3), ["new"])  # It has gone back to the one in the log.
    assert [run(4, "new", "0"), run(4, "new", "0")] == [(value(1), []), (value(4), [])]

    inline.files.log.write_bytes(earlier)  # The cache must not vouch for an item that the log has lost.
    assert run(4, "new", "0") == (value(1), ["new"])
    run(5, "new", "0")
    (inline.files.output / "validators.sqlite3").write_text("damaged " * 100)
    assert [run(5, "new", "0"), run(5, "new", "0")] == [(value(4), []), (value(5), [])]
