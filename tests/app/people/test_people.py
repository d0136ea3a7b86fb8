"""The `people` commands, and the files that they keep."""

import json
import os
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.project import source
from support.site import post
from watchline.app.people import removal
from watchline.app.people.accounts import Accounts
from watchline.app.people.sessions import Sessions
from watchline.events.errors import StorageError

cheaply = pytest.mark.usefixtures("cheap_hashes")


def people(project, *arguments):
    return project.call("people", *arguments, "--json").json


def test_only_hashes_are_kept_and_only_the_owner_can_read_them(inline, cleanup):
    cleanup.callback(os.umask, os.umask(0))
    password, token = people(inline, "add", "ada")["password"], people(inline, "token", "ada")["token"]
    session = Sessions(inline.files).start(Accounts(inline.files).roster().find("ada"))
    private = inline.files.private
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in (private, *private.iterdir())}
    assert modes == {"private": 0o700, ".gitignore": 0o600, "people.json": 0o600, "sessions.json": 0o600}
    written = inline.everything_written().decode()
    assert "$argon2id$" in written
    assert not any(secret in written for secret in (password, token, session))
    assert "hash" not in inline.call("people", "list", "--json").out
    subprocess.run(["git", "init", "-q"], cwd=inline.root, check=True)
    assert b"private" not in subprocess.check_output(["git", "status", "--porcelain", "-uall"], cwd=inline.root)


@cheaply
def test_adding_listing_changing_a_role_and_revoking(inline):
    assert "no people" in inline.call("people", "list").out
    assert "asks everyone to sign in" in inline.call("people", "add", " Ada@Example.com").err
    assert inline.call("people", "add", "Zoë", "--role", "Admin").err == ""
    assert "already" in inline.call("people", "add", "ZOË", expect=2).err
    assert [(one["name"], one["role"]) for one in people(inline, "list")] == [
        ("ada@example.com", "member"),
        ("zoë", "admin"),
    ]
    assert people(inline, "role", "zoë", "viewer") == {"name": "zoë", "role": "viewer"}
    phone, other = people(inline, "token", "zoë", "--label", "phone"), people(inline, "token", "zoë")
    assert f"{phone['id']} phone" in inline.call("people", "list").out
    assert phone["token"] not in inline.call("people", "revoke", "zoë", phone["token"], expect=2).err
    inline.call("people", "revoke", "zoë", expect=2)
    assert people(inline, "revoke", "zoë", phone["id"])["revoked"] == [phone["id"]]
    assert people(inline, "revoke", "zoë", "--all")["revoked"] == [other["id"]]
    for command in ("remove", "reset", "token"):
        assert "zoë" in inline.call("people", command, "zoe", expect=2).err


@pytest.mark.parametrize("name", ["", "ada lovelace", "a:b", "../a", "a" * 101, "a\u202eb", "a\nb", "<b>"])
def test_a_name_that_cannot_be_one_is_refused(inline, name):
    assert "cannot be a name" in inline.call("people", "add", name, expect=2).err
    assert not inline.files.private.exists()


@cheaply
def test_people_who_are_added_at_once_are_all_kept(inline):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: Accounts(inline.files).add(f"p{number}", "member"), range(16)))
    assert len(people(inline, "list")) == 16


@cheaply
@pytest.mark.parametrize("content", ["", "{}", "[]", '{"people": [{"name": "ada", "password_hash": "SECRET"}]}'])
def test_a_damaged_file_is_an_error_and_is_left_alone(inline, content):
    people(inline, "add", "ada")
    (path := inline.files.private / "people.json").write_text(content)
    for command in (("people", "list"), ("people", "add", "bob"), ("web", "--port", "0")):
        error = inline.call(*command, expect=1).err
        assert "people.json is damaged" in error
        assert "SECRET" not in error
    assert path.read_text() == content


@cheaply
def test_a_new_person_has_all_but_the_baseline_unread_and_inherits_nothing_from_a_namesake(inline, site):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    site.feed("/a", post("1"), post("0"))
    inline.run()
    for _ in range(2):
        people(inline, "add", "ada")
        [item] = inline.call("inbox", "--as", "ada", "--json").json["items"]
        assert item["title"] == "Post 1"
        inline.call("mark", "read", item["id"], "--as", "ada")
        people(inline, "remove", "ada")
    assert inline.events("person-removed") == [{"name": "ada"}] * 2


@cheaply
@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_removal_that_was_cut_short_is_finished_and_recorded_once(inline, monkeypatch, is_recorded):
    people(inline, "add", "ada")
    real, replace = removal._unrecorded, os.replace

    def fail(*_):
        raise StorageError("the power went")

    def unrecorded(*arguments):
        if not is_recorded:
            fail()
        patch.setattr(
            "pathlib.Path.replace", lambda old, new: fail() if new.name == "people.json" else replace(old, new)
        )
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(removal, "_unrecorded", unrecorded)
        inline.call("people", "remove", "ada", expect=1)
    assert people(inline, "list") == []
    assert len(inline.events("person-removed")) == is_recorded
    people(inline, "add", "ada")
    assert inline.events("person-removed") == [{"name": "ada"}]
    assert json.loads((inline.files.private / "people.json").read_text())["leaving"] == {}
