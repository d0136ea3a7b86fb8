import pytest

from watchline.features.kfm.draft import Draft


def unfinished(key, value):
    fields = {"id": "TBD", "pattern": "E1", "diagnosis": "D", "remedy": "R", "severity": "low", "related_phases": ""}
    block = "\n".join(f"{name}: {text}" for name, text in (fields | {key: value}).items())
    return Draft(f"```yaml\n{block}\n```\n").unfinished


@pytest.mark.parametrize("key", ["remedy", "fix"])
@pytest.mark.parametrize(
    "value",
    [
        *("TODO", "todo", "'TODO: ask Ann'", '" TODO."', "TODO(ann): later", "TODO - later", "TODO write this"),
        *("todo write this", "Todo later", "TODO regex", "TODO need to look at it", "TBD with Ann"),
        *("[TBD]", "FIXME", "xxx", "To do", "<your text here>", "<technical explanation>", "TODO <regex>"),
        *("Restart. TODO: <user-runnable one-liner>", "|\n  TODO: steps", "\n  - TODO", "\n- TODO", "# TODO"),
        *("", "''", "' '", "null", "~", "...", "???", "-", "|", ">-", "[]"),
    ],
)
def test_a_placeholder_or_a_blank_is_unfinished(key, value):
    assert unfinished(key, value) == [key]


@pytest.mark.parametrize(
    "value",
    [
        *("'Remove the TODO: line from vite.config.js'", "TODO comments break the build", "grep -r TODO src"),
        *("TODO|FIXME", "Todoist drops the token", "todo-tree is out of date", "<anonymous>", "再起動する"),
        *("TODO() throws NotImplementedError", "Placeholder text is lost", "\n- Restart it", "Restart # TODO: test"),
    ],
)
def test_a_real_text_is_finished(value):
    assert unfinished("fix", value) == []
