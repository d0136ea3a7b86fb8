"""A private `redis-server` that keeps nothing on disk, its replicas and its Sentinels."""

import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from support.waiting import missing, until


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RedisServer:
    def __init__(self, folder, password=None, options=(), watches=None):
        """With `watches`, it is a Sentinel of that server, which it calls "main"."""
        if not shutil.which("redis-server"):
            missing("needs redis-server: `sudo apt-get install redis-server` or `brew install redis`")
        self._folder, self._password, self._options = folder, password, options
        self.port = free_port()
        self._first = []
        if watches:
            lines = [f"monitor main 127.0.0.1 {watches.port} 1", "down-after-milliseconds main 1000"]
            lines += ["failover-timeout main 3000", *[f"auth-pass main {watches._password}"] * bool(watches._password)]
            (file := folder / f"sentinel-{self.port}.conf").write_text("".join(f"sentinel {one}\n" for one in lines))
            self._first = [file, "--sentinel"]
        self.url = f"redis://{f':{password}@' if password else ''}127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url, protocol=2, retry=Retry(NoBackoff(), 1))
        self.start()

    def start(self):
        options = ["--port", str(self.port), "--bind", "127.0.0.1", "--dir", str(self._folder)]
        if not self._first:
            options += ["--save", "", "--dbfilename", f"{self.port}.rdb", "--repl-diskless-sync-delay", "0"]
            options += ["--masterauth", self._password] if self._password else []
        options += ["--requirepass", self._password] if self._password else []
        command = ["redis-server", *self._first, *options, *self._options]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        until(self._answers, "redis-server")

    def _answers(self):
        assert self._process.poll() is None, "redis-server exited"
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False

    def stop(self):
        self.client.close()
        self._process.kill()
        self._process.wait()

    @contextmanager
    def hung(self):
        """It accepts connections and answers nothing."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def follow(self, primary):
        self.client.replicaof("127.0.0.1", primary.port)
        until(lambda: self.client.info("replication").get("master_link_status") == "up", "the replica")

    def promote(self):
        self.client.replicaof("NO", "ONE")

    def stream(self, name):
        """Positions and lines."""
        entries = self.client.xrange(f"watchline:{name}")
        return [(int(entry_id.removesuffix(b"-0")), fields[b"event"]) for entry_id, fields in entries]


class MovingAddress:
    """A primary and its replica behind one address: a link to the primary's socket."""

    def __init__(self, new_redis, cleanup):
        self._folder = Path(cleanup.enter_context(TemporaryDirectory()))  # A socket's path must be short.
        self.primary, self.replica = (new_redis(options=["--unixsocket", self._folder / name]) for name in "ab")
        self._sockets = {self.primary: "a", self.replica: "b"}
        self.url = f"unix://{self._folder}/redis"
        self._point()
        self.replica.follow(self.primary)

    def fail_over(self):
        """To lose the writes from some moment on, promote the replica at that moment."""
        self.replica.promote()
        self.primary, self.replica = self.replica, self.primary
        self._point()
        self.replica.follow(self.primary)

    def _point(self):
        (self._folder / "next").symlink_to(self._sockets[self.primary])
        (self._folder / "next").replace(self._folder / "redis")
