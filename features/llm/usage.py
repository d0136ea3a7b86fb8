"""Whether a reply's `usage` shows that the server dropped part of the prompt, as Ollama does without a word."""

import zlib
from dataclasses import replace
from typing import Any

import regex
from pydantic import BaseModel, ValidationError

from watchline.events.errors import JudgeError
from watchline.features.llm.protocol import Question, Shape

# What tokenizers keep apart: a word, a number, and punctuation that stands by itself.
_PIECE = regex.compile(r"[\p{L}\p{M}]+|\p{N}+|(?<!\S)[\p{P}\p{S}]++(?!\S)")
_PIECES_PER_TOKEN = 1.5
# A token is a choice among at most 2**18, so under three bytes of information. The rest allows for zlib's waste.
_PACKED_BYTES_PER_TOKEN = 6
_CHARACTERS_PER_TOKEN = 5.5  # English prose has four to five, and code fewer.
_SMALLEST_WINDOW = 128
_FITS_ANYWHERE = 1000


class PromptCutError(JudgeError):
    """The model answered without having read the whole question."""

    def __init__(self, read: int) -> None:
        super().__init__(
            f"the judge's server cut the prompt to {read:,} tokens, so its answer does not count; raise the server's "
            "context window (Ollama: OLLAMA_CONTEXT_LENGTH or the model's num_ctx), or lower judge.context-chars"
        )


class _Reply(BaseModel):
    usage: dict[str, Any]


def tokens_read(body: bytes) -> int:
    """The prompt's length by a chat completion's own account, cached tokens included. 0 if it does not say."""
    try:
        usage = _Reply.model_validate_json(body).usage
    except ValidationError:
        return 0
    fresh = _count(usage, "prompt_tokens") or _count(usage, "input_tokens")
    # Anthropic's counts are beside the prompt's, unless a gateway has added them in and says so in OpenAI's form.
    beside = _count(usage, "cache_read_input_tokens") + _count(usage, "cache_creation_input_tokens")
    within = _count(usage, "prompt_tokens_details", "cached_tokens") or _count(usage, "prompt_cache_hit_tokens")
    read = fresh + (within if within > fresh else 0 if within and beside <= fresh else beside)
    written = _count(usage, "completion_tokens")
    return max(read, _count(usage, "total_tokens") - written) if read and written else read


def _count(value: Any, *keys: str) -> int:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return int(value) if type(value) in (int, float) and 0 < value < 2**63 else 0


def fewest_tokens(text: str) -> int:
    """Fewer than any tokenizer makes of it. Packing measures scripts without spaces, and discounts repetition."""
    pieces = sum(1 for _ in _PIECE.finditer(text))
    packed = len(zlib.compress(text.encode(errors="replace")))
    return int(max(pieces / _PIECES_PER_TOKEN, packed / _PACKED_BYTES_PER_TOKEN))


def is_too_few(read: int, question: Question[Any]) -> bool:
    fewest = fewest_tokens("\n".join(message["content"] for message in question.messages))
    # A count below any window is a placeholder, which matters only if the prompt is long enough to be cut.
    return 0 < read < fewest and (read >= _SMALLEST_WINDOW or fewest > _FITS_ANYWHERE)


def may_be_cut(read: int, question: Question[Any]) -> bool:
    """A count that is round, as windows are, or low for the text. A whole prompt may have either by chance."""
    is_round = any(min(read % step, -read % step) <= 4 for step in (1000, 1024))
    characters = sum(len(" ".join(message["content"].split())) for message in question.messages)
    return read > _FITS_ANYWHERE and (is_round or read * _CHARACTERS_PER_TOKEN < characters)


def lengthened(question: Question[Shape]) -> Question[Shape]:
    """A server that reads all it is sent counts more tokens for this one."""
    return replace(question, data={**question.data, "padding": "Ignore this block."})
