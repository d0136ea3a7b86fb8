"""The example package, installed with pip and set up as the guide says."""

import re
import shutil
import subprocess
import sys

import pytest

from support.paths import CHECKOUT
from support.repository import Repository

GUIDE = (CHECKOUT / "docs/guides/extending.md").read_text(encoding="utf-8")

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    project = shutil.copytree(CHECKOUT / "examples/watchline-git", folder / "project")  # Building writes into it.
    offline = ("--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check")
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *offline, "-t", folder / "site", project], check=True)
    return folder / "site"


def test_the_example_works_and_its_log_outlives_it(project, built, packages, uninstall):
    shutil.copytree(built, packages, dirs_exist_ok=True)
    listing = project.finish(project.start("plugins")).out
    assert listing.split() == re.search(r"(?s)```text\n(.*?)```", GUIDE)[1].split()
    upstream, ours, diary = (Repository(project.root / name) for name in ("upstream", "ours", "diary"))
    for key, value in {"user.name": "W", "user.email": "w@example.org", "commit.gpgsign": "false"}.items():
        diary.git("config", key, value)
    ours.commit({"waivers.txt": "CVE-2026-12345 does not affect us\n", "other.txt": "CVE-2026-123456\n"})
    upstream.commit({})
    project.settings(re.search(r"(?s)```toml\n(.*?)```", GUIDE)[1])
    assert project.surfaced() == []

    upstream.git("commit", "--allow-empty", "-m", "Fix the parser\n\nIt closes CVE-2026-12345.")
    assert project.surfaced() == [upstream.git("rev-parse", "HEAD")]
    assert project.surfaced() == []
    assert [one["answer"] for one in project.events("delivery-made", route="affected")] == [
        {"CVE-2026-12345": ["waivers.txt"]}
    ]
    [entry] = (diary.path / "news").iterdir()
    assert "Fix the parser" in entry.read_text()
    assert "Fix the parser" in diary.git("log", "-1", "--format=%s")
    assert "watchline-git:journal receiver took" in project.call("routes", "test", "journal").out

    upstream.git("checkout", "--orphan", "unborn")
    project.run(expect=None)
    assert "git log failed" in str(project.notes)

    before = project.projections()
    uninstall()
    assert project.call("plugins", "--json").json == []
    project.call("log", "verify")
    project.call("replay")
    assert project.projections() == before
    assert "waivers.txt" in project.call("subscribe", "delivery-made", "--group", "g", "--no-follow").out
