import shutil
import subprocess
import sys
from zipfile import ZipFile

import pytest

from support.dashboard import Dashboard
from support.paths import CHECKOUT
from support.project import source
from support.site import post

NOT_INSTALLED = {"benchmarks", "fuzz", "scripts", "tests"}


def test_an_editable_install_sees_a_new_file_and_a_new_package_in_each_folder(tmp_path):
    """It installs a copy of the checkout that has the build settings and the links, and no code."""

    def python(*arguments):
        done = subprocess.run([sys.executable, "-I", *arguments], cwd=copy, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def add(path, text=""):
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        (copy / path).write_text(text)

    copy, folders = tmp_path / "copy", {path.parent.name for path in CHECKOUT.glob("*/__init__.py")} - NOT_INSTALLED
    assert "events" in folders
    shutil.copytree(CHECKOUT / "src/watchline", copy / "src/watchline", symlinks=True)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, copy)
    (copy / "src/watchline/__init__.py").unlink()
    add("src/watchline/__init__.py", '__version__ = "0"')
    for folder in folders:
        add(f"{folder}/__init__.py")
    python("-c", "from setuptools.build_meta import build_editable; build_editable('..')")
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")

    for folder in folders:
        add(f"{folder}/new_file.py")
        add(f"{folder}/new_package/__init__.py")
    modules = ", ".join(f"watchline.{folder}.{name}" for folder in folders for name in ("new_file", "new_package"))
    python("-S", "-c", f"import site; site.addsitedir('../installed'); import {modules}")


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
