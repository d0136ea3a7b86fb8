import re
import subprocess

import pytest

from support.project import source
from support.site import post, rss
from watchline.app.config.settings import load_configuration
from watchline.app.people.accounts import Accounts
from watchline.app.people.sessions import Sessions


@pytest.fixture
def new(inline):
    inline.files.settings.unlink()
    return inline


def files_by_git(project):
    """The files that git would add, and those that it ignores."""
    subprocess.run(["git", "init", "-q"], cwd=project.root, check=True)
    command = ["git", "-c", "core.excludesFile=", "status", "--porcelain", "-uall", "--ignored"]
    lines = subprocess.check_output(command, cwd=project.root, text=True).splitlines()
    return [{line[3:] for line in lines if line.startswith(mark)} for mark in ("??", "!!")]


@pytest.mark.parametrize("preset", ["software", "security", "research"])
def test_a_preset_starts_with_no_source_and_shows_nothing_of_design(new, site, preset):
    shown = new.call("init", "--preset", preset.title()).out + new.run(expect=2).err
    assert shown.count("sources add URL") == 2
    starter = new.files.whitelist.read_text()
    new.files.whitelist.write_text(re.sub("<!-- | -->", "", starter))
    assert len(load_configuration(new.files).sources) == 4  # The examples are valid. They are never fetched.
    new.files.whitelist.write_text(starter)

    new.files.settings.write_text(new.files.settings.read_text().replace("# min-delay-ms = 250", "min-delay-ms = 0"))
    new.call("sources", "add", site.feed("/feed", post("1")))
    new.run()
    site.feed("/feed", post("2", "Troubleshooting"), post("1"))
    shown += new.run().out
    assert new.report.startswith(f"# {preset.title()} Report — ")
    assert "## activity (1)" in new.report
    assert len(new.events("kfm-candidate")) == 1
    shown += new.report + starter + new.files.settings.read_text() + new.call("rules", "show").out
    assert not re.search(r"(?i)(?<!\.)design|authority(?!-)|spec-|craft|w3", shown)

    reports = new.projections()
    new.settings("")
    new.files.report.unlink()
    new.call("replay")
    assert new.projections() == reports


def test_an_empty_workspace_can_lose_its_last_feed_and_its_last_watch(new, site):
    new.call("init", "--empty")
    assert load_configuration(new.files).sources == []
    for add, remove in (
        (("sources", "add", site.feed("/feed", post("1")), "--id", "one"), ("sources", "remove", "one")),
        (("watch", "add", "approval", "approval_id=x", "id=two"), ("watch", "remove", "two")),
        (("watch", "add", "approval", "approval_id=y", "id=three"), ("sources", "remove", "three")),
    ):
        new.call(*add)
        new.run()
        new.call(*remove)
        assert "sources add URL" in new.run(expect=2).err


def test_a_misspelt_preset_gets_a_suggestion_and_makes_nothing(new):
    assert 'did you mean "software"?' in new.call("init", "--preset", "sofware", expect=2).err
    assert not new.files.settings.exists()
    new.settings('rules = "secuirty"')
    assert 'did you mean the preset "security"?' in new.call("rules", "show", expect=2).err


@pytest.mark.parametrize(
    ("settings", "kind", "options", "title", "says"),
    [
        ("# mine", "arena", ["--preset", "software"], "Authority", 'not changed. To use the preset, set rules = "soft'),
        ("# mine", None, ["--preset", "software"], "Authority", "not changed"),
        (None, "spec-source", ["--preset", "software"], "Authority", "does not fit the whitelist"),
        (None, "general", ["--preset", "software"], "Software", "Created"),
        ('rules = "security"', None, [], "Security", "sources add URL"),
        (None, "general", ["--empty"], "Authority", "No source was removed"),
    ],
)
def test_init_fits_what_is_there_and_says_what_it_did_not_do(new, settings, kind, options, title, says):
    if settings:
        new.settings(settings)
    if kind:
        new.watch(source("A", "a.xml", kind))
    before = {path: path.read_bytes() for path in (new.files.settings, new.files.whitelist) if path.exists()}
    assert says in new.call("init", *options).out
    assert {path: path.read_bytes() for path in before} == before
    config = load_configuration(new.files)
    assert (config.rules.report_title, len(config.sources)) == (f"{title} Report", bool(kind))


@pytest.mark.parametrize("theirs", [None, "node_modules"])
def test_git_ignores_indexes_locks_and_credentials_and_nothing_else(new, theirs):
    if theirs:
        new.write(".gitignore", theirs)
    new.call("init", "--empty")
    assert "Created" not in new.call("init").out
    new.watch(source("A", "a.xml", "general"))
    new.write("a.xml", rss(post("1")).decode())
    new.run()
    new.call("search", "post")
    new.call("people", "add", "ada")
    Sessions(new.files).start(Accounts(new.files).roster().find("ada"))
    for name in ("poetry.lock", *([] if theirs else [".env", ".env.local", "watchline.env"])):
        new.write(name, "")
    new.write(".design/reports/.1.md.7.tmp", "")
    with new.files.store() as store:
        store.read(lambda state: state.log.position)  # The -wal and -shm files exist while the index is open.
        tracked, ignored = files_by_git(new)
    assert {re.sub(r"[\d-]+\.md", "ID.md", name).removeprefix(".design/") for name in tracked} == {
        *(".gitignore", "watchline.toml", "reference/authority-feeds.md", "a.xml", "poetry.lock"),
        *("telemetry/events.jsonl", "authority-report.md", "reports/ID.md", "authority-snapshot.json"),
        "intel/insights.jsonl",
    }
    indexes = ("index.sqlite3", "index.sqlite3-wal", "index.sqlite3-shm", "search.sqlite3")
    assert ignored >= {f".design/{name}" for name in (*indexes, "private/people.json", "private/sessions.json")}
    assert not theirs or (new.root / ".gitignore").read_text() == theirs
