"""The receivers and consumers that other packages provide. Both run on the log's host, under the route's time limit.

A consumer is a receiver whose answer is recorded, in the same event that marks its work as done.
"""

from abc import abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import orjson
from pydantic import PrivateAttr, ValidationError

from watchline import extend
from watchline.consumers.delivery.content import Content
from watchline.consumers.delivery.receivers.http import HttpReceiver
from watchline.consumers.delivery.receivers.receiver import Answer, Message, SendContext
from watchline.events.errors import DeliveryError, WatchlineError
from watchline.system import installed
from watchline.system.deadlines import within
from watchline.system.secrets import Secrets
from watchline.text.scrubbing import with_texts

RESERVED_KEYS = (
    *("name", "events", "classes", "sources", "query", "view", "person", "failures", "digest", "tz", "once_per_story"),
    *("order", "burst", "withheld", "attempts", "retry_seconds", "timeout_seconds", "per_hour", "max_chars"),
    *("template", "allow_http", "receiver", "consumer"),
)
"""The route keys that no plug-in may use as an option. Adding a key here could break existing plug-ins."""
_ANSWER_BYTES = 65_536


@dataclass(frozen=True)
class _Attempt:
    id: str
    subject: str
    text: str
    event: Mapping[str, Any]
    folder: Path
    seconds: float
    _secrets: Secrets = field(repr=False)
    _allow_http: bool

    def post(self, url: str, json: object, *, headers: Mapping[str, str] = {}) -> None:
        # Imported here because every command reads the routes, and few of them should wait for httpx to load.
        from watchline.consumers.delivery.receivers.posting import post_json

        body = orjson.dumps(json)
        sent = " ".join([url, *headers.values(), body.decode()])
        post_json(
            url.replace("${", "$%7B"),  # The URL may hold fetched text, which must not name a variable.
            body,
            dict(headers),
            self.seconds,
            allow_http=self._allow_http,
            has_secret=self._secrets.scrub(sent) != sent,
        )


class PluginRoute(HttpReceiver, frozen=True, extra="allow", defer_build=True):
    """A receiver that is a plug-in. Its extra keys are the plug-in's options, as they were written."""

    plugins: ClassVar[installed.Kind[Any]]

    _problem: str = PrivateAttr("")

    @classmethod
    def read(cls, table: Mapping[str, Any], route_keys: Collection[str]) -> Self:
        """Read a route's table. A missing or broken plug-in only sets `problem`, so that other routes keep working."""
        read = cls.model_validate({key: value for key, value in table.items() if key not in route_keys})
        try:
            if not installed.is_plugin(name := getattr(read, cls.name)):
                fix = cls.plugins.hint(name) or "`watchline plugins` lists those that are installed"
                raise installed.OptionError(cls.name, f"name a plug-in as PACKAGE:NAME; {fix}")
            cls.plugins.check_options(read.label, read.options)
        except installed.OptionError as error:
            problem = ValueError(str(error).removeprefix(f"{error.key}: "))
            place = (error.key,) if error.key in table else ()
            raise ValidationError.from_exception_data(
                cls.name, [{"type": "value_error", "loc": place, "input": None, "ctx": {"error": problem}}]
            ) from None
        except installed.UnusableError as error:
            read._problem = str(error)
        return read

    @property
    def label(self) -> str:
        return installed.canonical(getattr(self, self.name))

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}

    @property
    def problem(self) -> str:
        return self._problem

    @property
    def is_local(self) -> bool:
        return True

    def render(self, content: Content, limit: int) -> str:
        return content.json_within(limit)

    def send(self, message: Message, context: SendContext) -> Answer | None:
        if context.workspace is None:
            raise DeliveryError("a plug-in is run only on the log's host, from its own settings", final=True)
        secrets, event = Secrets("", credentials=installed.variables_in(self.options)), orjson.loads(message.body)
        secrets.hide_those_in(" ".join([*secrets.credentials().values(), *map(str, self.options.values())]))
        folder, seconds = context.workspace.absolute(), context.timeout_seconds
        given = _Attempt(
            message.id, message.subject, event.pop("text"), event, folder, seconds, secrets, self.allow_http
        )
        late = DeliveryError(f"the plug-in {self.label} was stopped after {seconds:g} s; raise timeout-seconds")
        return within(seconds, lambda: self._attempt(given, secrets), late)

    def _attempt(self, given: _Attempt, secrets: Secrets) -> Answer | None:
        try:
            plugin = self.plugins.make(self.label, self.options, secrets.credentials())
            answer: Answer | None = with_texts(self._call(plugin, given), secrets.scrub)
        except DeliveryError as error:
            raise DeliveryError(secrets.scrub(str(error)), final=error.final, retry_after=error.retry_after) from None
        except extend.PluginError as error:
            said = secrets.scrub(installed.fault_of(self.label, error))
            raise DeliveryError(said, final=error.permanent, retry_after=error.retry_after) from None
        except BaseException as error:
            said = str(error) if isinstance(error, WatchlineError) else installed.fault_of(self.label, error)
            raise DeliveryError(secrets.scrub(said)) from None
        return answer

    @abstractmethod
    def _call(self, plugin: Any, given: extend.Message) -> Answer | None: ...


class PluginReceiver(PluginRoute, frozen=True):
    name = "receiver"
    is_for_people = True
    plugins = installed.Kind(name, extend.Receiver, RESERVED_KEYS)

    receiver: str = ""

    @property
    def longest_text(self) -> int:
        return self.max_chars if self.problem else self.plugins.load(self.label).max_chars

    def _call(self, plugin: extend.Receiver, given: extend.Message) -> None:
        plugin.send(given)


class PluginConsumer(PluginRoute, frozen=True):
    name = "consumer"
    plugins = installed.Kind(name, extend.Consumer, RESERVED_KEYS)

    consumer: str = ""

    def _call(self, plugin: extend.Consumer, given: extend.Message) -> Answer | None:
        if (answer := plugin.handle(given)) is None:
            return None
        try:
            if len(written := orjson.dumps({**answer})) <= _ANSWER_BYTES:
                return dict(orjson.loads(written))
            problem = f"is over {_ANSWER_BYTES:,} bytes"
        except TypeError as error:
            problem = f"is not a JSON object ({error})"
        raise DeliveryError(f"the answer of the plug-in {self.label} {problem}", final=True)


PLUGIN_ROUTES = {kind.name: kind for kind in (PluginReceiver, PluginConsumer)}
