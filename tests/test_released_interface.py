"""Today's product against all that the last release's docs show, which `released_interface.toml` lists."""

import asyncio
import inspect
import json
import shlex
import tomllib

import pytest
import tomlkit
import typer
from prometheus_client.parser import text_string_to_metric_families
from starlette.requests import Request

import watchline
from support.dashboard import ThreadedDashboard
from support.paths import TESTS
from support.released import restore_released
from support.site import post
from watchline import cli, schemas
from watchline.app.application import Watchline
from watchline.app.config.settings import load_configuration, load_settings
from watchline.app.engine.fleet.deliverer import deliveries_stream
from watchline.app.engine.fleet.group_consumer import refill_stream
from watchline.app.subscriptions.group_cursor import GroupCursor
from watchline.app.subscriptions.subscription import Subscription
from watchline.broker.streams import Streams
from watchline.features.review.profile import interests_for, profile_path
from watchline.mcp_server.server import server_for
from watchline.web import metrics, server
from watchline.web.site import WebContext

RELEASED = tomllib.loads((TESTS / "released_interface.toml").read_text(encoding="utf-8"))


@pytest.fixture
def released(inline):
    return restore_released(inline)


@pytest.fixture
def absent_redis(tmp_path):
    return f"unix://{tmp_path}/none"


def missing(names, present):
    return set(names.split()) - set(present)


def fields_of(value, prefix=""):
    """The dotted name of each field, at any depth."""
    for member in value if isinstance(value, list) else ():
        yield from fields_of(member, prefix)
    for name, member in value.items() if isinstance(value, dict) else ():
        yield prefix + name
        yield from fields_of(member, f"{prefix}{name}.")


def options_of(command):
    return {name: option for option in command.get_params(typer.Context(command)) for name in option.opts}


def test_commands_and_flags():
    root = typer.main.get_command(cli.app)
    assert not missing(RELEASED["global-options"], options_of(root))
    for line in RELEASED["commands"].splitlines():
        command, words = root, line.split()
        while words and words[0] in getattr(command, "commands", ()):
            command = command.commands[words.pop(0)]
        assert not hasattr(command, "commands"), line
        # `search` would take a flag that it does not know for a part of the query.
        assert {word for word in words if word.startswith("-")} <= {
            name for option in command.params for name in (*option.opts, *option.secondary_opts)
        }, line
        assert command.make_context(line, words).args == []


def test_settings_and_their_defaults(inline):
    inline.files.settings.unlink()
    assert load_settings(inline.files, tomlkit.dumps(RELEASED["defaults"])) == load_settings(inline.files)
    for path, text in RELEASED["files"].items():
        inline.write(path, text)
    config = load_configuration(inline.files)
    watches = [watch["id"] for watch in config.settings.watch]
    assert [source.id for source in config.sources] == ["lab", "bee", "sea", "dee", *watches, "openrouter-catalog"]
    assert interests_for("team", inline.root / "profile.toml") == ["design tokens"]


def test_environment_variables(inline, monkeypatch, absent_redis):
    profile = str(inline.write("elsewhere.toml", ""))
    tried = {
        "WATCHLINE_REDIS_URL": (absent_redis, lambda: Watchline.open(inline.root).redis_url),
        "WATCHLINE_REDIS_NAMESPACE": ("other", lambda: load_settings(inline.files).namespace),
        "WATCHLINE_WEB_TOKEN": ("a-token", server.token),
        "WATCHLINE_PROFILE": (profile, lambda: str(profile_path("auto", inline.root))),
    }
    for name in RELEASED["environment"]["read"].split():
        value, read = tried[name]
        monkeypatch.setenv(name, value)
        assert read() == value, name
    commands = typer.main.get_command(cli.app).commands
    for name, line in RELEASED["environment"]["as-flags"].items():
        command, flag = line.split()
        assert options_of(commands[command])[flag].envvar == name


def test_json_output(released, site, monkeypatch):
    monkeypatch.chdir(released.root)
    feed = site.feed("/feed", post("1"))
    released.write("claim.json", {"claim_type": "PR_CREATED", "description": "Opened it."})
    released.write("feeds.opml", '<opml version="2.0"><body><outline text="No feed"/></body></opml>')
    for line, fields in RELEASED["json"].items():
        done = released.call(*shlex.split(line.format(feed=feed)), "--json", expect=None)
        assert done.code == (1 if line.startswith("edition lint") else 0), (line, done)
        assert not missing(fields, fields_of(done.json)), line


def test_what_a_routes_command_is_given(inline):
    route = {"name": "agent", "events": ["watch-fired"], "command": ["sh", "-c", "cat >given.json; env >given.env"]}
    inline.settings(tomlkit.dumps({"route": [route], "watch": [{"id": "a", "type": "approval", "approval_id": "a"}]}))
    inline.call("approve", "a")
    inline.run()
    assert not missing(RELEASED["message"]["fields"], fields_of(json.loads((inline.root / "given.json").read_bytes())))
    variables = [line.partition("=")[0] for line in (inline.root / "given.env").read_text().splitlines()]
    assert not missing(RELEASED["environment"]["given-to-a-route"], variables)


def test_schemas():
    for name, fields in RELEASED["schemas"].items():
        assert not missing(fields, schemas.load(name)["properties"]), name


def test_redis_streams(absent_redis):
    with Streams.at(absent_redis, "watchline") as streams:
        names = [streams.inbox, streams.events, streams.candidates, streams.notices, streams.parked]
        names += [refill_stream(streams, "classifier"), deliveries_stream(streams, "team"), f"rq:queue:{streams.queue}"]
        names += [GroupCursor(streams, Subscription("item-seen", "triage")).stream]
    assert not missing(RELEASED["streams"], names)


def test_web_paths(released):
    with ThreadedDashboard(released) as dashboard:
        for path in RELEASED["paths"].split():
            dashboard.get(path)


def test_metrics(released, absent_redis, later):
    later(days=36_500)  # A report from the future is left out, and the test may run before the sample's date.
    with Watchline.open(released.root, redis=absent_redis) as app, WebContext(app) as site:
        text = metrics.exposition(site, Request({"type": "http", "headers": []})).body.decode()
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    shown = [f"{one.name}{{{','.join(sorted(one.labels))}}}".removesuffix("{}") for one in samples]
    assert not {f"watchline_{name}" for name in RELEASED["metrics"].split()} - set(shown)


def test_mcp_tools(inline):
    tools = {tool.name: tool for tool in asyncio.run(server_for(inline.files, "", writes=True).list_tools())}
    for name, arguments in RELEASED["mcp"].items():
        schema = tools[name].input_schema
        assert not missing(arguments, schema.get("properties", ())), name
        assert set(schema.get("required", ())) <= set(arguments.split()), name


def test_python_names():
    python = RELEASED["python"]
    for written in python["functions"]:
        name, _, listed = written.removesuffix(")").partition("(")
        signature, known = (
            inspect.signature(getattr(watchline, name)),
            {one.split("=")[0] for one in listed.split(", ")},
        )
        # A new parameter breaks no call if it is an optional keyword.
        kept = [
            one.replace(annotation=one.empty)
            for one in signature.parameters.values()
            if one.name in known or one.kind is not one.KEYWORD_ONLY or one.default is one.empty
        ]
        assert f"{name}{inspect.Signature(kept)}" == written
    for name, fields in python["fields"].items():
        assert not missing(fields, inspect.get_annotations(getattr(watchline, name))), name
    assert all(hasattr(watchline, name) for name in python["others"].split())
