"""`sources list`, `show` and `remove` treat feeds and watches alike."""

import pytest

from support.project import source
from support.site import post

WATCH = '# Mine.\n[[watch]]\nid = "ship"\ntitle = "Ship it"\ntype = "approval"\napproval_id = "release"\n'


@pytest.fixture
def mixed(inline, site):
    inline.watch(source("A", site.feed("/a", post("1"))), source("B", site.feed("/b", post("2"))))
    inline.settings(WATCH)
    return inline


def listed(project, *flags):
    return {row["id"]: row["state"] for row in project.call("sources", "list", "--json", *flags).json}


def files(project):
    return project.files.whitelist.read_bytes(), project.files.settings.read_bytes()


def test_list_and_show_cover_both(mixed):
    mixed.call("approve", "release")
    mixed.run()
    assert listed(mixed) == {"a": "ok", "b": "ok", "ship": "ok"}
    shown = mixed.call("sources", "show", "Ship it", "--json").json
    assert (shown["id"], shown["type"], shown["items"]) == ("ship", "approval", 1)


@pytest.mark.parametrize("name", ["ship", " SHIP ", "ship it", "watch:approval approval_id=release"])
def test_one_command_removes_from_both_files_and_keeps_the_history(mixed, name):
    mixed.run()
    removed = mixed.call("sources", "remove", name, "a", "ship", "--json").json["removed"]
    assert [one["id"] for one in removed] == ["a", "ship"]
    assert listed(mixed, "--all") == {"b": "ok", "a": "removed", "ship": "removed"}
    assert "# Mine." in mixed.files.settings.read_text()


@pytest.mark.parametrize(
    ("names", "said"),
    [
        (("a", "ship", "shp"), 'no source "shp"'),
        (("ship", "b"), 'the route "team" names b'),
        (("a", "ship", "openrouter-catalog"), "openrouter_tier_overrides"),
    ],
)
def test_a_refused_name_changes_neither_file(mixed, site, names, said):
    mixed.settings(f'{WATCH}[[route]]\nname = "team"\ncommand = ["true"]\nsources = ["b"]\n')
    mixed.files.pins.parent.mkdir(exist_ok=True)
    mixed.files.pins.write_text('{"openrouter_tier_overrides": {"opus": "vendor/model"}}')
    before = files(mixed)
    assert said in mixed.call("sources", "remove", *names, expect=2).err
    assert files(mixed) == before


def test_the_last_feed_may_go_while_a_watch_remains(mixed):
    mixed.call("sources", "remove", "a", "b")
    mixed.run()
    assert listed(mixed) == {"ship": "ok"}


def test_a_watch_that_cannot_be_read_can_be_removed_with_no_whitelist(inline):
    inline.settings(f'{WATCH}[[watch]]\nid = "typo"\ntype = "aproval"\n')
    inline.files.whitelist.unlink(missing_ok=True)
    assert "Removed typo from" in inline.call("sources", "remove", "typo").out
    assert [*listed(inline)] == ["ship"]


def test_a_new_feed_cannot_take_a_watchs_id(mixed, site):
    url = site.feed("/c", post("3"))
    assert "is taken" in mixed.call("sources", "add", url, "--id", "ship", expect=2).err
    mixed.call("sources", "add", url, "--title", "Ship")
    assert len(listed(mixed)) == 4


def test_watch_remove_names_the_command_for_a_feed(mixed):
    assert "`watchline sources remove a`" in mixed.call("watch", "remove", "a", expect=2).err


@pytest.mark.parametrize("command", [("list",), ("show", "openrouter-catalog")])
def test_they_say_how_to_stop_the_model_catalog(mixed, command):
    mixed.write(".design/config.json", {"openrouter_tier_overrides": {"opus": "vendor/large"}})
    assert 'take "openrouter_tier_overrides" out of' in mixed.call("sources", *command).err


def test_broken_pins_do_not_keep_a_listed_source_from_being_removed(mixed):
    mixed.files.pins.parent.mkdir(exist_ok=True)
    mixed.files.pins.write_text("{")
    assert "Removed a" in mixed.call("sources", "remove", "a").out
