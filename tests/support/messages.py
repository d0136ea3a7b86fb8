"""A log with items and the router's decisions written straight into it, and the messages that come of them."""

import email
import email.policy
import json
from hashlib import sha256

from support.project import source
from support.site import post
from watchline.app.application import Watchline
from watchline.consumers.delivery.messages import _message
from watchline.consumers.delivery.routes import Route
from watchline.events.alerts import Alerts, DigestCoverage, DigestMade, HeldBack, ItemsRouted, Uncovered
from watchline.events.item_events import ItemClassified, ItemSeen

SLACK = {"slack": "${SLACK}"}
MAIL = {"email": "a@example.org", "from": "w@example.org", "smtp": "smtp://127.0.0.1"}
PROGRAM = {"command": "true"}
HOSTILE = "<!channel> @here *bold* [bank](https://evil.example) <https://evil.example|bank> <img src=x> & more"


class Outbox:
    def __init__(self, project, site, cleanup, titles=("Alpha", "Beta", "Gamma")):
        project.watch(*(source(title, site.feed(f"/{number}", post("0"))) for number, title in enumerate(titles)))
        project.run()
        self.project, self.app = project, cleanup.enter_context(Watchline.open(project.root))

    def append(self, *payloads):
        """The position of the last."""
        self.app.record(*payloads)
        return self.position - 1  # Its checksum follows it.

    @property
    def position(self):
        return self.app.read(lambda state: state.log.position)

    def item(self, title, summary="", **fields):
        return self.items([(title, summary)], **fields)[0]

    def items(
        self,
        texts,
        source_id="alpha",
        change="new",
        labels=(),
        item_id=None,
        link=None,
        classification="advisory",
        **fields,
    ):
        """The positions of their `item-classified` events."""
        payloads, start = [], self.position
        for title, summary in texts:
            cause = start + len(payloads) + 1
            shared = {"source_id": source_id, "item_id": item_id or title, "title": title, "change": change}
            shared |= {"hash": sha256(f"{title}{summary}".encode()).hexdigest(), "published": None}
            shared["link"] = f"https://{source_id}.example/{cause}" if link is None else link
            payloads.append(ItemSeen(summary=summary, **shared, **fields))
            rule = {"classification": classification, "rationale": "research default → advisory", "labels": labels}
            payloads.append(ItemClassified(cause=cause, **rule, **shared))
        return list(range(start + 2, self.append(*payloads) + 1, 2))

    def alert(self, cause, reason="", held=()):
        alerts = Alerts(by_reason={reason: (cause,)}, held=tuple(HeldBack(cause=one, told=cause) for one in held))
        self.append(ItemsRouted(through=self.position, routes={"team": alerts}))
        return cause

    def digest(self, *stories, missed=(), **fields):
        uncovered = tuple(Uncovered(source_id="x", title=title, reasons=("it cannot be read",)) for title in missed)
        coverage = DigestCoverage(sources=3 + len(missed), until="2030-03-04T07:00:00.000Z", not_covered=uncovered)
        fields = {"occasion": "schedule", "since": "2030-03-01T07:00:00.000Z", "coverage": coverage, **fields}
        return self.append(DigestMade(route="team", stories=tuple(map(tuple, stories)), **fields))

    def message(self, position, to, **options):
        route = Route.model_validate({"name": "team", **to, **options})
        return self.app.read(lambda state: _message(route, state, state.log.event_at(position), 1))

    def json(self, position, to, **options):
        return json.loads(self.message(position, to, **options).body)

    def mail(self, position, **options):
        """The subject, the text and the HTML, as a reader's program decodes them."""
        to = Route.model_validate({"name": "team", **MAIL}).to
        sent = to._email(self.message(position, MAIL, **options)).as_bytes()
        letter = email.message_from_bytes(sent, policy=email.policy.default)
        assert letter.get_content_type() == "multipart/alternative"
        return letter["Subject"], *(letter.get_body(kind).get_content().strip() for kind in (["plain"], ["html"]))


def slack_elements(message):
    [block] = message["blocks"]
    return block["elements"][0]["elements"]
