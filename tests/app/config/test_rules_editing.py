from dataclasses import replace

import pytest

from support.items import item
from support.paths import CHECKOUT
from support.project import source
from watchline.app.config.rules.file import ConflictError, RulesFile, save_rules
from watchline.app.config.rules.form import FieldError, RuleForm
from watchline.app.ops.rules_trial import try_rules
from watchline.events.errors import FileError, StorageError, UsageError

HEAD = '# Ours.\nclasses = ["urgent", "routine"]  # In order.\n\n[kinds]\ngeneral = "routine"\n\n'
FIRST = "# Why the first.\n[[rule]]\nTitle = 'CVE-\\d+'\t# Ids.\nclass = \"urgent\"\n# tags = ['x']\n"
SKIP = "# Why the skip.\n[[skip]]\ntitle = 'webinar'\n"
SECOND = "[[rule]]  # The second.\nexcept_kinds = 'general'\ntext = '\\bleaks?\\b'\nclass = \"urgent\"\n"
OWN = f"{HEAD}{FIRST}\n{SKIP}\n{SECOND}"


@pytest.fixture
def file(inline):
    inline.watch(source("A", "a.xml", "general"))
    inline.write("mine.toml", OWN)
    inline.settings('rules = "mine.toml"')
    return RulesFile(inline.files)


def typed(before, *, words=(), **fields):
    return replace(before, words=before.words | dict(words), **fields).changes_from(before)


def test_each_edit_keeps_the_comments_and_the_other_lines(file):
    draft = file.draft(OWN)
    assert draft.swapping("rule", 0) == f"{HEAD}{SECOND}\n{SKIP}\n{FIRST}"
    assert draft.removing("rule", 1) == f"{HEAD}{FIRST}\n{SKIP}"
    assert draft.removing("skip", 0) == f"{HEAD}{FIRST}\n# Why the skip.\n\n{SECOND}"
    added = draft.adding("skip", typed(RuleForm(), words={"title": 'sale, "50% off",'}, kinds={"general"}))
    assert added == OWN.replace(SKIP, SKIP + "\n[[skip]]\nkinds = [\"general\"]\ntitle = '\\b(sale|50% off)\\b'\n")
    first, second = map(RuleForm.of, draft.rules.rule)
    assert (first.words["title"], second.words["text"], second.all_but) == (r"/CVE-\d+/", "leak, leaks", True)
    assert draft.changing("rule", 1, typed(second)) == OWN
    assert draft.changing("rule", 1, typed(second, kinds=set())) == OWN.replace("except_kinds = 'general'\n", "")
    changed = draft.changing("rule", 0, typed(first, words={"title": "it's out"}, new_class="Must read"))
    expected = OWN.replace("'CVE-\\d+'", '"\\\\bit\'s out\\\\b"').replace('"routine"]', '"routine", "must-read"]')
    assert changed == expected.replace('class = "urgent"', 'class = "must-read"', 1)


def test_rules_that_are_not_tables_of_their_own_are_left_to_the_text(file):
    draft = file.draft('classes = "a"\nkinds.general = "a"\nskip = [{title = "x"}]\n')
    with pytest.raises(UsageError, match="edit it as text"):
        draft.removing("skip", 0)
    assert file.draft(draft.adding("rule", {"title": "y", "class": "b"})).rules.classes == ("a", "b")


@pytest.mark.parametrize(
    ("name", "words", "said"),
    [
        ("title", " , ", "at least one word"),
        ("text", "/(a/", "Not a regular expression"),
        ("text", "a*b", "start or the end"),
        ("link_hosts", "example.org/blog", "not a host"),
    ],
)
def test_a_mistake_in_the_form_names_its_field(name, words, said):
    with pytest.raises(FieldError, match=said) as raised:
        typed(RuleForm(), words={name: words})
    assert raised.value.field == name


STARTER = (CHECKOUT / "app/starter/watchline.toml").read_text("utf-8")
TABLES = "[fetch]\r\n# rules = 'x'\r\nmin-delay-ms = 0\r\n"


@pytest.mark.parametrize(
    ("before", "after", "encoding"),
    [
        (None, 'rules = "rules-2.toml"\n', "utf-8"),
        (STARTER, STARTER.replace('# rules = "default"', 'rules = "rules-2.toml"'), "utf-8"),
        ("# rules = 'a'\nRules='Default' # é\n", "# rules = 'a'\nRules=\"rules-2.toml\" # é\n", "cp1252"),
        (f"\ufeff{TABLES}", f'\ufeffrules = "rules-2.toml"\r\n{TABLES}', "utf-16-le"),
    ],
    ids=["none", "starter", "set", "utf-16"],
)
def test_saving_a_preset_makes_a_new_file_and_changes_one_setting(inline, before, after, encoding):
    inline.watch(source("A", "a.xml", "general"))
    taken, settings = inline.write("rules.toml", "someone's draft"), inline.files.settings
    settings.write_bytes(before.encode(encoding)) if before else settings.unlink()
    save_rules(inline.files, OWN, RulesFile(inline.files).version)
    assert (settings.read_bytes(), taken.read_text()) == (after.encode(encoding), "someone's draft")
    assert RulesFile(inline.files).text == OWN


def test_a_save_that_cannot_change_the_settings_leaves_nothing_behind(inline, monkeypatch):
    inline.watch(source("A", "a.xml", "general"))
    monkeypatch.setattr("os.access", lambda path, mode: path != inline.files.settings)
    with pytest.raises(StorageError, match="read-only"):
        save_rules(inline.files, OWN, RulesFile(inline.files).version)
    assert not (inline.root / "rules.toml").exists()


def test_a_save_is_refused_if_the_workspace_would_not_load_or_the_file_has_changed(inline, file):
    inline.settings('rules = "mine.toml"\n[[route]]\nname = "r"\nclasses = ["urgent"]\ncommand = ["true"]')
    for old, said in (("general", r"authority-feeds\.md:3: unknown kind"), ("urgent", r"watchline\.toml:4: route")):
        with pytest.raises(FileError, match=said):
            save_rules(inline.files, OWN.replace(old, "other"), file.version)
    with pytest.raises(UsageError, match="over 200,000"):
        save_rules(inline.files, OWN + "#" * 200_000, file.version)
    assert file.path.read_text() == OWN
    file.path.write_bytes(theirs := f"{OWN}# Theirs.\n".replace("\n", "\r\n").encode())
    with pytest.raises(ConflictError):
        save_rules(inline.files, OWN, file.version)
    assert file.path.read_bytes() == theirs
    save_rules(inline.files, OWN, RulesFile(inline.files).version)
    assert file.path.read_bytes() == OWN.replace("\n", "\r\n").encode()


@pytest.mark.parametrize(
    ("limits", "tried"), [({}, 250), ({"most": 250}, 250), ({"most": 120}, 120), ({"seconds": 0}, 1)]
)
def test_a_trial_takes_the_latest_versions_and_says_if_it_stopped(inline, file, limits, tried):
    changed = file.draft(OWN.replace("webinar", "post")).rules
    with inline.files.store() as store:
        store.append(*(item(f"Post {n}", "general").model_copy(update={"item_id": str(n)}) for n in range(250)))
        trial = try_rules(store, file.draft(OWN).rules, changed, **limits)
    assert [row["title"] for row in trial.moves] == [f"Post {n}" for n in range(250 - tried, 250)]
    assert (trial.versions, bool(trial.stopped_at)) == (tried, tried < 250)
