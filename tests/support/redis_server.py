"""A private `redis-server` that keeps nothing on disk."""

import shutil
import socket
import subprocess

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from support.waiting import missing, until


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RedisServer:
    def __init__(self, folder, password=None, options=()):
        if not shutil.which("redis-server"):
            missing("needs redis-server: `sudo apt-get install redis-server` or `brew install redis`")
        self._folder, self._password, self._options = folder, password, options
        self.port = free_port()
        self.url = f"redis://{f':{password}@' if password else ''}127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url, protocol=2, retry=Retry(NoBackoff(), 1))
        self.start()

    def start(self):
        options = ["--port", str(self.port), "--bind", "127.0.0.1", "--save", "", "--dir", str(self._folder)]
        options += ["--requirepass", self._password] if self._password else []
        self._process = subprocess.Popen(["redis-server", *options, *self._options], stdout=subprocess.DEVNULL)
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

    def stream(self, name):
        """Positions and lines."""
        entries = self.client.xrange(f"watchline:{name}")
        return [(int(entry_id.removesuffix(b"-0")), fields[b"event"]) for entry_id, fields in entries]
