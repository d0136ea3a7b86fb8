import pytest

from support.project import source
from support.views import RULES, SETTINGS, configure
from watchline.app.config.rules.file import RulesFile, save_rules
from watchline.app.config.settings import load_configuration
from watchline.events.errors import FileError

ROUTE = '[[route]]\nname = "team"\ncommand = ["true"]\n'
WATCH = '[[watch]]\nid = "ship"\ntype = "approval"\napproval_id = "release"\nin_folder = "Work"\n'


@pytest.fixture
def workspace(inline):
    configure(inline)
    return inline


def files(project):
    return [
        path.read_bytes() for path in (project.files.settings, project.files.whitelist, project.root / "rules.toml")
    ]


def refusal(project, *command):
    before, said = files(project), project.call(*command, expect=2).err
    assert files(project) == before
    return said


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (
            ":advisories",
            ":advisores",
            ':5: view "security": there is no folder "advisores"; did you mean "Advisories"?',
        ),
        ("is:starred", "label:linus", ':9: view "kept": there is no label "linus"; did you mean "linux"?'),
        ("is:starred", " ", ':9: view "kept": the query has no letter or digit'),
        ('"kept"', '"Security"', ':8: view.name: there is a view named "security" already'),
        ('"kept"', '"Unread"', ':8: view.name: "unread" is a built-in view'),
        ('query = "', 'qeury = "', ':9: unknown setting "view.qeury"; did you mean "query"?'),
    ],
)
def test_a_mistake_in_a_view_is_named_by_line(workspace, old, new, said):
    workspace.settings(SETTINGS.replace(old, new))
    assert f"watchline.toml{said}" in workspace.run(expect=2).err


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16")])
def test_saving_and_removing_keep_the_rest_of_the_file(workspace, newline, encoding):
    def written(text):
        return text.replace("\n", newline).encode(encoding)

    path, long = workspace.files.settings, SETTINGS.replace('"is:starred"', '"""\nis:starred\nis:new\n"""  # Why.')
    path.write_bytes(written(long))
    workspace.call("views", "save", "Must read", '"é b"', "-webinar")
    added = '\n[[view]]\nname = "must-read"\nquery = \'"é b" -webinar\'\n'
    assert path.read_bytes() == written(long + added)
    assert "Its query was: is:starred is:new" in workspace.call("views", "save", "KEPT", 'it\'s "a\\b"\x1b').out
    assert path.read_bytes() == written(SETTINGS.replace('"is:starred"', '"it\'s \\"a\\\\b\\""  # Why.') + added)
    workspace.call("views", "remove", "security")
    assert "# Ours." in path.read_text(encoding)
    assert workspace.call("views", "list", "--json").json == [
        {"name": "kept", "query": 'it\'s "a\\b"', "routes": []},
        {"name": "must-read", "query": '"é b" -webinar', "routes": []},
    ]


def test_the_first_view_makes_the_settings_file(inline):
    inline.files.settings.unlink()
    assert "there is no whitelist" in inline.call("views", "save", "a", "a", expect=2).err
    inline.watch(source("A", "a.xml"))
    assert "There are no saved views" in inline.call("views", "list").out
    inline.call("views", "save", "a", "source:a")
    assert inline.files.settings.read_text() == '[[view]]\nname = "a"\nquery = "source:a"\n'


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (("save", "all", "a"), "built-in view"),
        (("save", "a/b", "a"), "is not a name"),
        (("save", "a" * 61, "a"), "over 60 characters"),
        (("save", "a", "source:blgo"), 'did you mean "blog"?'),
        (("save", "a", "-webinar"), "write -(webinar)"),
        (("save", "a", "https://a.example/?access_token=k3Jx9QpL2mZt7VbN4cRw"), "may be a secret"),
        (("save", "security", "is:done"), 'that would break the route "team"'),
        (("remove", "security"), 'the route "team" names the view security'),
        (("remove", "kpet"), 'did you mean "kept"?'),
    ],
)
def test_a_refused_edit_of_a_view_changes_nothing(workspace, command, said):
    workspace.settings(f'{SETTINGS}{ROUTE}view = "security"')
    assert said in refusal(workspace, "views", *command)


def test_views_that_are_broken_can_be_mended_one_by_one(workspace):
    workspace.settings(SETTINGS.replace(":advisories", ":gone").replace("is:starred", "source:gone"))
    workspace.call("views", "save", "kept", "is:done")
    workspace.call("sources", "file", "blog", "Gone")
    assert [view.query for view in load_configuration(workspace.files).settings.view][1:] == ["is:done"]


@pytest.mark.slow
def test_views_that_are_saved_at_once_are_all_kept(workspace):
    for process in [workspace.start("views", "save", name, name) for name in "abc"]:
        assert workspace.finish(process).code == 0
    assert {row["name"] for row in workspace.call("views", "list", "--json").json} == {"security", "kept", *"abc"}


def view_of(query):
    return f"[[view]]\nname = 'v'\nquery = '{query}'\n"


@pytest.mark.parametrize(
    ("settings", "rule", "command", "said"),
    [
        (view_of("a -source:blog"), "", ("sources", "remove", "blog"), 'the view "v" names blog; change that in'),
        (view_of("folder:advisories"), "", ("sources", "remove", "distro"), 'the folder "advisories", which would be'),
        (view_of("folder:advisories"), "", ("sources", "file", "distro", "News"), 'the view "v" names the folder'),
        (view_of('source:"The Distro"'), "", ("sources", "rename", "distro", "Ours"), '"v" names The Distro'),
        (view_of("folder:work"), "", ("watch", "remove", "ship"), 'the view "v" names the folder "work"'),
        (view_of("folder:work"), "", ("sources", "file", "ship", ""), 'the view "v" names the folder "work"'),
        (f"{ROUTE}query = 'source:ship'\n", "", ("sources", "remove", "blog", "ship"), 'the route "team" names ship'),
        ("", "[[skip]]\nsources = 'blog'", ("sources", "remove", "blog"), "skip 2 names blog; change that in"),
        ("", "[[rule]]\nfolders = 'Work'\nlabels = 'a'", ("watch", "remove", "ship"), "rule 2 names the folder"),
    ],
)
def test_an_edit_that_would_break_what_names_a_source_is_refused(workspace, settings, rule, command, said):
    workspace.settings(f'rules = "rules.toml"\n{WATCH}{settings}')
    workspace.write("rules.toml", RULES + rule)
    assert said in refusal(workspace, *command)


def test_edits_that_break_nothing_are_made(workspace):
    workspace.settings(SETTINGS + view_of("source:distro"))
    for command in (("rename", "distro", "Ours"), ("file", "blog", "Advisories"), ("file", "distro", "")):
        workspace.call("sources", *command)
        load_configuration(workspace.files)
    assert "names the folder" in refusal(workspace, "sources", "remove", "blog")


@pytest.mark.parametrize(
    ("settings", "old", "said"),
    [
        (view_of("label:linux"), "linux", 'view "v": there is no label'),
        (view_of("kind:vendor"), "vendor", 'view "v": there is no kind'),
        (f"{ROUTE}query = 'class:urgent'\n", "urgent", "route.query: there is no class"),
    ],
)
def test_rules_that_drop_what_a_query_names_are_not_saved(workspace, settings, old, said):
    workspace.settings(SETTINGS + settings)
    before = files(workspace)
    with pytest.raises(FileError, match=said):
        save_rules(workspace.files, RULES.replace(old, "other"), RulesFile(workspace.files).version)
    assert files(workspace) == before
