"""Every role against every action, page and mark.

The routes are enumerated. One that is not listed here must be for admins alone, or if it is a page, for everyone.
"""

import re
from contextlib import ExitStack

import pytest

from support.dashboard import ThreadedDashboard, Visit
from support.people import WEB_TOKEN, use_cheap_hashes
from support.project import Project, source
from support.site import Site, post
from watchline.app.people.roles import Right
from watchline.events.triage import MARKS
from watchline.web.routes import actions, pages

ADMINS = {"admin"}
TEAM = ADMINS | {"member"}
PEOPLE = TEAM | {"viewer"}
CALLERS = [*sorted(PEOPLE), "web token", "anonymous", "anonymous, with no people"]

MAY_POST = {
    "/mark": PEOPLE,
    "/undo": PEOPLE,
    "/order": PEOPLE,
    "/note": TEAM,
    "/editions/{persona}/{date}": TEAM,
    "/kfm/{name}": TEAM,
    "/split": TEAM,
    "/merge": TEAM,
    "/claims/{position}/review": TEAM,
    "/account/password": PEOPLE,
    "/account/tokens": PEOPLE,
    "/account/tokens/revoke": PEOPLE,
    "/sign-out": PEOPLE,
    "/sign-in": set(CALLERS),
}
OWN_MARKS = {"read", "unread", "star", "unstar", "snooze", "wake"}
PUBLIC_PAGES = {"/healthz", "/readyz", "/sign-in", "/sign-in/link"}
PAGES_FOR_ADMINS = re.compile(r"/routes|/rules.*|/views/.*|/sources/(-/.*|.*/(edit|remove))")


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """A team's server, and one with no people."""
    with ExitStack() as stack:
        use_cheap_hashes(patch := stack.enter_context(pytest.MonkeyPatch.context()))
        stack.callback((site := Site()).close)
        team, alone = projects = [Project(tmp_path_factory.mktemp("roles") / name) for name in ("team", "alone")]
        for entries in ([post("0")], [post("1"), post("0")]):
            for project in projects:
                project.watch(source("A", site.feed("/a", *entries)))
                project.run()
        open_server = stack.enter_context(ThreadedDashboard(alone))
        patch.setenv("WATCHLINE_WEB_TOKEN", WEB_TOKEN)
        team_server = stack.enter_context(ThreadedDashboard(team))
        passwords = {
            role: team.call("people", "add", role, "--role", role, "--json").json["password"] for role in PEOPLE
        }
        yield team_server, open_server, passwords


@pytest.fixture(params=CALLERS)
def caller(request, servers):
    """Each has the best CSRF token that it can get, so that a refusal is for its role."""
    team, alone, passwords = servers
    if (who := request.param) in PEOPLE:
        return team.sign_in(who, password=passwords[who])
    visit = Visit(team, who, auth=("", WEB_TOKEN) if who == "web token" else None)
    visit.read_csrf("/sign-in")
    return Visit(alone, who) if "no people" in who else visit


def files_of(visit):
    """All but the indexes, which reading may bring up to date."""
    paths = visit.dashboard.project.root.rglob("*")
    return {path: path.read_bytes() for path in paths if path.is_file() and not re.search("sqlite|lock", path.name)}


def item_of(visit):
    return visit.dashboard.project.call("inbox", "--all", "--json").json["items"][0]["id"]


def filled(path, value):
    return re.sub(r"\{.*?\}", value, path)


def assert_refused(visit, path, fields):
    before = files_of(visit)
    visit.post(path, fields, 401 if visit.name == "anonymous" else 403)
    assert files_of(visit) == before, path


def test_every_action_is_refused_without_the_right_or_the_csrf_token(caller):
    assert set(MAY_POST) <= {action.path for action in actions()}
    fields = {"id": item_of(caller), "mark": "star", "text": "A note"}
    for action in actions():
        if caller.name not in MAY_POST.get(action.path, ADMINS):
            assert_refused(caller, filled(action.path, "a"), fields)
        elif caller.csrf:
            before = files_of(caller)
            caller.post(filled(action.path, "a"), fields | {"csrf": ""}, 403)
            assert files_of(caller) == before, action.path


@pytest.mark.parametrize("role", sorted(PEOPLE))
def test_every_action_that_a_role_may_take_is_let_through(web, role):
    """In a workspace of its own, since some actions go on writing after they have answered."""
    visit = web.sign_in("ada", role)
    for action in sorted(actions(), key=lambda action: action.path == "/sign-out"):
        if role in MAY_POST.get(action.path, ADMINS):
            status = visit.post(filled(action.path, "none"), expect=None).status_code
            assert status in (200, 303, 400, 404), action.path


def test_every_page(caller):
    before = files_of(caller)
    for page in pages():
        is_for_admins = bool(PAGES_FOR_ADMINS.fullmatch(page.path))
        assert is_for_admins == (page.right is Right.CONFIGURE), page.path
        allowed = ADMINS if is_for_admins else PEOPLE if page.path == "/account" else set(CALLERS)
        status = caller.get(filled(page.path, "a"), None).status_code
        if caller.name == "anonymous" and page.path not in PUBLIC_PAGES:
            assert status == 401, page.path
        elif page.path == "/readyz":
            assert status == 503  # No `serve` is running.
        else:
            assert status in ((200, 303, 404) if caller.name in allowed else (403,)), page.path
    assert files_of(caller) == before


def test_every_mark(caller):
    project = caller.dashboard.project
    fields = {"id": item_of(caller), "wakes": "2d", "assignee": "member", "to": "spec-change"}
    for mark in MARKS:
        if caller.name in (PEOPLE if mark in OWN_MARKS else TEAM):
            caller.post("/mark", fields | {"mark": mark})
            assert mark == "classify" or project.events("items-marked", person=caller.name, mark=mark)
        else:
            assert_refused(caller, "/mark", fields | {"mark": mark})
            assert_refused(caller, "/mark", fields | {"do": f"mark={mark}&all=1"})


def test_nobody_undoes_anothers_own_mark_and_a_new_role_holds_at_once(servers):
    team, _, passwords = servers
    admin, ada = team.sign_in("admin", password=passwords["admin"]), team.sign_in("ada", "member")
    item = item_of(ada)
    starred, done = (ada.post("/mark", {"id": item, "mark": mark}).headers["location"] for mark in ("star", "done"))
    before = files_of(ada)
    assert admin.post("/undo", {"position": starred.partition("did=")[2]}, None).status_code in (400, 403, 404)
    assert files_of(ada) == before
    team.project.call("people", "role", "ada", "viewer")
    assert_refused(ada, "/undo", {"position": done.partition("did=")[2]})
    team.project.call("mark", "reopen", item)
