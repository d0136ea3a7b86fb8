"""Mail to several recipients, of whom the server takes only some."""

import base64
import email.policy
import socket

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from support.redis_server import free_port
from support.routes import publish, route, start
from support.site import post

ANN, BOB, CAT = (f"{name}@example.org" for name in ("ann", "bob", "cat"))


class Mailbox:
    def __init__(self):
        self.answers, self.got, self.greetings, self.mails = {}, [], [], []

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if address not in self.answers:
            envelope.rcpt_tos.append(address)
        return self.answers.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.got += envelope.rcpt_tos
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        self.greetings.append(session.host_name)
        return "250 OK"

    def authenticate(self, server, session, envelope, mechanism, login):
        plain = base64.b64encode(b"\0" + login.login + b"\0" + login.password).decode()
        return AuthResult(success=False, handled=False, message=f"535 5.7.8 Expired: {login.password.decode()} {plain}")

    def route(self, *recipients, **fields):
        return route(email=recipients, **{"from": "w@example.org", "smtp": f"smtp://{self.address}", **fields})


@pytest.fixture
def mailbox(cleanup):
    box = Mailbox()
    logins = {"authenticator": box.authenticate, "auth_require_tls": False}
    server = Controller(box, hostname="127.0.0.1", port=free_port(), server_hostname="localhost", **logins)
    server.start()
    cleanup.callback(server.stop)
    box.address = f"127.0.0.1:{server.port}"
    return box


def test_a_deferred_recipient_is_tried_again_alone_and_a_refused_one_is_parked(project, site, mailbox, later):
    mailbox.answers = {BOB: "450 4.2.0 Greylisted", CAT: "550 5.1.1 No such user"}
    start(project, site, mailbox.route(f"Ann <{ANN}>", BOB, CAT, retry_seconds=60))
    publish(project, site, post("1"))
    assert (mailbox.got, project.events("delivery-made")) == ([ANN], [])
    assert f"deferred {BOB} (450 4.2.0 Greylisted)" in project.events("delivery-failed")[0]["error"]

    del mailbox.answers[BOB]
    later(minutes=2)
    project.files.index.unlink()
    project.run()
    assert mailbox.got == [ANN, BOB]
    assert f"refused {CAT} (550 5.1.1 No such user)" in project.call("status", "--check", expect=3).out

    mailbox.answers = {}
    project.call("streams", "retry")
    project.run()
    assert (mailbox.got, len(project.events("delivery-made"))) == ([ANN, BOB, CAT], 1)
    assert ANN.encode() not in project.everything_written()


@pytest.mark.parametrize("answer", ["452 4.2.2 Mailbox full", "550 5.1.1 No such user"])
def test_one_recipients_trouble_delays_no_other(project, site, mailbox, answer):
    mailbox.answers = {BOB: answer}
    start(project, site, mailbox.route(ANN, BOB, retry_seconds=60))
    publish(project, site, *map(post, "12345"))
    assert mailbox.got == [ANN] * 5


def test_a_test_message_that_one_recipient_misses_is_a_failure(inline, mailbox):
    mailbox.answers = {BOB: "550 No such user"}
    inline.settings(mailbox.route(ANN, BOB))
    assert f"refused {BOB} (550 No such user)" in inline.call("routes", "test", "hook", expect=1).err


@pytest.mark.parametrize(("full", "said"), [("box.example.org", "box.example.org"), ("localhost", "box")])
def test_ehlo_names_the_host(inline, mailbox, monkeypatch, full, said):
    monkeypatch.setattr(socket, "getfqdn", lambda: full)
    monkeypatch.setattr(socket, "gethostname", lambda: "box")
    inline.settings(mailbox.route(ANN))
    inline.call("routes", "test", "hook")
    assert mailbox.greetings == [said]


def test_a_refused_login_keeps_the_servers_reason_and_not_the_password(inline, mailbox, monkeypatch):
    monkeypatch.setenv("SMTP", f"smtp://ann:hunter%2F22@{mailbox.address}")
    inline.settings(mailbox.route(ANN, smtp="${SMTP}"))
    assert "(535 5.7.8 Expired: *** ***)" in inline.call("routes", "test", "hook", expect=1).err


def test_a_line_that_starts_with_from_arrives_as_it_was_written(project, site, mailbox):
    start(project, site, mailbox.route(ANN))
    publish(project, site, post("1", "From REST to GraphQL"))
    assert mailbox.mails[0].get_body(["plain"]).get_content().startswith("From REST to GraphQL")
