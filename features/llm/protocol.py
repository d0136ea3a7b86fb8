"""What is sent to a chat endpoint and how its replies are read, with no I/O."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import sha256
from typing import Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, ValidationError

from watchline.events.errors import JudgeError
from watchline.text.fence import RULE, fenced
from watchline.text.scrubbing import with_texts

Shape = TypeVar("Shape", bound=BaseModel)
Scrub = Callable[[str], str]

_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_CODE_BLOCK = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_ABOUT_FORMAT = re.compile("response_format|json_schema|json_object|grammar", re.IGNORECASE)
TOO_LONG = re.compile("context.(?:length|size|window)|too long|too large", re.IGNORECASE)


@lru_cache(maxsize=64)
def _strict_schema(shape: type[BaseModel]) -> dict[str, Any]:
    """The model's JSON Schema as strict servers want it: no additional properties, and every property required."""
    schema = shape.model_json_schema()
    for one in (schema, *schema.get("$defs", {}).values()):
        if properties := one.get("properties"):
            one |= {"additionalProperties": False, "required": list(properties)}
            for member in properties.values():
                member.pop("default", None)
    return schema


@dataclass(frozen=True)
class Question(Generic[Shape]):
    instructions: str
    """The caller's own words. Anything that others wrote belongs in `data`."""
    data: Mapping[str, str]
    shape: type[Shape]

    @property
    def schema(self) -> dict[str, Any]:
        return _strict_schema(self.shape)

    @property
    def messages(self) -> list[dict[str, str]]:
        # The prompt repeats the schema: servers that enforce a schema seldom show it to the model, and some ignore it.
        form = f"Answer with one JSON object and nothing else. Its JSON Schema: {json.dumps(self.schema)}"
        return [
            {"role": "system", "content": f"{self.instructions}\n\n{RULE}\n\n{form}"},
            {"role": "user", "content": fenced(self.data)},
        ]

    @property
    def hash(self) -> str:
        """Identifies the prompt, so that a caller can reuse a stored answer."""
        return f"sha256:{sha256(json.dumps(self.messages).encode()).hexdigest()}"


@dataclass(frozen=True)
class Dialect:
    """The optional parts of a request that a server accepts."""

    form: Literal["json_schema", "json_object", None] = "json_schema"
    limit: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    temperature: bool = True

    def request(self, question: Question[Any], model: str, tokens: int) -> bytes:
        body: dict[str, Any] = {"model": model, "messages": question.messages, "stream": False, self.limit: tokens}
        if self.temperature:
            body["temperature"] = 0
        if self.form:
            body["response_format"] = {"type": self.form}
        if self.form == "json_schema":
            body["response_format"]["json_schema"] = {"name": "answer", "strict": True, "schema": question.schema}
        return json.dumps(body).encode()

    def plainer(self, status: int, complaint: str) -> Self | None:
        """A simpler dialect to try if the request's form may have caused the refusal. Each is tried at most once."""
        is_invalid = status in (400, 422) and not TOO_LONG.search(complaint)
        if is_invalid and self.limit == "max_tokens" and "max_completion_tokens" in complaint:
            return replace(self, limit="max_completion_tokens")
        if is_invalid and self.temperature and "temperature" in complaint:
            return replace(self, temperature=False)
        if self.form and (is_invalid or (status in (500, 501) and _ABOUT_FORMAT.search(complaint))):
            return replace(self, form="json_object" if self.form == "json_schema" else None)
        return None


class _Message(BaseModel):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: tuple[_Choice]
    model: str | None = None


def complaint_in(body: bytes, scrub: Scrub) -> str:
    """The error message in a server's reply, on one line and without secrets."""
    said: Any = body.decode(errors="replace")
    try:
        said = json.loads(said)
        for key in ("error", "detail", "message"):
            said = said.get(key, said) if isinstance(said, dict) else said
    except (ValueError, RecursionError):
        pass
    return " ".join(scrub(str(said)).split()).encode(errors="replace").decode()


def answer_in(body: bytes, shape: type[Shape], scrub: Scrub) -> tuple[Shape, str]:
    """The answer, and the model that the server says gave it."""
    try:
        completion = _Completion.model_validate_json(body)
    except ValidationError:
        said = complaint_in(body, scrub)[:200] or "it is empty"
        raise JudgeError(f"the judge's reply is not a chat completion ({said}); check judge.url") from None
    message, ending = completion.choices[0].message, completion.choices[0].finish_reason
    if ending in ("length", "max_tokens", "model_length"):
        raise JudgeError("the judge's answer was cut off; raise judge.reply-tokens, or lower judge.context-chars")
    if message.refusal or ending not in (None, "", "stop", "eos", "end_turn"):
        raise JudgeError(f"the judge declined to answer ({scrub(message.refusal or str(ending))[:200]})")
    text = message.content or ""
    if isinstance(text, list):
        text = "".join(str(part.get("text", "")) for part in text if part.get("type") == "text")
    text = _THOUGHTS.sub("", text).strip()
    # JSON in the middle of prose is not accepted: the model may have copied it from the data.
    text = block[1] if (block := _CODE_BLOCK.fullmatch(text)) else text
    try:
        document = json.dumps(with_texts(json.loads(text, object_pairs_hook=_unrepeated), scrub))
    except (ValueError, RecursionError):
        raise JudgeError(f"the judge's answer is not one JSON object ({scrub(text)[:80]!r})") from None
    try:
        return shape.model_validate_json(document, strict=True), scrub(completion.model or "")[:200]
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc']))[:80]}: {first['msg'].removeprefix('Value error, ')}"
        raise JudgeError(f"the judge's answer has the wrong shape ({problem.removeprefix(': ')})") from None


def _unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("two answers in one")
    return members
