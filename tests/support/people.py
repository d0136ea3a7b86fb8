"""Fixtures for the tests of people and signing in."""

import pytest
from argon2 import PasswordHasher

from support.dashboard import ThreadedDashboard

WEB_TOKEN = "the-shared-token-0123456789"
AS_BROWSER = {"accept": "text/html,*/*"}


def use_cheap_hashes(patch):
    """Still argon2, at a hundredth of the cost."""
    patch.setattr("watchline.app.people.credentials._HASHER", PasswordHasher(1, 64, 1))


@pytest.fixture
def cheap_hashes(monkeypatch):
    use_cheap_hashes(monkeypatch)


@pytest.fixture
def start_web(inline, cleanup, cheap_hashes):
    inline.watch()
    return lambda *hosts, project=inline: cleanup.enter_context(ThreadedDashboard(project, *hosts))


@pytest.fixture
def web(start_web):
    return start_web()
