import pytest

from support.routes import KEY


@pytest.fixture(autouse=True)
def _webhook_key(monkeypatch):
    monkeypatch.setenv("HOOK_KEY", KEY)
