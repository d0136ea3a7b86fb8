"""Between the real `Streams` and the fake Redis: calls that fail, and inbox entries that go astray."""

from functools import partial

from redis import ConnectionError, ResponseError

from simulation.fake_redis import FakeRedis

INBOX = "watchline:inbox"


class Network:
    """To `events/streams.py` it is the redis-py client."""

    def __init__(self, scheduler):
        self._scheduler = scheduler
        self.server = FakeRedis(scheduler.clocks.on_redis)
        self.watch = lambda command, *arguments, **options: None
        """Is shown each command just before the server acts on it."""
        self.mishaps = []
        self.mishap_rate = 0.0
        self.breaking = False
        self.delayed = []
        self.history = []

    def __getattr__(self, command):
        setattr(self, command, lambda *arguments, **options: self.send([(command, arguments, options)])[0])
        return getattr(self, command)

    def register_script(self, script):
        return self.publish

    def pipeline(self):
        return _Transaction(self)

    def send(self, commands, raise_on_error=True):
        """All at once, as MULTI does. A connection may break before the server acts, or after."""
        if not commands:
            return []
        command, arguments, _ = commands[0]
        self._scheduler.step(command, arguments[:1])
        broken, self.breaking = self.breaking, False
        if broken and self._scheduler.chance(0.5):
            raise ConnectionError("the request was lost")
        replies = [
            (self._add if command == "xadd" else self.act)(command, *arguments, **options)
            for command, arguments, options in commands
        ]
        if broken:
            raise ConnectionError("the reply was lost")
        for reply in replies:
            if raise_on_error and isinstance(reply, ResponseError):
                raise reply
        return replies

    def deliver_one_late(self):
        self.delayed.pop(self._scheduler.random.randrange(len(self.delayed)))()

    def act(self, command, *arguments, **options):
        if command == "xadd":
            options["id"] = self.server.next_id()
        self.watch(command, *arguments, **options)
        try:
            reply = getattr(self.server, command)(*arguments, **options)
        except ResponseError as error:
            reply = error
        self.history.append((command, arguments, options, reply))
        return reply

    def _add(self, command, *arguments, **options):
        arrive = partial(self.act, command, *arguments, **options)
        if arguments[0] != INBOX or not self.mishaps or not self._scheduler.chance(self.mishap_rate):
            return arrive()
        mishap = self._scheduler.random.choice(self.mishaps)
        self._scheduler.fault(f"{mishap} {'check' if 'check' in arguments[1] else 'results'}")
        if mishap != "drop":
            self.delayed.append(arrive)
        return arrive() if mishap == "repeat" else None


class _Transaction:
    def __init__(self, network):
        self._network = network
        self._commands = []

    def __getattr__(self, command):
        def queue(*arguments, **options):
            self._commands.append((command, arguments, options))
            return self

        return queue

    def execute(self, raise_on_error=True):
        return self._network.send(self._commands, raise_on_error)
