"""A real Dovecot, behind a relay that records each command and can fail in its place."""

import os
import re
import socket
import socketserver
import threading
from contextlib import suppress
from itertools import count
from typing import ClassVar

from support.dovecot import dovecot
from support.services.bench import SECOND
from support.services.service import SECRET, Service
from watchline.events import times
from watchline.producers.types import mail
from watchline.producers.types.mail.message import read_message

_users = count()
_REPLIES = {
    "bye": "* BYE Server shutting down",
    "hang up": "",
    "unavailable": "{tag} NO [UNAVAILABLE] Try later",
    "server bug": "{tag} NO [SERVERBUG] Internal error for {secret}",
    "bad search": "{tag} BAD Could not parse {secret}",
    "login unavailable": "{tag} NO [UNAVAILABLE] Temporary authentication failure",
    "login bye": "* BYE Shutting down",
    "login expired": "{tag} NO [EXPIRED] {secret} is too old",
    "examine nonexistent": "{tag} NO [NONEXISTENT] Unknown Mailbox",
    "fetch nothing": "{tag} OK Some messages were expunged",
}
_STAGES = {"login": " LOGIN ", "examine": " EXAMINE ", "fetch": " FETCH ", "bad": " SEARCH "}


def message(subject, sender="Ada <ada@watched.example>", headers="", body="Hello."):
    return f"From: {sender}\nSubject: {subject}\n{headers}\n{body}\n".encode()


class _Relay(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        service = self.server.service
        service.requests.append("connected")
        with suppress(OSError), socket.create_connection(("127.0.0.1", service.server.port)) as upstream:
            threading.Thread(target=self._replies, args=(upstream,), daemon=True).start()
            try:
                while command := self._command():
                    service.requests.append(command)
                    if (reply := service.instead(command)) is None:
                        upstream.sendall(service.forwarded(command).encode())
                        continue
                    self.request.sendall(f"{reply}\r\n".encode() if reply else b"")
                    if not reply or reply.startswith("* BYE"):
                        return
            finally:
                upstream.shutdown(socket.SHUT_RDWR)

    def _command(self):
        command = line = self.rfile.readline()
        while literal := re.search(rb"\{(\d+)\+\}\r\n$", line):
            command += self.rfile.read(int(literal[1])) + (line := self.rfile.readline())
        return command.decode()

    def _replies(self, upstream):
        with suppress(OSError), upstream.makefile("rb") as lines:
            for line in lines:
                if b"CAPABILITY IMAP4rev1" in line:
                    line = line.replace(b" STARTTLS", b"").replace(b"IMAP4rev1", self.server.service.capability)
                self.request.sendall(line)


class Imap(Service):
    type = "email"
    capability = b"IMAP4rev1"
    page_size = 2
    per_check = 9
    has_credential = True
    failures: ClassVar = {
        **dict.fromkeys(["bye", "hang up", "unavailable", "login unavailable", "login bye"], "ratelimited"),
        **dict.fromkeys(["bad search", "login expired", "examine nonexistent"], "misconfig"),
        "fetch nothing": "ratelimited",
        "server bug": "error",
    }
    hostile: ClassVar = [
        {"query": "from:a\r\nX DELETE INBOX"},
        {"query": "from:a --all"},
        {"query": "from:a after:2030/01/01"},
        {"query": "from:a) (to:b ("},
        {"query": 'subject:"open'},
        {"query": "FROM a UID 1:5"},
        {"query": "FROM a OR SEEN"},
        {"query": "FROM a 1:5"},
        {"mailbox": "INBOX\nX LOGOUT"},
        {"mailbox": "--all"},
        {"user": "ada\r\nX LOGOUT"},
        {"user": None},
        {"credential": None},
        {"base_url": None},
        {"base_url": "http://127.0.0.1"},
    ]

    def __init__(self, bench):
        super().__init__(bench)
        self.server = dovecot(SECRET)
        self.user = f"user {next(_users)}"
        self.maildir = self.server.maildir(self.user)
        self._numbers = count(1)
        self._hidden = {}
        self.fail(None)
        bench.monkeypatch.setattr(mail, "BATCH", self.per_check - 1 if self.per_check else 8)
        bench.monkeypatch.setattr(mail, "_AT_ONCE", 2)
        self._relay = bench.cleanup.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay))
        self._relay.service = self
        threading.Thread(target=self._relay.serve_forever, args=(0.01,), daemon=True).start()
        bench.cleanup.callback(self._relay.shutdown)

    def table(self):
        url = f"imap://127.0.0.1:{self._relay.server_address[1]}"
        return {"base_url": url, "user": self.user, "credential": "SERVICE_TOKEN", "query": "from:watched.example"}

    def deliver(self, raw, at):
        """A Maildir file's time is its INTERNALDATE. Returns the item's id."""
        (path := self.maildir / "tmp" / f"{next(self._numbers):010}.test").write_bytes(raw)
        self.server.give(path)
        os.utime(path, (at // SECOND, at // SECOND))
        path.rename(self.maildir / "new" / path.name)
        return read_message(raw).id

    def add(self, at, visible_at=0):
        name = f"<{next(self._numbers)}@mail.example>"
        self._hidden[name] = visible_at
        self.deliver(message("Noise", "eve@other.example"), at)
        return self.deliver(message("News", headers=f"Message-ID: {name}\n"), at)

    def renumber(self):
        """As when a server loses its index: the same mail, under another UIDVALIDITY."""
        (self.maildir / "dovecot-uidlist").unlink()

    def fail(self, kind, after=0):
        stages = {**_STAGES, "bye": "BODY.PEEK" if after else " EXAMINE "}
        self._failing, self._grace = kind, after
        self._stage = kind and stages.get(kind.split()[0], " UID ")

    def instead(self, command):
        if not self._failing or self._stage not in command:
            return None
        self._grace -= 1
        return _REPLIES[self._failing].format(tag=command.split()[0], secret=SECRET) if self._grace < 0 else None

    def forwarded(self, command):
        return command

    def sent(self, word):
        """Each such command, from that word on, with its literals in quotes."""
        spelt = (re.sub(r"\{\d+\+\}\r\n(.*?)(?= [A-Z]|\r\n)", r'"\1"', one).strip() for one in self.requests)
        return [one[one.index(word) :] for one in spelt if word in one]

    def assert_query(self, since, keys="FROM watched.example"):
        assert (self.sent("EXAMINE"), self.sent("SELECT"), self.sent("STORE")) == (['EXAMINE "INBOX"'], [], [])
        assert all(re.search(r"\((INTERNALDATE|BODY\.PEEK\[\]<0\.\d+>)\)$", one) for one in self.sent("FETCH"))
        day = times.parse(times.from_micros(since - times.DAY * SECOND))
        first, later = f"SEARCH UID 1:2 SINCE {day:%d-%b-%Y} {keys}", f"SEARCH UID 3:4 {keys}"
        is_first = len(self.bench.seen) == 1
        assert self.sent("SEARCH") == ([first] if is_first else [first, later] if self.index_lag else [later])


class Gmail(Imap):
    """Announces Gmail's extension, and answers X-GM-RAW from an index that lags."""

    capability = b"IMAP4rev1 X-GM-EXT-1"
    index_lag = 120
    page_size = per_check = 0
    failures: ClassVar = {}
    hostile: ClassVar = []

    def forwarded(self, command):
        unindexed = (f' NOT HEADER Message-ID "{name}"' for name, at in self._hidden.items() if at > self.bench.now)
        return re.sub("(?s)X-GM-RAW .*", f"FROM watched.example{''.join(unindexed)}\r\n", command)

    def assert_query(self, since):
        super().assert_query(since, "X-GM-RAW from:watched.example")
