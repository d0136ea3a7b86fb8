"""`mark` as people type it."""


def test_the_verb_may_follow_its_options_and_ids(team):
    team.add(done="member")
    call, first, second = team.project.call, team.item("a1")["id"], team.item("a2")["id"]
    call("mark", "--as", "done", "--json", "read", first)
    call("mark", second, "read", "--as=done")
    assert (team.names("--as", "done"), team.names()) == (["b1"], ["a2", "a1", "b1"])


def test_a_mistake_marks_nothing_and_names_its_fix(team):
    item = team.item("a1")["id"]
    for words, fix in [
        (["mark", "noet", item, "done"], "Did you mean 'note'"),
        (["mark", "read", " "], "no item's id was given"),
        (["mark", "note", item, "-1 from me"], "put -- before"),
        (["subscribe", "items-done", "--group", "bot", "--no-follow"], "subscribe to items-marked"),
        (["--as", "ada", "inbox"], "options go after its name"),
        (["sources", "--json", "list"], "options go after its name"),
    ]:
        assert fix in team.project.call(*words, expect=2).err
    team.mark("note", "a1", "--", "-1 from me")
    assert (team.names(), team.item("a1")["notes"]) == (["a2", "a1", "b1"], 1)
