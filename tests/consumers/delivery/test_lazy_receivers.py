"""A run imports only the receivers, source types and libraries that it uses."""

import subprocess
import sys

import pytest

from support.project import source
from support.site import post

_RUN = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import watchline.__main__"
_RECEIVERS = "watchline.consumers.delivery.receivers."


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "used"),
    [
        ("", set()),
        ('[[route]]\nname = "r"\ncommand = "true"\n[[route]]\nname = "n"\nnotify = "${URL}"\n', {"command", "notify"}),
    ],
)
def test_a_quiet_run_of_feeds_imports_nothing_that_it_does_not_use(inline, site, settings, used):
    inline.settings(settings)
    inline.watch(source("A", site.feed("/a", post("1"))))
    command = [sys.executable, "-P", "-c", _RUN, "-C", inline.root, "run"]
    modules = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "watchline.producers.types.feed" in modules
    assert modules.isdisjoint({"smtplib", "imapclient", "regex", "apprise", "jinja2", "watchline.producers.types.page"})
    assert {name for name in ("webhook", "slack", "mail", "notify", "command") if _RECEIVERS + name in modules} == used
