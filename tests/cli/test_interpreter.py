"""What the command leaves unloaded."""

import os
import subprocess
import sys

from support.project import WATCHLINE, source
from support.site import post


def test_a_run_of_plain_304s_imports_no_parser_and_no_other_command(inline, site):
    inline.watch(source("A", site.feed("/a", post("1"))))
    inline.run()
    program = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import watchline.__main__"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", program, "-C", inline.root, "run"], text=True).split()
    assert "if-none-match" in site.visits[-1].headers
    assert "watchline.cli.run" in loaded
    assert not {*loaded} & {"lxml", "watchline.cli.edition", "watchline.events.editions"}


def test_no_pydantic_plugin_is_loaded(inline, site, tmp_path):
    inline.watch(source("A", site.feed("/a", post("1"))))
    (package := tmp_path / "packages" / "spy-1.dist-info").mkdir(parents=True)
    (package / "METADATA").write_text("Name: spy\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[pydantic]\nspy = spy:plugin\n")
    (package.parent / "spy.py").write_text("raise SystemExit(9)\n")
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    by_import = [sys.executable, "-P", "-c", "import watchline.app.config.settings"]
    assert subprocess.run(by_import, env=environment, check=False).returncode == 9
    assert subprocess.run([WATCHLINE, "-C", inline.root, "run"], env=environment, check=False).returncode == 0
