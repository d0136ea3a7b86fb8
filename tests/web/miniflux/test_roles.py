"""Who may do what under /v1/."""

import os
import re

import miniflux
import pytest

from support.dashboard import Dashboard
from watchline.web.miniflux import unsupported
from watchline.web.miniflux.routes import ENDPOINTS

OWN_MARKS = r"PUT /entries(/7/(star|bookmark))?|PUT .*/mark-all-as-read"
SUPPORTED = [f"{one.method} {re.sub('{.*?}', '7', one.path)}" for one in ENDPOINTS if one not in unsupported.ENDPOINTS]


def refused(client):
    """Every id is unknown and every body empty, so what is allowed changes nothing. Checking all feeds is left out."""
    user = client.me()["id"]
    requests = [one for one in SUPPORTED if not (client.me()["is_admin"] and one == "PUT /feeds/refresh")]
    statuses = {one: client.send(one.replace("users/7/", f"users/{user}/")).status_code for one in requests}
    assert max(statuses.values()) < 500
    return {request for request, status in statuses.items() if status == 403}


def admins_only():
    changes = {one for one in SUPPORTED if not one.startswith("GET") and not re.fullmatch(OWN_MARKS, one)}
    return changes | {"GET /users", "GET /users/7"}


@pytest.mark.parametrize("role", ["admin", "member", "viewer"])
def test_each_role_against_each_endpoint(shared, role):
    assert refused(shared.person(f"the-{role}", role)) == (set() if role == "admin" else admins_only())


def test_a_password_works_and_nothing_works_without_one(shared):
    password = shared.project.call("people", "add", "cy", "--role", "admin", "--json").json["password"]
    cy = shared.client(username="cy", password=password)
    assert (me := cy.me())["username"] == "cy"
    assert cy.get_user_by_id(me["id"]) == cy.get_user_by_username("cy") == me
    assert me in cy.get_users()
    assert (cy.get_version()["version"], cy.get_integrations_status()) == ("2.3.3", False)
    assert shared.dashboard.get("/v1/entries", 401).json() == {"error_message": "access unauthorized"}
    with pytest.raises(miniflux.AccessUnauthorized):
        shared.client(api_key="wrong").me()


@pytest.mark.slow
def test_the_web_token_only_reads(server):
    server.dashboard = Dashboard(server.project, env=os.environ | {"WATCHLINE_WEB_TOKEN": "a-long-shared-secret"})
    visitor, log = server.client(api_key="a-long-shared-secret"), server.project.lines()
    assert len(visitor.names()) == 8
    assert refused(visitor) == admins_only() | {one for one in SUPPORTED if not one.startswith("GET")}
    assert server.project.lines() == log


@pytest.mark.slow
def test_someone_alone_connects_with_a_token_and_keeps_their_marks(server):
    server.dashboard.get("/v1/me", 401)
    server.project.call("mark", "read", server.project.call("inbox", "--json", "menus").json["items"][0]["id"])
    me = server.client(username="me", password=server.project.call("people", "token", "me", "--json").json["token"])
    assert me.names(status="unread") == ["b1", "a1", "c1"]
    me.mark_user_entries_as_read(me.me()["id"])
    assert server.project.call("inbox", "--json").json["total"] == 0
