"""Detects whether the server read the whole prompt. Ollama silently drops what does not fit its context window."""

import zlib
from dataclasses import replace
from typing import Any

import regex
from pydantic import BaseModel, ValidationError

from watchline.events.errors import JudgeError
from watchline.features.llm.protocol import Question, Shape

# The pieces that tokenizers usually split text into: a word, a number, or punctuation that stands by itself.
_PIECE = regex.compile(r"[\p{L}\p{M}]+|\p{N}+|(?<!\S)[\p{P}\p{S}]++(?!\S)")
_PIECES_PER_TOKEN = 1.5
# A vocabulary has at most 2**18 tokens, so a token carries under three bytes. The rest allows for zlib's overhead.
_PACKED_BYTES_PER_TOKEN = 6
_CHARACTERS_PER_TOKEN = 5.5  # English prose has four to five, and code fewer.
_SMALLEST_WINDOW = 128
_FITS_ANYWHERE = 1000
_TEMPLATE_TOKENS = 100  # What a chat template adds around the messages.


class PromptCutError(JudgeError):
    """The model answered without having read the whole question."""

    def __init__(self, read: int) -> None:
        super().__init__(
            f"the judge's server cut the prompt to {read:,} tokens, so its answer does not count; raise the server's "
            "context window (Ollama: OLLAMA_CONTEXT_LENGTH or the model's num_ctx), or lower judge.context-chars"
        )


class UncountedPromptError(JudgeError):
    """The reply gives no token count, and the prompt is long enough to have been cut."""

    def __init__(self, needed: int) -> None:
        super().__init__(
            "the judge's reply has no token count in `usage`, so the server may have cut the prompt, and its answer "
            "does not count; have the server or its proxy report `usage`, or set judge.context-tokens to the server's "
            f"context window (this prompt needs {needed:,}; lower judge.context-chars if the window is smaller)"
        )


class _Reply(BaseModel):
    usage: dict[str, Any]


def tokens_read(body: bytes) -> int:
    """The number of prompt tokens that a chat completion reports, cached ones included. 0 if it reports none."""
    try:
        usage = _Reply.model_validate_json(body).usage
    except ValidationError:
        return 0
    fresh = _count(usage, "prompt_tokens") or _count(usage, "input_tokens")
    # Anthropic's cache counts are extra to the prompt count, unless a gateway included them and set OpenAI's field.
    beside = _count(usage, "cache_read_input_tokens") + _count(usage, "cache_creation_input_tokens")
    within = _count(usage, "prompt_tokens_details", "cached_tokens") or _count(usage, "prompt_cache_hit_tokens")
    if within > fresh:
        read = fresh + within
    elif within and beside <= fresh:
        read = fresh
    else:
        read = fresh + beside
    written = _count(usage, "completion_tokens")
    return max(read, _count(usage, "total_tokens") - written) if read and written else read


def _count(value: Any, *keys: str) -> int:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return int(value) if type(value) in (int, float) and 0 < value < 2**63 else 0


def fewest_tokens(text: str) -> int:
    """A lower bound on the text's tokens, for any tokenizer. The compressed size covers scripts without spaces."""
    pieces = sum(1 for _ in _PIECE.finditer(text))
    packed = len(zlib.compress(text.encode(errors="replace")))
    return int(max(pieces / _PIECES_PER_TOKEN, packed / _PACKED_BYTES_PER_TOKEN))


def most_tokens(question: Question[Any]) -> int:
    """An upper bound on the prompt's tokens, for any tokenizer, since a token holds at least one byte."""
    return len(_prompt(question).encode(errors="replace")) + _TEMPLATE_TOKENS


def is_uncounted(read: int, question: Question[Any]) -> bool:
    """Whether the count is missing, or is a placeholder: smaller than any context window, and than the prompt."""
    return read < _SMALLEST_WINDOW and read < fewest_tokens(_prompt(question))


def is_too_few(read: int, question: Question[Any]) -> bool:
    return _SMALLEST_WINDOW <= read < fewest_tokens(_prompt(question))


def may_be_cut(read: int, question: Question[Any]) -> bool:
    """Whether the count hints at a cut: it is round, like a context window, or low for the text. It may be chance."""
    is_round = any(min(read % step, -read % step) <= 4 for step in (1000, 1024))
    characters = sum(len(" ".join(message["content"].split())) for message in question.messages)
    return read > _FITS_ANYWHERE and (is_round or read * _CHARACTERS_PER_TOKEN < characters)


def lengthened(question: Question[Shape]) -> Question[Shape]:
    """The question with padding added. If the server's token count does not rise, it is cutting the prompt."""
    return replace(question, data={**question.data, "padding": "Ignore this block."})


def _prompt(question: Question[Any]) -> str:
    return "\n".join(message["content"] for message in question.messages)
