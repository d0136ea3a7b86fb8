import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from support.dashboard import Dashboard, add_markup, write_days
from support.project import Project
from support.site import Site
from support.troubles import write_troubles


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """Shared, so its tests only read."""
    project, site = Project(tmp_path_factory.mktemp("web") / "full"), Site()
    try:
        write_days(project, site)
        add_markup(project, site)
        dashboard = Dashboard(project)
        dashboard.project = project
        yield dashboard
    finally:
        project.close()
        site.close()


@pytest.fixture(scope="session")
def troubled(tmp_path_factory):
    """Shared, so its tests only read."""
    project, site = Project(tmp_path_factory.mktemp("web") / "troubled"), Site()
    try:
        write_troubles(project, site)
        yield Dashboard(project)
    finally:
        project.close()
        site.close()


@pytest.fixture
def browser():
    """For one test only: while Playwright runs, nothing else in its thread can start an event loop."""
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium: `sudo apt-get install chromium`")
    with sync_playwright() as playwright:
        nowhere_else = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        launched = playwright.chromium.launch(executable_path=chromium, args=[nowhere_else])
        yield launched
        launched.close()
