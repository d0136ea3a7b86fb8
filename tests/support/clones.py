"""Workspaces that are clones of one git repository, and what a repaired log must be true of."""

import json
import shutil
import subprocess
from collections import Counter

from support.project import source
from support.routes import bodies, route
from support.site import post

ROUTES = {
    "hook": {},
    "asked": {"query": "post OR pitfalls"},
    "daily": {"digest": "0 0 29 2 *"},
}


def git(project, *arguments, check=True):
    settings = ("user.name=T", "user.email=t@example.com", "commit.gpgsign=false", "gc.auto=0", "core.hooksPath=")
    command = ["git", *(part for one in settings for part in ("-c", one)), "-C", project.root, *arguments]
    return subprocess.run(command, check=check, capture_output=True, text=True).stdout


def commit(project):
    git(project, "add", "-A")
    git(project, "commit", "-qm", "Run", "--allow-empty")


def merge(ours, theirs, how="markers"):
    """`how` is `markers`, `diff3`, `union`, or `edited` for markers that a person has taken out."""
    commit(ours)
    commit(theirs)
    ours.write(".git/info/attributes", "events.jsonl merge=union\n" if how == "union" else "")
    style = f"merge.conflictStyle={'diff3' if how == 'diff3' else 'merge'}"
    git(ours, "-c", style, "pull", "--no-rebase", "--no-edit", str(theirs.root), check=False)
    if how == "edited":
        write_lines(ours, [line for line in ours.lines() if line.startswith(b"{")])


def write_lines(project, lines):
    project.files.log.write_bytes(b"".join(line + b"\n" for line in lines))


class World:
    """Two feeds, and three routes to a receiver."""

    def __init__(self, new_project, site):
        self.site, self._new_project = site, new_project
        self.posts = {"a": {"a0": post("a0")}, "b": {"b0": post("b0")}}
        self.first = first = new_project()
        first.watch(*(source(name, self.publish(name)) for name in self.posts))
        routes = (route(name, slack=site.answer(f"/{name}"), **fields) for name, fields in ROUTES.items())
        first.settings("".join(routes).replace("slack =", "once_per_story = false\nburst = 0\nslack ="))
        first.write(".gitignore", "*.sqlite3*\n*.lock\nlocks/\n")
        git(first, "init", "-q")

    def publish(self, feed, *posts):
        self.posts[feed] |= {one["guid"]: one for one in posts}
        return self.site.feed(f"/{feed}", *reversed(self.posts[feed].values()))

    def clone(self, project):
        commit(project)
        shutil.copytree(project.root, (clone := self._new_project()).root, dirs_exist_ok=True)
        return clone

    def sent(self):
        return {name: len(bodies(self.site, f"/{name}")) for name in ROUTES}


def numbered(project):
    events = (json.loads(line) if line.rstrip().endswith(b"}") else {"type": ""} for line in project.lines())
    return dict(enumerate(events, 1))


def of_type(project, kind):
    return {position: event["payload"] for position, event in numbered(project).items() if event["type"] == kind}


def ids(project):
    """Each item's stable id."""
    return {item["item_id"]: position for position, item in reversed(of_type(project, "item-seen").items())}


def marks(project, person):
    """What the person has starred and noted, and what is read, by item."""
    with project.files.private_store() as store:
        names = {position: item["item_id"] for position, item in of_type(project, "item-seen").items()}

        def read(state):
            sets = state.inbox.views(person, "").sets
            return {(kind, names[one]) for kind in ("starred", "read") for one in sets[f"{kind}/{person}"]}

        found = store.read(read)
        undone = {one["cause"] for one in of_type(project, "action-undone").values()}
        notes = (note for at, note in of_type(project, "note-added").items() if at not in undone)
        return found | {(note["text"], names[note["item"]]) for note in notes if note["person"] == person}


def repair(project):
    """Repair it, and check all that must hold of any repaired log."""
    before = project.files.log.read_bytes()
    result = project.call("log", "repair", "--yes", "--json").json
    if result["needed"]:
        assert (project.root / result["original"]).read_bytes() == before
        assert project.call("replay", "--check").err == ""
        assert not [note for note in result["notes"] if "cannot be true" in note["note"]]
    project.call("log", "verify")
    project.call("status", "--check")
    reports = list(of_type(project, "report-published").values())
    assert len({report["report_id"] for report in reports}) == len(reports)
    assert [report["from"] for report in reports] == [1, *(report["to"] + 1 for report in reports)][: len(reports)]
    told = Counter((one["item_id"], one["hash"]) for one in project.events("item-classified"))
    assert set(told.values()) <= {1}
    return result
