"""What the command leaves unloaded."""

import subprocess
import sys

import pytest

from support.project import source
from support.site import post


@pytest.mark.slow
def test_a_run_of_plain_304s_imports_no_parser_and_no_other_command(inline, site):
    inline.watch(source("A", site.feed("/a", post("1"))))
    inline.run()
    program = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import watchline.__main__"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", program, "-C", inline.root, "run"], text=True).split()
    assert "if-none-match" in site.visits[-1].headers
    assert "watchline.cli.run" in loaded
    assert not {*loaded} & {"lxml", "watchline.features.editions.commands", "watchline.features.editions.events"}
    assert not {*loaded} & {"redis", "rq", "rich", "imapclient", "watchline.producers.types.openrouter"}
