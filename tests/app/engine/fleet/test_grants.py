"""Redis cannot choose where a worker or a deliverer sends a secret."""

import os
from threading import Event

import pytest

from support.checkers import install, table, watch
from support.project import source
from support.routes import KEY, posted, route
from support.site import post
from support.waiting import until
from watchline.app.config.settings import load_configuration
from watchline.app.engine.fleet.deliverer import Deliverer, deliveries_stream, routes_key
from watchline.app.engine.fleet.gatekeeper import CurrentConfiguration, Gatekeeper
from watchline.app.engine.fleet.grants import VARIABLE
from watchline.broker.dispatch import Dispatcher
from watchline.broker.streams import Streams
from watchline.consumers.delivery.messages import Batch, Message
from watchline.consumers.delivery.routes import Route
from watchline.events.checks import Request
from watchline.events.sources import Source

TOKEN = "s3cret-t0ken"


@pytest.fixture(autouse=True)
def _secrets(monkeypatch):
    monkeypatch.delenv(VARIABLE, raising=False)
    monkeypatch.setenv("KEY", TOKEN)
    monkeypatch.setenv("SIGN", KEY)


@pytest.fixture
def owner(inline):
    """None of these hosts is asked."""
    inline.watch(
        source("Query", "https://club.example/feed?key=${KEY}", "general", "redirect-host: cdn.example"),
        source("Header", "https://Git.example:443/feed", "general", "auth-header: Authorization: Bearer ${GIT}"),
        source("Plain", "http://intranet/feed", "general", "auth-header: X-Key: ${INTRA}", "allow-http: true"),
        source("Login", "https://me:${POST}@post.example/feed"),
        source("Typed", "https://typed.example/feed?token=l1teral&user=${USER}"),
        source("Public", "https://public.example/feed"),
    )
    install(inline.root)
    inline.settings(
        table(id="github", type="github_issue", repo="a/b", credential="HUB")
        + table(id="mail", type="email", query="x", base_url="imaps://imap.example", user="me", credential="IMAP")
        + table(id="page", type="page", url="${PAGE}", text="p")
        + watch(credential="OWN", server="https://own.example")
        + table("route", name="hook", webhook="https://hook.example/in", secret="${SIGN}")
        + table("route", name="chat", slack="${SLACK}")
        + table("route", name="post", email="a@b.example", smtp="smtps://me:${SMTP}@smtp.example", **{"from": "c@d.e"})
    )
    return inline


@pytest.fixture(params=["workspace", "grants"])
def gatekeeper(request, owner, monkeypatch):
    if request.param == "workspace":
        return Gatekeeper(CurrentConfiguration(owner.files))
    monkeypatch.setenv(VARIABLE, owner.call("secrets").out)
    return Gatekeeper(lambda: None)


def test_secrets_prints_a_grant_for_each_use_and_no_value(owner):
    grants = owner.call("secrets", "--json").json
    assert owner.call("secrets").out.split() == grants
    assert [grant[:17] if "checker" in grant else grant for grant in grants] == [
        "GIT=https://git.example",
        "HUB=https://api.github.com",
        "IMAP=imaps://imap.example",
        "INTRA=x-key@allow-http:http://intranet",
        "KEY=https://club.example/feed?key={KEY}",
        "KEY=redirect:cdn.example",
        "OWN=checker:mine:",
        "PAGE",
        "POST=https://post.example",
        "SIGN=https://hook.example",
        "SLACK",
        "SMTP=smtps://smtp.example",
    ]


CHANGES = {
    "query": [
        {"url": "https://other.example/feed?key=${KEY}"},
        {"url": "http://club.example/feed?key=${KEY}"},
        {"url": "https://club.example:8443/feed?key=${KEY}"},
        {"url": "https://club.example/search?q=%4${KEY}"},
        {"url": "https://club.example/feed?key=${GIT}"},
        {"url": "https://club.example@other.example/feed?key=${KEY}"},
        {"url": "https://other.example\\@club.example/feed?key=${KEY}"},
        {"url": "https://${KEY}.club.example/"},
        {"url": "${KEY}"},
        {"redirect_hosts": ["other.example"]},
    ],
    "header": [
        {"url": "http://git.example/feed"},
        {"url": "http://git.example/feed", "allow_http": True},
        {"url": "https://git.example.other.example/feed"},
        {"url": "https://git.example/?q=${GIT}"},
        {"auth_headers": [["Authorization", "${GIT}"], ["Host", "other.example"]]},
        {"auth_headers": [["X-Forwarded-Host", "${GIT}"]]},
        {"auth_headers": [], "basic_auth": "me:${POST}"},
    ],
    "login": [{"url": "https://me:${POST}@other.example/feed"}],
    "public": [{"basic_auth": "me:${HOME}"}],
    "github": [
        {"fields": {"repo": "a/b", "base_url": "https://other.example"}},
        {"credentials": ["HUB", "KEY"]},
        {"is_built_in": False},
        {"type": "unknown"},
    ],
    "mail": [{"fields": {"query": "x", "user": "me", "base_url": "imap://imap.example"}}],
    "page": [
        {"fields": {"url": "https://other.example/${PAGE}", "text": "p"}},
        {"fields": {"url": "${PAGE}", "text": "p", "redirect_host": "other.example"}},
        {"fields": {"url": "${SIGN}", "text": "p"}},
        {"allow_http": True},
        {"url": "watch:page ${KEY}"},
    ],
    "w": [{"fields": {"id": "w", "queue": "q", "server": "https://other.example"}}, {"credentials": ["KEY"]}],
}


def test_a_source_passes_only_as_its_owner_meant_it(owner, gatekeeper):
    sources = {one.id: one for one in load_configuration(owner.files).sources}
    for name, changes in [*CHANGES.items(), ("plain", [])]:
        sent = sources[name].model_dump(mode="json")
        assert not gatekeeper.source_refusal(Source.model_validate(sent))
        for change in changes:
            is_of_watch = sent["watch"] and change.keys() <= sent["watch"].keys()
            changed = sent | ({"watch": sent["watch"] | change} if is_of_watch else change)
            assert VARIABLE in gatekeeper.source_refusal(Source.model_validate(changed)), change


def edited(route, **keys):
    return Route.model_validate(route.model_dump(exclude_defaults=True) | keys)


def test_a_route_passes_only_as_its_owner_meant_it(owner, gatekeeper):
    hook, chat, mail = load_configuration(owner.files).settings.route
    assert not any(map(gatekeeper.route_refusal, (hook, chat, mail)))
    for changed in (
        edited(hook, webhook="https://other.example/in"),
        edited(hook, webhook="https://hook.example/in?${SIGN}"),
        edited(hook, secret="${KEY}"),
        edited(chat, slack="https://other.example/${SLACK}"),
        edited(chat, slack="${HOME}"),
        edited(chat, allow_http=True),
        edited(mail, smtp="smtps://me:${SMTP}@other.example"),
        edited(mail, smtp="smtp://me:${SMTP}@smtp.example"),
    ):
        assert VARIABLE in gatekeeper.route_refusal(changed), changed


def test_the_workspace_is_read_again_and_a_broken_edit_changes_nothing(inline):
    gatekeeper, line = Gatekeeper(CurrentConfiguration(inline.files)), source("A", "https://a.example/?key=${KEY}")
    wanted = Source(id="a", title="A", kind="general", url="https://a.example/?key=${KEY}")
    for lines, passes in (([line], True), ([line, "- https://broken"], True), ([source("B", "./b.xml")], False)):
        inline.watch(*lines)
        assert (not gatekeeper.source_refusal(wanted)) == passes


def test_a_mistyped_grant_is_named_and_never_quoted(on_redis, monkeypatch):
    monkeypatch.setenv(VARIABLE, f"SLACK KEY={TOKEN}")
    error = on_redis.call("worker", expect=2).err
    assert f"{VARIABLE}: word 2" in error
    assert TOKEN not in error


@pytest.mark.slow
def test_redis_cannot_make_a_worker_send_a_secret_elsewhere(on_redis, site, new_site):
    other = new_site()
    on_redis.watch(source("A", site.feed("/a", post("1")), "general", "auth-header: X-Key: ${KEY}"))
    [listed] = load_configuration(on_redis.files).sources
    changed = listed.model_copy(update={"url": other.feed("/a")})
    on_redis.launch("worker")
    with Streams.at(on_redis.redis.url, "watchline") as streams:
        dispatch = Dispatcher(streams, "someone")
        dispatch.submit([Request(source=changed), Request(source=listed)], 1)
        until(lambda: streams.redis.xlen(streams.inbox) == 2)
        answers = str(streams.redis.xrange(streams.inbox))
        dispatch.close()
    assert [visit.headers["x-key"] for visit in site.visits] == [TOKEN]
    assert other.visits == []
    assert "may not send KEY" in answers
    assert TOKEN not in answers


def test_redis_cannot_make_a_deliverer_send_a_secret_elsewhere(on_redis, site):
    on_redis.watch(source("A", site.feed("/a")))
    on_redis.settings(table("route", name="hook", webhook="${HOOK}", secret="${SIGN}", attempts=1))
    [listed] = load_configuration(on_redis.files).settings.route
    changed = edited(listed, webhook=site.answer("/other") + "?${KEY}")
    batch = Batch(route=changed, streak=0, messages=[Message(id="m", subject="", body="{}", cause=1)])
    with Streams.at(on_redis.redis.url, "watchline") as streams:
        streams.redis.hset(routes_key(streams), "hook", "{}")
        streams.add(deliveries_stream(streams, "hook"), [{"batch": batch.model_dump_json(exclude_defaults=True)}])
        deliverer = Deliverer(streams, "deliverer", Gatekeeper(CurrentConfiguration(on_redis.files)), Event())
        until(lambda: deliverer.step() or streams.redis.xlen(streams.inbox))
        deliverer.threads.join()
        answer = str(streams.redis.xrange(streams.inbox))
    assert site.visits == []
    assert "delivery-failed" in answer
    assert "may not send KEY, SIGN" in answer


@pytest.mark.slow
def test_a_host_with_no_grants_names_the_fix_and_loses_nothing(on_redis, site):
    on_redis.watch(source("A", site.feed("/a", post("0")) + "?key=${KEY}"))
    on_redis.settings(route(webhook=site.answer("/hook"), secret="${SIGN}", attempts=1))
    on_redis.run()
    site.feed("/a", post("1"), post("0"))
    granted = os.environ | {VARIABLE: on_redis.call("secrets").out}

    def start(*role, **options):
        process = on_redis.elsewhere(*role, **options)
        until(lambda: " is up " in process.err())
        return process

    worker, deliverer = start("worker"), start("consume", "delivery")
    assert "`watchline secrets`" in on_redis.run(expect=1).err
    on_redis.stop(worker)
    start("worker", env=granted)
    assert on_redis.surfaced() == ["1"]
    assert "`watchline secrets`" in on_redis.events("delivery-failed")[0]["error"]
    assert not posted(site)
    on_redis.stop(deliverer)
    start("consume", "delivery", env=granted)
    until(lambda: on_redis.run() and on_redis.events("delivery-made"))
    assert len(posted(site)) == 1
