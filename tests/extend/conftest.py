import sys

import pytest

from watchline.system import installed


@pytest.fixture
def packages(tmp_path, monkeypatch):
    """A folder of packages that this process and its children see, and forget afterwards."""
    (folder := tmp_path / "packages").mkdir()
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=":")
    yield folder
    forget(folder)


def forget(folder):
    installed._entry_point.cache_clear()
    installed._imported.cache_clear()
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(folder)):
            del sys.modules[name]


@pytest.fixture
def uninstall(packages):
    """Takes every package away, and gives the function that puts them back."""

    def remove():
        forget(packages)
        away = packages.rename(packages.with_name("away"))
        return lambda: away.rename(packages)

    return remove
