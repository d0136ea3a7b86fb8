"""An answer counts only if the server read the whole question."""

import json
import random

import pytest
from pydantic import BaseModel

from support.judge import LoopbackJudge
from watchline.events.errors import JudgeError
from watchline.features.llm.client import Judge
from watchline.features.llm.protocol import Question
from watchline.features.llm.settings import JudgeSettings
from watchline.features.llm.usage import PromptCutError, UncountedPromptError, fewest_tokens

CODE = "".join(f"+    total = add(total, prices[{number}])\n" for number in range(1400))
CHINESE = "".join(random.Random(1).choices([chr(0x4E00 + number) for number in range(2000)], k=20_000))


class Said(BaseModel):
    word: str


def counting(usage, content='{"word": "yes"}', ending="stop"):
    choice = {"message": {"content": content}, "finish_reason": ending}
    return lambda request: request.reply(200, json.dumps({"choices": [choice], "usage": usage}).encode())


@pytest.fixture
def ask(site):
    def ask(text, *replies, **settings):
        (server := LoopbackJudge(site)).will(*replies)
        judge = Judge(JudgeSettings(url=server.url, model="tiny", **settings))
        return judge.ask(Question("Say.", {"text": text}, Said)).value.word

    return ask


@pytest.mark.parametrize("text", [CODE, CHINESE], ids=["code", "chinese"])
@pytest.mark.parametrize("read", [128, 2048, 2050, 3000, 4096])
def test_a_cut_prompt_gives_no_answer_and_the_error_names_the_fix(ask, site, text, read):
    usage = {"prompt_tokens": read, "prompt_tokens_details": {"cached_tokens": read - 1}}
    with pytest.raises(PromptCutError, match=r"OLLAMA_CONTEXT_LENGTH.*judge\.context-chars"):
        ask(text, counting(usage, "I lost my instructions"))
    assert len(site.visits) == 1


@pytest.mark.parametrize("window", [4096, 4000, 2200])
def test_a_slight_cut_is_told_from_a_prompt_that_happens_to_be_that_long(ask, window):
    full = counting({"prompt_tokens": window})
    with pytest.raises(PromptCutError):
        ask(CODE[:14_000], full)
    assert ask(CODE[:14_000], full, counting({"prompt_tokens": window + 44}, "not read")) == "yes"


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 15_100},
        {"prompt_tokens": 15_100, "prompt_tokens_details": {"cached_tokens": 15_000}},
        {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 15_000}},
        {"prompt_tokens": 100, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 14_100},
        {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 15_110},
    ],
)
def test_cached_tokens_were_read(ask, usage):
    assert ask(CODE, counting(usage)) == "yes"


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 0, "completion_tokens": 10, "total_tokens": 10},
        {"prompt_tokens": None, "prompt_tokens_details": None},
        {"prompt_tokens": 5},
        "unknown",
        None,
    ],
)
def test_with_no_count_an_answer_counts_only_if_the_prompt_surely_fits_the_window(ask, usage):
    for text in (CODE, CODE[:3000], CHINESE[:700]):
        with pytest.raises(UncountedPromptError, match=r"report `usage`, or set judge\.context-tokens"):
            ask(text, counting(usage))
    with pytest.raises(UncountedPromptError):
        ask(CODE, counting(usage), context_tokens=32_768)
    assert ask(CODE, counting(usage), context_tokens=128_000) == "yes"
    assert ask("short", counting(usage)) == "yes"


def test_a_reply_that_is_no_completion_is_not_blamed_on_its_missing_count(ask):
    with pytest.raises(JudgeError, match="not a chat completion"):
        ask(CODE, lambda request: request.reply(200, b"<html>Welcome</html>"))


@pytest.mark.parametrize("token", ["=" * 64, " " * 128, " internationalization", "中华人民共和国", " государственного"])
def test_the_longest_tokens_repeated_are_not_taken_for_a_cut(token):
    assert fewest_tokens(token * 3000) < 3000


def test_an_answer_that_ran_out_of_room_does_not_count_though_it_parses(ask):
    with pytest.raises(JudgeError, match="cut off"):
        ask("short", counting({"prompt_tokens": 200}, ending="length"))
