import subprocess
import sys

import pytest

from support.dashboard import Dashboard
from support.paths import CHECKOUT
from support.project import source
from support.site import post


@pytest.mark.slow
def test_the_last_commit_installs_from_git_as_one_package_and_runs(inline, site, tmp_path, monkeypatch):
    def call(*command):
        return subprocess.check_output(command, cwd=tmp_path, encoding="utf-8")

    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # Only the modules that are used get compiled.
    call(sys.executable, "-m", "venv", "user")
    call("user/bin/pip", "install", "--quiet", "--no-compile", f"git+{CHECKOUT.as_uri()}")
    [top_level] = tmp_path.glob("user/lib/*/site-packages/watchline-*.dist-info/top_level.txt")
    assert top_level.read_text().split() == ["watchline"]
    assert "## spec-change" in call("env", f"TMPDIR={tmp_path}", "user/bin/watchline", "demo")
    inline.watch(source("A", site.feed("/a", post("1"))))
    assert call("user/bin/watchline", "-C", inline.root, "run").startswith("Seeded snapshot for 1 feeds")
    assert ".cover.png" in call("env", f"TMPDIR={tmp_path}", "user/bin/watchline", "demo", "edition")
    monkeypatch.setattr("support.project.WATCHLINE", tmp_path / "user/bin/watchline")
    dashboard = Dashboard(inline)
    assert "Nothing unread" in dashboard.text("/")
    dashboard.get("/static/style.css")
