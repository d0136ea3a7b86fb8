"""What the inbox costs over a million items, against ten thousand: when idle, and while `serve` records."""

import re
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import httpx
import orjson
from measuring import ENVIRONMENT, Target
from pages import FEW, ITEMS
from parts import Bench
from team_log import PEOPLE, SOURCES, write_feed, write_workspace
from workload import WATCHLINE

_NEVER_MARKS, _CATCHES_UP, _READER = PEOPLE[:3]
_NEW_ITEMS_A_SECOND = 10
_PAGES = {
    "the inbox": (_READER, "/"),
    "the inbox of one who never marks": (_NEVER_MARKS, "/"),
    "the inbox of one who catches up": (_CATCHES_UP, "/"),
    "by interest": (_READER, "/?order=interest"),
    "an early page": (_READER, "/?before=5000"),
    "a class": (_READER, "/?class=craft-tip"),
    "a folder": (_READER, "/?folder=Folder+3"),
    "starred": (_READER, "/?view=starred"),
    "done": (_READER, "/?view=done"),
    "everything": (_READER, "/?view=all"),
    "since a date": (_READER, "/?since=2020-01-01"),
    "an early item": (_READER, f"/items/{SOURCES + 2}"),
}
_MARKS = {
    "read": {"do": "mark=read"},
    "star": {"do": "mark=star"},
    "snooze": {"do": "mark=snooze&wakes=1d"},
    "done": {"do": "mark=done"},
    "assign": {"do": f"mark=assign&assignee={_CATCHES_UP}"},
    "class": {"do": "mark=classify&to=activity"},
    "a folder read": {"do": "mark=read&all=1", "folder": "Folder 3"},
    "all read": {"do": "mark=read&all=1"},
    "all done": {"do": "mark=done&all=1", "view": "open"},
}


class _Team:
    """A workspace, its server, and some people who are signed in to it."""

    def __init__(self, stack: ExitStack, root: Path, items: int) -> None:
        self._root = root
        write_workspace(root, items)
        passwords = {name: self._run("people", "add", name, "--json")["password"] for name in PEOPLE}
        self._run("inbox", "--json", "--as", _READER)  # It builds the index.
        server = stack.enter_context(self._started("web", "--port", "0"))
        assert server.stdout
        url = server.stdout.readline().split()[-1]
        self._clients = {name: httpx.Client(base_url=url, timeout=None, trust_env=False) for name in PEOPLE[:3]}
        for name, client in self._clients.items():
            stack.callback(client.close)
            client.post("/sign-in", data={"name": name, "password": passwords[name], **_csrf(client, "/sign-in")})
        self._form = _csrf(reader := self._clients[_READER], "/")
        self._item = re.findall(r"/items/(\d+)", reader.get("/").text)[0]

    def _run(self, *arguments: str) -> dict[str, object]:
        return dict(orjson.loads(subprocess.check_output([WATCHLINE, "-C", self._root, *arguments], env=ENVIRONMENT)))

    @contextmanager
    def _started(self, *arguments: str) -> Iterator[subprocess.Popen[str]]:
        command = [WATCHLINE, "-C", self._root, *arguments]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, env=ENVIRONMENT, text=True, **output) as process:
            try:
                yield process
            finally:
                process.terminate()

    def page(self, person: str, path: str) -> float:
        return self._clients[person].get(path).raise_for_status().elapsed.total_seconds()

    def mark(self, fields: dict[str, str]) -> float:
        """The time of the POST alone. The mark is then undone, so that the next has as much to change."""
        client = self._clients[_READER]
        marked = client.post("/mark", data={"id": self._item, **self._form, **fields})
        if not (recorded := re.search(r"did=(\d+)", marked.headers.get("location", ""))):
            raise SystemExit(f"{fields} changed nothing: {marked}")
        if not client.post("/undo", data={"position": recorded[1], **self._form}).is_redirect:
            raise SystemExit(f"{fields} was not undone")
        return marked.elapsed.total_seconds()

    def latest_item(self) -> str:
        return str(re.findall(r"/items/\d+[^>]*>([^<]*)", self._clients[_NEVER_MARKS].get("/").text)[0])

    @contextmanager
    def recording(self) -> Iterator[None]:
        """`serve` checks every source every 20 seconds, while one after another publishes."""
        stop = threading.Event()

        def publish() -> None:
            for number in count():
                write_feed(self._root, number % SOURCES, 1 + number // SOURCES)
                if stop.wait(1 / _NEW_ITEMS_A_SECOND):
                    return

        with self._started("serve", "--interval", "20s", "--schedule", "never"):
            (publisher := threading.Thread(target=publish)).start()
            try:
                yield
            finally:
                stop.set()
                publisher.join()


def _csrf(client: httpx.Client, path: str) -> dict[str, str]:
    return {"csrf": re.findall(r'name="csrf" value="(\w+)"', client.get(path).text)[0]}


def _compare(bench: Bench, teams: list[_Team], suffix: str) -> Iterator[Target]:
    cases: dict[str, Callable[[_Team], float]] = {
        **{name: partial(_Team.page, person=person, path=path) for name, (person, path) in _PAGES.items()},
        **{f"mark {name}": partial(_Team.mark, fields=fields) for name, fields in _MARKS.items()},
    }
    # The cases take turns, so that each meets the quiet and the busy moments of `serve` alike.
    rounds = [[[case(team) for team in teams] for case in cases.values()] for _ in range(7 * bench.rounds)]
    for name, taken in zip(cases, zip(*rounds, strict=True), strict=True):
        few, many = (1000 * statistics.median(seconds) for seconds in zip(*taken, strict=True))
        print(f"{name + suffix:<48}{few:7.1f} ms {many:7.1f} ms", flush=True)
        yield Target(f"{ITEMS:,} items against {FEW:,}: {name}{suffix}", many / few, 1.5)


def inbox(bench: Bench) -> Iterator[Target]:
    with ExitStack() as stack:
        teams = [_Team(stack, bench.scratch / str(items), items) for items in (FEW, ITEMS)]
        yield from _compare(bench, teams, "")
        for team in teams:
            stack.enter_context(team.recording())
        deadline = time.monotonic() + 300
        while not all(team.latest_item().startswith("Live") for team in teams):
            if time.monotonic() > deadline:
                raise SystemExit("serve recorded nothing")
        before = [team.latest_item() for team in teams]
        yield from _compare(bench, teams, ", recording")
        if any(team.latest_item() == item for team, item in zip(teams, before, strict=True)):
            raise SystemExit("serve recorded nothing while the inbox was measured")
