"""A kind of receiver is one class, and one entry in the registry."""

import json

import pytest

from support.routes import posted, publish, route, start
from support.site import post
from watchline.app.config.settings import load_settings
from watchline.consumers.delivery.messages import Batch
from watchline.consumers.delivery.receivers.http import HttpReceiver, WebAddress
from watchline.consumers.delivery.receivers.registry import RECEIVERS
from watchline.events.errors import FileError


class Pager(HttpReceiver, frozen=True):
    name = "pager"

    pager: WebAddress = ""
    urgency: int = 1

    def render(self, content, limit):
        return json.dumps({"urgency": self.urgency, "page": content.text_within(limit)})

    def send(self, message, context):
        self.post(message.body.encode(), {"page-id": message.id}, context.timeout_seconds)

    @property
    def address(self):
        return self.pager


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(RECEIVERS, "pager", f"{__name__}:Pager")


def test_a_toy_receiver_is_sent_its_events_and_is_listed(inline, site):
    start(inline, site, route(pager=site.answer("/hook"), urgency=3))
    publish(inline, site, post("1"))
    [sent] = (json.loads(visit.body) for visit in posted(site))
    assert len(inline.events("delivery-made")) == 1
    assert sent["urgency"] == 3
    assert "(A; " in sent["page"]
    [listed] = inline.call("routes", "list", "--json").json
    assert (listed["receiver"], listed["delivered"]) == ("pager", 1)
    assert "its pager receiver took the test message" in inline.call("routes", "test", "hook").out


def test_its_options_cross_redis_beside_the_routes_own_and_its_secret_needs_a_grant(inline, site):
    start(inline, site, route(pager="https://me:${PIN}@pager.example/in", urgency=3))
    [listed] = load_settings(inline.files).route
    written = Batch(route=listed, streak=0, messages=[]).model_dump_json(exclude_defaults=True)
    assert json.loads(written)["route"] == {
        "name": "hook",
        "retry_seconds": 0.01,
        "pager": "https://me:${PIN}@pager.example/in",
        "urgency": 3,
    }
    assert Batch.model_validate_json(written).route == listed
    assert inline.call("secrets", "--json").json == ["PIN=https://pager.example"]


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"pagre": "https://a.example"}, ':3: unknown setting "route.pagre"; did you mean "pager"?'),
        ({"pager": "a.example"}, ":3: route.pager: give an http(s) address"),
        ({"pager": "https://a.example", "urgency": "high"}, ":4: route.urgency: should be a valid integer"),
        ({}, ":1: route: give it exactly one of webhook, slack, email, notify, command and pager"),
    ],
)
def test_a_mistake_in_its_options_names_the_line_and_the_fix(inline, fields, said):
    inline.files.settings.write_text(route(**fields).replace("retry_seconds = 0.01\n", ""))
    with pytest.raises(FileError) as refused:
        load_settings(inline.files)
    assert said in str(refused.value)
