"""A stored workspace with people, marks and a folder that an app made."""

import shutil

import pytest

from support.dashboard import Dashboard
from support.paths import TESTS

SAMPLE = TESTS / "formats/1-people-and-marks"
# Made for this sample, whose people.json holds their hashes.
PASSWORD, TOKEN = "fmd8p-q6d6c-7ccme-dwf76", "wl_27671aab2e5f37b87b02abd5d25ddf26d55285cc611826a9"


@pytest.mark.slow
def test_its_marks_password_and_token_still_hold(inline):
    shutil.copytree(SAMPLE / "inputs", inline.root, dirs_exist_ok=True)
    inline.files.log.parent.mkdir()
    shutil.copy(SAMPLE / "events.jsonl", inline.files.log)
    fields = ("read", "starred", "done", "snoozed_until", "assignee", "notes", "classification")
    items = inline.call("inbox", "--all", "--as", "ada", "--json").json["items"]
    assert {item["title"]: tuple(item[name] for name in fields) for item in items} == {
        "Post e": (False, False, False, None, "ada", 1, "craft-tip"),
        "Post d": (True, True, False, None, None, 0, "spec-change"),
        "Post c": (False, False, False, "2999-01-01T00:00:00.000Z", None, 0, "craft-tip"),
        "Post b": (False, False, True, None, None, 0, "craft-tip"),
        "Post a": (True, False, False, None, None, 0, None),
    }
    dashboard = Dashboard(inline)
    assert "Too dear." in dashboard.sign_in("ada", password=PASSWORD).text(f"/items/{items[0]['id']}")
    categories = dashboard.get("/v1/categories", headers={"x-auth-token": TOKEN}).json()
    assert {one["title"]: one["id"] for one in categories}["Empty"] == 1234
