import pytest
from axe_playwright_python.sync_playwright import Axe
from lxml import html
from playwright.sync_api import expect

from support.dashboard import Dashboard, texts
from support.project import Project, source
from support.site import post, rss
from support.waiting import until

POSTS = [post("1", "Security fix"), post("2", "Newsletter forms"), post("3", "Security notes")]


def fill(project):
    """A baseline and three items, of which the team has corrected one."""
    project.write("a.xml", rss(post("0")).decode())
    project.watch(source("A", "a.xml", "research"))
    project.run()
    project.write("a.xml", rss(*POSTS, post("0")).decode())
    project.run()
    ids = {one["title"]: one["id"] for one in project.call("inbox", "--all", "--json").json["items"]}
    project.call("mark", "class", ids["Security fix"], "--to", "spec-change")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("rules") / "workspace")
    try:
        fill(project)
        yield Dashboard(project).sign_in("ada")
    finally:
        project.close()


@pytest.fixture
def ada(shared):
    """An admin, in a workspace that has the built-in rules."""
    project = shared.dashboard.project
    project.settings("")
    (project.root / "rules.toml").unlink(missing_ok=True)
    return shared


def press(visit, page, button, status=200, **fields):
    """Send the page's form as a browser would, with CRLF."""
    [form] = html.fromstring(page).cssselect("form.columns")
    sent = {name: value.replace("\n", "\r\n") for name, value in form.form_values()}
    return visit.post("/rules", sent | {"do": button} | fields, status).text


def words(page, selector):
    return [" ".join(text.split()) for text in texts(page, selector)]


@pytest.mark.slow
def test_an_admin_adds_a_rule_sees_what_would_move_and_saves(ada):
    project, page = ada.dashboard.project, ada.text("/rules")
    assert "If it is tagged promo newsletter or ad" in words(page, ".condition")
    assert "The team says spec-change; the rules say craft-tip." in words(page, "#corrections li")[0]
    before = project.lines()
    page = press(ada, press(ada, page, "open rule new"), "apply rule new", title="security, <b>x</b>")
    assert 'Security fix craft-tip →to spec-change The title has "security".' in words(page, "#moves li")
    assert "It mends 1 correction, and breaks none." in words(page, ".draft")[0]
    assert "Tried on all that is recorded: 4 items and edits." in page
    assert "<b>" not in page
    assert not (project.root / "rules.toml").exists()
    press(ada, page, "save", 303)
    assert (
        len(project.call("rules", "test", "rules.toml", "--json").json["moves"]) == len(words(page, "#moves li")) == 2
    )
    assert project.lines() == before

    page = ada.text("/rules?saved=1")
    assert "Saved in rules.toml" in page
    assert "The rules get none of 1 correction wrong." in words(page, "#corrections")[0]
    assert "No item would have had another class." in press(ada, page, "swap rule 3")
    assert "It mends no correction, and breaks 1." in press(ada, page, "remove rule 4")


def test_a_mistake_is_named_and_what_was_typed_is_kept(ada):
    page = press(ada, ada.text("/rules"), "open skip 0")
    wrong = press(ada, page, "apply skip 0", 400, text="/(a/")
    assert "Not a regular expression" in words(wrong, "#problem")[0]
    assert 'value="/(a/"' in wrong
    page = press(ada, ada.text("/rules"), "text")
    for draft, said in (
        ('classes = ["a"]\n[kinds]\n\tresearch = "b" # </textarea>', 'Line 3: unknown class "b"'),
        ('classes = ["a"]\nkinds.general = "a"', 'reference/authority-feeds.md:3: unknown kind "research"'),
        ("", '"classes" is missing'),
    ):
        for button in ("preview", "save"):
            wrong = press(ada, page, button, 400, draft=draft)
            assert said in words(wrong, "#problem")[0]
            assert html.fromstring(wrong).cssselect("[name=draft]")[0].value.strip() == draft
    for button in ("swap rule 3", "remove skip 2"):
        assert "there is no such" in press(ada, page, button, 400)
    assert not (ada.dashboard.project.root / "rules.toml").exists()


def test_a_save_never_overwrites_a_colleagues(ada):
    page = ada.text("/rules")
    mine = press(ada, page, "remove skip 0")
    press(ada, press(ada, page, "remove skip 1"), "save", 303)
    saved = (ada.dashboard.project.root / "rules.toml").read_text()
    refused = press(ada, mine, "save", 409)
    assert "webinars" not in texts(refused, "#draft")[0]
    press(ada, refused, "save", 409)
    assert (ada.dashboard.project.root / "rules.toml").read_text() == saved


def test_a_broken_rules_file_can_be_mended_and_broken_settings_are_named(ada):
    project = ada.dashboard.project
    project.write("rules.toml", 'classes = ["a"]\nkinds.research = a')
    project.settings('rules = "rules.toml"')
    page = ada.text("/rules")
    assert words(page, "#problem")[0].startswith("Line 2: not valid TOML")
    page = press(ada, page, "preview", draft='classes = ["a"]\nkinds.research = "a"')
    assert "2 from craft-tip to a" in page
    project.settings("rulez = 1")
    assert "watchline.toml:1: unknown setting" in ada.text("/rules")
    assert 'kinds.research = "a"' in texts(press(ada, page, "save", 400), "#draft")[0]
    project.settings('rules = "rules.toml"')
    press(ada, page, "save", 303)


def test_only_an_admin_sees_or_changes_the_rules(ada):
    bo = ada.dashboard.sign_in("bo", "member")
    bo.get("/rules", 403)
    press(bo, press(ada, ada.text("/rules"), "remove skip 0"), "save", 403, csrf=bo.csrf)
    assert not (ada.dashboard.project.root / "rules.toml").exists()


@pytest.mark.slow
def test_serve_uses_saved_rules_for_later_items_only(project, site):
    project.watch(source("A", site.feed("/a", post("0", "Security")), "research"))
    project.run("--since", "2020-01-01")
    ada = Dashboard(project).sign_in("ada")
    project.serve()
    page = press(ada, ada.text("/rules"), "apply rule new", title="security", new_class="urgent")
    press(ada, page, "save", 303)
    posts = [post("0", "Security")]

    def is_urgent():
        classes = [one["classification"] for one in project.events("item-classified")]
        if len(classes) == len(posts):
            posts.insert(0, post(str(len(posts)), f"Security {len(posts)}"))
            site.feed("/a", *posts)
        return classes[-1] == "urgent"

    until(is_urgent)
    assert project.events("item-classified")[0]["classification"] == "craft-tip"


@pytest.mark.slow
@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 375)])
def test_the_main_path_in_a_browser(ada, browser, scheme, width):
    page = ada.sign_in_page(browser.new_page(color_scheme=scheme, viewport={"width": width, "height": 800}))

    def shows(text):
        expect(page.locator("main")).to_contain_text(text)
        assert [(one["id"], one["nodes"][0]["html"]) for one in Axe().run(page).response["violations"]] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.goto(f"{ada.url}/rules")
    shows("apply to items from now on")
    page.get_by_role("button", name="Add a rule").click()
    expect(page.get_by_role("heading", name="New rule")).to_be_in_viewport()
    page.get_by_role("button", name="Preview").click()
    shows("Give at least one word")
    page.get_by_label("research").check()
    page.get_by_label("Words in the title", exact=True).fill("secur*")
    page.get_by_label("Words in the title", exact=True).press("Enter")
    shows("2 from craft-tip to spec-change")
    page.get_by_role("button", name="Move rule 5 up").click()
    page.get_by_role("button", name="Change rule 2").click()
    shows("Names in the title")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Edit as text").click()
    shows("The rules as text")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Save the rules").click()
    shows("Saved in rules.toml")
    project = ada.dashboard.project
    added = '[[rule]]\nkinds = ["research"]\ntitle = \'\\bsecur\'\nclass = "spec-change"\n\n'
    last = '[[rule]]\nkinds = ["named-practitioner"]'
    preset = project.call("rules", "show", "default").out
    assert (project.root / "rules.toml").read_text() == preset.replace(last, added + last)


def test_a_rule_with_labels_sources_and_folders_is_previewed_saved_and_kept(ada):
    project = ada.dashboard.project
    project.watch("## News, views / Daily", source("A", "a.xml", "research"))
    page = press(ada, ada.text("/rules"), "open rule new")
    assert words(page, "label:has([name=folder])") == ["News, views", "News, views / Daily"]
    typed = {"folder": "News, views", "class": ""}
    assert "Give a label, or choose a class" in press(ada, page, "apply rule new", 400, **typed)
    assert "did you mean" in words(press(ada, page, "apply rule new", 400, sources="aa", **typed), "#problem")[0]
    page = press(ada, page, "apply rule new", sources="A", labels="Must read, ours", **typed)
    assert "No item would have had another class. 4 items would have had other labels." in words(page, ".draft")[0]
    assert "Security fix gains must-read gains ours" in words(page, "#relabelled li")
    assert words(page, ".rule")[-2].startswith("If its source is a and its folder is News, views label: must-read")
    press(ada, page, "save", 303)
    added = '[[rule]]\nfolders = ["News, views"]\nsources = ["a"]\nlabels = ["must-read", "ours"]\n'
    assert added in (project.root / "rules.toml").read_text()

    page = press(ada, press(ada, ada.text("/rules"), "open rule 4"), "apply rule 4", title="security")
    assert "2 would lose the label ours" in words(page, ".draft li")
    press(ada, page, "save", 303)
    saved = (project.root / "rules.toml").read_text()
    assert f"{added}title = '\\bsecurity\\b'\n\n" in saved
    wrong = press(ada, press(ada, ada.text("/rules"), "text"), "save", 400, draft=saved.replace("News,", "Nwes,"))
    assert 'there is no folder "Nwes, views"; did you mean "News, views"?' in words(wrong, "#problem")[0]
