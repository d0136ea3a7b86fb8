"""A feature is one folder and one line."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

import watchline
from support.dashboard import Dashboard
from support.project import source
from support.site import post
from watchline.app.workspace import Workspace


def install_toy(folder):
    """Copy the package into the folder, add the toy to the copy, and return an environment that runs the copy."""
    features = shutil.copytree(Path(watchline.__file__).parent, folder / "watchline") / "features"
    shutil.copytree(Path(__file__).with_name("toy"), features / "toy")
    listing = features / "__init__.py"
    listing.write_text(listing.read_text().replace("FEATURES = (\n", 'FEATURES = (\n    "toy",\n'))
    return os.environ | {"PYTHONPATH": str(folder)}


def call_installed(project, environment, *arguments, expect=0):
    done = project.finish(project.start(*arguments, env=environment))
    assert done.code == expect, done
    return done.out


@pytest.mark.slow
def test_a_toy_feature_is_one_folder_and_one_line(inline, site, tmp_path):
    inline.watch(source("A", site.feed("/a", post("1"))))
    inline.run()  # The index is older than the feature.
    environment = install_toy(tmp_path / "installed")

    call = partial(call_installed, inline, environment)
    inline.settings('[[route]]\nname = "team"\nevents = ["link-kept"]\ncommand = ["tee", "told.json"]')
    assert "Keep a link." in call("--help")
    assert call("bookmark", "https://example.com/a") == "https://example.com/a\n"
    assert json.loads((inline.root / "told.json").read_text())["text"] == "Bookmarked https://example.com/a"
    assert "kept https://example.com/a" in call("log", "show", "--type", "link-kept")

    # The Python API never loads the command line, and must build the same index.
    index = Workspace(inline.root).index
    program = "import sys, watchline; watchline.replay(sys.argv[1])"
    subprocess.run([sys.executable, "-c", program, inline.root], env=environment, check=True)
    with closing(sqlite3.connect(index)) as db:
        assert db.execute("SELECT link FROM bookmarks").fetchall() == [("https://example.com/a",)]
    assert call("replay", "--check") == "Every file matches the log.\n"

    dashboard = Dashboard(inline, env=environment)
    shown = dashboard.text("/bookmarks")
    assert "<li>https://example.com/a</li>" in shown
    assert '<a href="/bookmarks" aria-current="page">Bookmarks</a>' in shown
    inline.stop(dashboard.process)

    with closing(sqlite3.connect(index)) as db, db:
        db.execute("DELETE FROM bookmarks")
    assert "differs from the log" in call("replay", "--check", expect=3)


@pytest.mark.slow
def test_a_features_consumer_answers_each_event_once(project, site, tmp_path):
    project.watch(source("A", site.feed("/a", post("1"))))
    call = partial(call_installed, project, install_toy(tmp_path / "installed"))
    for host in ("a.example", "b.example"):
        call("bookmark", f"https://{host}/")
        call("run")
    assert [found["host"] for found in project.events("host-found")] == ["a.example", "b.example"]
