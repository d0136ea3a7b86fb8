"""What no browser or sensible person sends gets a refusal, and changes nothing."""

import pytest

from support.dashboard import ThreadedDashboard, texts
from support.project import Project, source

RULES = 'classes = ["a"]\nkinds = {research = "a"}\n'


@pytest.fixture(scope="module")
def ada(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("odd") / "workspace")
    project.watch(source("A", "a.xml"))
    with ThreadedDashboard(project) as web:
        yield web.sign_in("ada")
    project.close()


@pytest.mark.parametrize(
    ("draft", "words"),
    [
        pytest.param("a = " + "9" * 5000, "too many digits", id="digits"),
        pytest.param("classes = 0x" + "f" * 5000, "classes", id="hexadecimal"),
        pytest.param("a." * 3000 + "a = 1", "nested too deeply", id="dotted key"),
        pytest.param("[" + "'a' . " * 3000 + "a]", "nested too deeply", id="dotted header"),
        pytest.param(("a." * 90 + "a = {") * 50 + "}" * 50, "nested too deeply", id="tables in tables"),
    ],
)
def test_rules_past_the_parsers_limits_are_refused(ada, draft, words):
    assert words in ada.post("/rules", {"draft": draft, "do": "save"}, 400).text


def test_a_rule_that_the_form_cannot_take_apart_is_to_be_edited_as_text(ada):
    draft = RULES + '[[skip]]\ntags = ["""\n[x]\n"""]\n'
    page = ada.post("/rules", {"draft": draft, "version": "1", "do": "apply skip 0", "title": "x"}, 400).text
    assert "edit it as text" in " ".join(texts(page, "[role=alert]"))


def test_a_file_is_no_title(ada):
    assert "the title is empty" in ada.post("/sources/a/rename", expect=400, files={"title": b"x"}).text.lower()
