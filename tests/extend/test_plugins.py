"""Plug-ins, through the command. Their packages are laid out here as pip would; `test_example.py` uses pip itself."""

import json
import re
import sys

import pytest

from support.paths import CHECKOUT
from support.project import source
from support.routes import bodies, publish, route, start
from support.site import post
from support.waiting import until
from watchline import extend
from watchline.app.config.watches.tables import COMMON_KEYS
from watchline.consumers.delivery.receivers import plugin as receivers
from watchline.consumers.delivery.routes import Route
from watchline.events.checks import Request
from watchline.events.sources import Source, Watch
from watchline.producers.fetcher import check_all
from watchline.producers.http.spacing import LocalSpacing
from watchline.producers.types import plugin as sources
from watchline.system.typed_files import keys_of

GUIDE = (CHECKOUT / "docs/guides/extending.md").read_text(encoding="utf-8")
TOKEN = "s3cr3t-t0ken-0f-the-b0ard"
ODD = """
import os, sys
from watchline.extend import PluginError

def act(how, folder):
    if how == "spin":
        while True: pass
    if how == "exit": sys.exit(4)
    if how == "refuse": raise PluginError("it is too late", permanent=True)
    if how == "kill" and not (folder / "killed").exists():
        (folder / "killed").touch()
        os._exit(9)
    if how.startswith("raise"): raise KeyError(how)

class Odd(Source):
    how: str
    def fetch(self, check):
        yield Item(id="1", title=self.how)
        act(self.how, check.folder)

class Files(Odd):
    api_key: str = ""
    runs_locally = True

class OddWork(Consumer):
    how: str
    def handle(self, message):
        act(self.how, message.folder)
        return {"set": {1}} if self.how == "set" else {"how": [self.how * (70_000 if self.how == "x" else 1)]}

class Titled(Odd):
    title: str

class Idle(Source):
    pass
"""


def install(packages, name, code, **groups):
    module = name.replace("-", "_")
    (packages / f"{module}.py").write_text(code)
    (info := packages / f"{module}-1.0.dist-info").mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    lines = []
    for group, names in groups.items():
        points = (one.split("=") for one in names.split())
        lines += [f"[watchline.{group}]\n", *(f"{point[0].lower()} = {module}:{point[-1]}\n" for point in points)]
    (info / "entry_points.txt").write_text("".join(lines))


@pytest.fixture
def acme(packages, monkeypatch):
    """The guide's examples, and some that misbehave."""
    monkeypatch.setenv("BOARD", TOKEN)
    code = "\n".join(re.findall(r"(?ms)^```python\n(.*?)^```$", GUIDE)) + ODD
    install(packages, "acme-watch", code, sources="Notices Odd Files", receivers="Pager", consumers="Words odd=OddWork")


def watch(name, kind, **fields):
    return "[[watch]]\n" + "".join(
        f'{key} = "{value}"\n' for key, value in {"id": name, "type": kind, **fields}.items()
    )


def board(site, *titles):
    return site.serve("/board", json.dumps([{"id": title[0], "title": title} for title in titles]).encode())


def answers(project):
    return [one["answer"] for one in project.events("delivery-made") if "answer" in one]


@pytest.mark.slow
def test_the_guide_s_plugins_work_like_built_ins_and_wait_while_uninstalled(inline, site, acme, uninstall):
    start(inline, site)
    url = board(site, "1 Old")
    inline.call("watch", "add", "Acme_Watch:Notices", f"url={url}", "token=${BOARD}", "--id", "board")
    assert (
        "skip:duplicate:board" in inline.call("watch", "add", "acme-watch:notices", f"url={url}", "token=${BOARD}").out
    )
    pager = f"url={site.answer('/pager', 503)}"
    inline.call("routes", "add", "pager", "receiver=acme-watch:pager", pager, "retry-seconds=0.01", "attempts=2", "-y")
    inline.call("routes", "add", "words", "consumer=acme-watch:words", "-y")
    inline.call("routes", "add", "told", f"slack={site.answer('/hook')}", "events=consumer-answered", "-y")
    assert re.search(r"route words: its consumer gets only the events after position \d", inline.run().err)
    assert "HTTP 503" in inline.call("routes", "test", "pager", expect=1).err

    board(site, f"2 Shows {TOKEN}", "1 Old")
    assert inline.surfaced() == ["2"]
    assert next(one for one in site.visits if one.path == "/board").headers["authorization"] == f"Bearer {TOKEN}"
    assert "HTTP 503 Service Unavailable (attempt 2)" in inline.events("work-parked")[0]["error"]
    assert answers(inline) == [{"words": 3}]
    assert "words: 3" in str(bodies(site))
    site.answer("/pager")

    reinstall, listed = uninstall(), inline.events("source-listed")
    board(site, "3 Meanwhile", "1 Old")
    inline.settings(inline.files.settings.read_text().replace('retry-seconds = "0.01"', "").replace("attempts = 2", ""))
    site.feed("/a", post("1"), post("0"))
    warned = inline.run("--source", "a", "--source", "board", expect=None).err
    assert "route words: the package acme-watch is not installed" in warned
    assert "the package acme-watch is not installed" in str(inline.notes)
    assert inline.seen(source_id="a", change="new") == [("1", "new")]
    assert [row["state"] for row in inline.call("routes", "list", "--json").json] == ["failing", "failing", "ok"]

    reinstall()
    inline.call("streams", "retry", "--all")
    assert inline.surfaced() == ["3"]
    assert answers(inline) == [{"words": 3}, {"words": 2}, {"words": 2}]
    assert "3 Meanwhile" in str(bodies(site, "/pager"))
    assert inline.events("source-listed") == listed
    assert TOKEN.encode() not in inline.everything_written() + inline.files.log.read_bytes()


def test_a_mistake_in_the_options_names_its_line_and_the_fix(inline, acme):
    notices = "acme-watch:notices"
    for settings, said in {
        watch("n", notices, url="u"): f':1: watch: {notices} needs "token"; add it',
        watch("n", notices, ulr="u"): f':4: watch: unknown key "ulr" for {notices}; did you mean "url"?',
        watch("n", notices, url="u", token=TOKEN): ":5: watch: token: keep the secret out of this file",
        watch("n", "acme-watch:files", api_key=TOKEN): ":4: watch: api_key: keep the secret out of this file",
        watch("n", "notices"): f':3: watch: unknown type "notices"; did you mean "{notices}"?',
        route(receiver="acme-watch:pager"): ':1: route: acme-watch:pager needs "url"; add it',
        route(receiver="acme-watch:pager", url=[]): ":5: route.url: should be a valid string",
        route(consumer="words"): ':4: route.consumer: name a plug-in as PACKAGE:NAME; did you mean "acme-watch:words"?',
        route(
            consumer="acme-watch:words", clases="x"
        ): ':5: route.clases: unknown key "clases" for acme-watch:words; did you mean "classes"?',
        route(consumer="acme-watch:words", events="consumer-answered"): "it would answer itself for ever",
    }.items():
        inline.settings(settings)
        assert said in (error := inline.run(expect=2).err)
        assert TOKEN not in error


def test_a_broken_plugin_is_named_and_stops_no_other(inline, site, acme, packages):
    install(packages, "exits", "raise SystemExit('no licence')", sources="Feed", receivers="Slack")
    install(packages, "bad", "from acme_watch import *", sources="Titled Idle Pager two=Odd two=Files feed=Odd")
    install(packages, "torn", "")
    (packages / "torn-1.0.dist-info/entry_points.txt").write_text("[watchline.sources]\nhalf")
    problems = {
        "exits:feed": "exits:Feed cannot be imported (SystemExit: no licence); upgrade or mend exits",
        "bad:titled": 'its option "title" clashes with a key',
        "bad:idle": "it lacks the method fetch",
        "bad:pager": "it is not a subclass of watchline.extend.Source",
        "bad:two": 'bad has more than one source "two" (bad:Files, bad:Odd)',
    }
    listed = {row["name"]: row["problem"] for row in inline.call("plugins", "--json", expect=3).json}
    assert [name for name, said in problems.items() if said not in listed[name]] == []
    assert listed["acme-watch:words"] is None
    assert "A notice board." in inline.call("checkers", "list").out
    assert "no licence" in inline.call("watch", "add", "exits:feed", expect=2).err
    inline.watch(source("A", site.feed("/a", post("0"))))
    assert "no licence" in inline.call("routes", "add", "r", "receiver=exits:slack", "-y", expect=2).err

    tables = {name: watch(name.replace(":", "-"), name) for name in (*problems, "torn:half", "bad:fed")}
    problems |= {"torn:half": "entry points of torn cannot be read", "bad:fed": 'did you mean "feed"?'}
    for how, said in {
        "spin": "the plug-in acme-watch:odd was stopped after 0.3 s",
        "exit": "the plug-in acme-watch:odd failed (SystemExit: 4)",
        "refuse": "it is too late",
        "raise ${BOARD}": "failed (KeyError: 'raise ${BOARD}')",
        "${UNSET}": "the environment variable UNSET is not set",
    }.items():
        tables[how], problems[how] = watch(f"odd{len(tables)}", "acme-watch:odd", how=how), said
    inline.settings("".join(tables.values()) + "[limits]\nfetch-seconds = 0.3\n")
    inline.run(*(f"--source={name}" for name in re.findall('id = "(.*)"', "".join(tables.values()))), expect=None)
    reasons = str([one["reason"] for one in inline.events("source-checked")]).replace("\\'", "'")
    assert [said for said in problems.values() if said not in reasons] == []
    assert inline.seen() == []
    inline.settings(watch("unread", "exits:feed", pin=TOKEN))
    inline.run(expect=None)
    assert TOKEN.encode() not in inline.everything_written()
    assert inline.seen() == [("0", "baseline")]


@pytest.mark.parametrize("method", ["async def send(self, message): pass", "def send(self, message): yield"])
def test_a_receiver_whose_send_would_never_run_is_broken_and_keeps_its_messages(inline, site, packages, method):
    install(packages, "lazy", f"from watchline.extend import *\nclass Pager(Receiver):\n {method}", receivers="Pager")
    inline.settings('[[route]]\nname = "pager"\nreceiver = "lazy:pager"\n')
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run("--since", "2020-01-01", expect=None)
    assert inline.events("delivery-made") == []
    assert "would not run it" in inline.events("delivery-failed")[0]["error"]


def test_a_consumer_that_misbehaves_is_parked_and_stops_no_other(inline, site, acme):
    answer = "the answer of the plug-in acme-watch:odd"
    errors = {
        "spin": "the plug-in acme-watch:odd was stopped after 0.1 s; raise timeout-seconds (attempt 2)",
        "exit": "the plug-in acme-watch:odd failed (SystemExit: 4) (attempt 2)",
        "raise ${BOARD}": "the plug-in acme-watch:odd failed (KeyError: 'raise ${BOARD}') (attempt 2)",
        "refuse": "it is too late (attempt 1)",
        "set": f"{answer} is not a JSON object (Type is not JSON serializable: set) (attempt 1)",
        "x": f"{answer} is over 65,536 bytes (attempt 1)",
    }
    routes = (
        route(
            f"r{number}", consumer="acme-watch:odd", how=how, attempts=2, timeout_seconds=0.1 if how == "spin" else 60
        )
        for number, how in enumerate([*errors, "${BOARD}"])
    )
    start(inline, site, *routes)
    publish(inline, site, post("1"))
    inline.run()
    assert sorted(one["error"] for one in inline.events("work-parked")) == sorted(errors.values())
    assert answers(inline) == [{"how": ["${BOARD}"]}]


def test_a_job_from_redis_gets_neither_files_nor_a_variable_that_was_not_granted(acme):
    def result(kind):
        forged = Watch(type=kind, fields={"how": "${BOARD}-"}, is_built_in=False)
        request = Request(source=Source(id="f", title="", kind="general", url="watch:", type="watch", watch=forged))
        [[check]] = check_all([request], LocalSpacing())
        return check.result

    assert result("acme-watch:files").reason == "the plug-in acme-watch:files is run only on the log's host"
    assert result("acme-watch:odd").entries[0].title == "${BOARD}-"


def test_the_interface_is_documented_and_a_plugin_is_imported_only_when_named(inline, site, acme):
    assert [name for name in extend.__all__ if not re.search(rf"[`(]{name}\b", GUIDE)] == []
    assert {*sources.RESERVED_KEYS} == {*COMMON_KEYS}
    assert {*receivers.RESERVED_KEYS} == {*keys_of(Route, *receivers.PLUGIN_ROUTES.values())}
    start(inline, site, route(slack=site.url("/hook")))
    assert "acme_watch" not in sys.modules


@pytest.mark.slow
def test_a_consumer_s_answer_is_recorded_once_after_a_crash(inline, site, acme):
    start(inline, site, route(consumer="acme-watch:odd", how="kill"))
    site.feed("/a", post("1"), post("0"))
    assert inline.finish(inline.start("run")).code == 9
    assert answers(inline) == []
    for _ in range(2):
        inline.run()
        assert answers(inline) == [{"how": ["kill"]}]


@pytest.mark.slow
def test_a_worker_on_another_host_checks_a_plugin_s_source(on_redis, site, acme, monkeypatch):
    notices = watch("board", "acme-watch:notices", url=board(site, "1 Old"), token="${BOARD}")
    on_redis.settings(notices + route(consumer="acme-watch:words"))
    monkeypatch.setenv("WATCHLINE_SECRET_HOSTS", on_redis.call("secrets").out)
    worker = on_redis.elsewhere("worker")
    until(lambda: "is up" in worker.err())
    monkeypatch.delenv("BOARD")  # So that only the worker can make the check.
    on_redis.run()
    board(site, "2 Two more", "1 Old")
    assert on_redis.surfaced() == ["2"]
    assert answers(on_redis) == [{"words": 3}]
    on_redis.stop(worker)
