"""The polling workload: feeds of 50 entries, half RSS and half Atom, from a private nginx on 250 loopback addresses."""

import os
import random
import re
import shutil
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from pathlib import Path
from xml.sax.saxutils import escape

WATCHLINE = str(Path(sys.executable).with_name("watchline"))
HOSTS = [f"127.0.1.{number}" for number in range(1, 251)]
ENTRIES = 50

WORDS = [
    "layout",
    "grid",
    "token",
    "focus",
    "colour",
    "motion",
    "label",
    "input",
    "table",
    "scale",
    "contrast",
    "spacing",
    "state",
    "theme",
    "icon",
    "flow",
]
_START = datetime(2024, 1, 1, tzinfo=UTC)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_for_port(host: str, port: int) -> None:
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((host, port)) == 0:
                return
        time.sleep(0.02)
    raise SystemExit(f"nothing listens on {host}:{port}")


def program(name: str) -> str:
    if not (found := shutil.which(name) or shutil.which(name, path="/usr/sbin")):
        raise SystemExit(f"the benchmarks need {name}; install it")
    return found


@contextmanager
def process(command: Sequence[str], folder: Path | None = None) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([program(command[0]), *command[1:]], cwd=folder, stdout=subprocess.DEVNULL) as started:
        try:
            yield started
        finally:
            started.terminate()


@contextmanager
def redis_server(folder: Path) -> Iterator[str]:
    port = free_port()
    options = ["--port", str(port), "--bind", "127.0.0.1", "--save", "", "--dir", str(folder)]
    with process(["redis-server", *options]):
        wait_for_port("127.0.0.1", port)
        yield f"redis://127.0.0.1:{port}/0"


def document(feed: int, newest: int) -> str:
    """The 50 entries up to number `newest`, each with about 1 KB of HTML."""
    parts = []
    for number in range(newest, newest - ENTRIES, -1):
        words = random.Random(feed * 100_000 + number).choices(WORDS, k=120)
        link, title = f"https://site{feed}.example/posts/{number}", f"{' '.join(words[:5])} {number}"
        paragraphs = (f'<p>{" ".join(words[n : n + 40])} <a href="{link}#{n}">more</a></p>' for n in (0, 40, 80))
        html, date = escape("".join(paragraphs)), _START + timedelta(hours=number)
        parts.append(
            f'<entry><id>{link}</id><title>{title}</title><link href="{link}"/><updated>{date.isoformat()}</updated>'
            f'<content type="html">{html}</content></entry>'
            if feed % 2
            else f"<item><guid>{link}</guid><title>{title}</title><link>{link}</link>"
            f"<pubDate>{format_datetime(date)}</pubDate><description>{html}</description></item>"
        )
    if feed % 2:
        return f'<feed xmlns="http://www.w3.org/2005/Atom"><id>urn:{feed}</id><title>F{feed}</title>{"".join(parts)}</feed>'
    return f'<rss version="2.0"><channel><title>F{feed}</title>{"".join(parts)}</channel></rss>'


@dataclass
class Publisher:
    folder: Path
    port: int
    feeds: int

    @property
    def urls(self) -> list[str]:
        return [f"http://{HOSTS[feed % len(HOSTS)]}:{self.port}/{feed}.xml" for feed in range(self.feeds)]

    def publish(self, newest: int = ENTRIES, every: int = 1) -> None:
        for feed in range(0, self.feeds, every):
            path = self.folder / "www" / f"{feed}.xml"
            path.write_text(document(feed, newest), encoding="utf-8")
            # nginx makes both validators from this time.
            os.utime(path, (modified(newest).timestamp(),) * 2)
        os.sync()  # Or whichever tool syncs first would pay for writing these.

    def replies(self) -> Counter[int]:
        """How many of each status it has sent since it was last asked."""
        log = self.folder / "replies.log"
        statuses = Counter(map(int, log.read_bytes().split()))
        os.truncate(log, 0)
        return statuses


def modified(newest: int) -> datetime:
    return _START + timedelta(seconds=newest)


@contextmanager
def nginx(folder: Path, feeds: int, delay: float = 0) -> Iterator[Publisher]:
    publisher = Publisher(folder, free_port(), feeds)
    (folder / "www").mkdir(parents=True)
    publisher.publish()
    listen = "".join(f"listen {host}:{publisher.port};" for host in HOSTS)
    temporary = "".join(f"{name}_temp_path tmp;" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    waiting = f"location / {{ echo_sleep {delay}; echo_exec @file; }} location @file {{}}" if delay else ""
    (folder / "nginx.conf").write_text(
        (f"load_module {_echo_module()};" if delay else "")
        + "daemon off; master_process off; pid nginx.pid; error_log stderr; events { worker_connections 4096; }"
        f"http {{ log_format status $status; access_log replies.log status; {temporary} default_type application/xml;"
        f"server {{ {listen} root www; log_not_found off; {waiting} }} }}"
    )
    with process(["nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]):
        wait_for_port(HOSTS[-1], publisher.port)
        yield publisher


def _echo_module() -> Path:
    built = subprocess.run([program("nginx"), "-V"], capture_output=True, text=True, check=True).stderr
    modules = re.search(r"--modules-path=(\S+)", built)
    if not modules or not (module := Path(modules[1], "ngx_http_echo_module.so")).exists():
        raise SystemExit("delayed replies need nginx's echo module; install libnginx-mod-http-echo")
    return module


def workspace(folder: Path, urls: Sequence[str], settings: str = "") -> Path:
    (folder / "reference").mkdir(parents=True)
    (folder / "watchline.toml").write_text(f"[fetch]\nmin-delay-ms = 0\n{settings}")
    lines = (
        f"- **[Feed {n}](https://site{n}.example/)** - `kind: research` | `url: {url}`\n" for n, url in enumerate(urls)
    )
    (folder / "reference" / "authority-feeds.md").write_text("".join(lines))
    return folder


def log_of(folder: Path) -> Path:
    return folder / ".design" / "telemetry" / "events.jsonl"


def count_events(folder: Path, kind: str) -> int:
    with log_of(folder).open("rb") as log:
        return sum(line.startswith(f'{{"type":"{kind}"'.encode()) for line in log)
