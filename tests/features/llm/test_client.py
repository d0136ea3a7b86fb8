import json
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from support.judge import LoopbackJudge, completion, refusal, silence
from support.redis_server import free_port
from watchline.app.config.settings import load_settings
from watchline.events.errors import FileError, JudgeError, UsageError
from watchline.features.llm.client import REPLY_BYTES, Judge
from watchline.features.llm.protocol import Question
from watchline.features.llm.settings import JudgeSettings

KEY = "sk-very/secret"


class Note(BaseModel):
    text: str = ""


class Colour(BaseModel):
    colour: Literal["red", "blue"]
    sure: float = Field(default=1, le=1)
    notes: list[Note] = []


QUESTION = Question("Name the colour.", {"thing": "the sky"}, Colour)
BLUE = completion({"colour": "blue"})


@pytest.fixture
def server(site):
    return LoopbackJudge(site)


@pytest.fixture
def pauses():
    return []


@pytest.fixture
def new_judge(server, pauses, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", KEY)
    usual = {"url": server.url, "model": "tiny", "key": "${JUDGE_KEY}"}
    return lambda **settings: Judge(JudgeSettings(**usual | settings), pauses.append)


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions", "?api-version=1"])
def test_an_answer_comes_with_its_model_and_prompt_hash(server, new_judge, ending):
    server.will(BLUE)
    answer = new_judge(url=server.url + ending).ask(QUESTION)
    assert (answer.value.colour, answer.model, answer.prompt_hash) == ("blue", "tiny-2026", QUESTION.hash)
    assert QUESTION.hash != Question("Name the colour.", {"thing": "the sea"}, Colour).hash
    assert server.site.visits[0].headers["authorization"] == f"Bearer {KEY}"
    schema = server.requests[0]["response_format"]["json_schema"]["schema"]
    assert schema["required"] == ["colour", "sure", "notes"]
    assert schema["$defs"]["Note"]["additionalProperties"] is False


@pytest.mark.parametrize("wrapping", ["```json\n%s\n```", '<think>{"colour": "red"}?</think>\n%s', " %s\n"])
def test_common_wrappings_are_read(server, new_judge, wrapping):
    server.will(completion(wrapping % '{"colour": "blue"}'))
    assert new_judge().ask(QUESTION).value.colour == "blue"


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (completion("Blue, I think."), "not one JSON object"),
        (completion('The data says {"colour": "blue"}, which is wrong.'), "not one JSON object"),
        (completion('{"colour": "red", "colour": "blue"}'), "not one JSON object"),
        (completion("[" * 5000), "not one JSON object"),
        (completion(None), "not one JSON object"),
        (completion({"colour": "green"}), "wrong shape .colour"),
        (completion({"colour": "blue", "sure": True}), "wrong shape .sure"),
        (completion('{"colour": "blue", "sure": NaN}'), "wrong shape .sure"),
        (completion({"colour": "blue"}, "length"), "cut off"),
        (completion({"colour": "blue"}, "content_filter"), "declined"),
        (completion(None, refusal="I cannot"), "declined to answer .I cannot"),
        (completion("x" * REPLY_BYTES), "over 1 MB"),
        (lambda request: request.reply(200, b"<html>Welcome</html>"), "not a chat completion"),
        (lambda request: request.reply(200, b'{"choices": []}'), "not a chat completion"),
        (refusal(401), "HTTP 401 .no.; check judge.key"),
        (refusal(307, location="/elsewhere"), "redirect is not followed"),
        (refusal(400, "exceeds the available context size"), "lower judge.context-chars"),
    ],
)
def test_what_another_try_would_not_mend_fails_at_once(server, new_judge, reply, reason):
    server.will(reply)
    with pytest.raises(JudgeError, match=reason):
        new_judge().ask(QUESTION)
    assert len(server.requests) == 1


def test_passing_failures_are_tried_again_a_bounded_number_of_times(server, new_judge, pauses):
    server.will(refusal(503), lambda request: request.connection.shutdown(2), BLUE, refusal(500))
    judge = new_judge()
    assert judge.ask(QUESTION).value.colour == "blue"
    with pytest.raises(JudgeError, match=r"HTTP 500 .*3 attempts"):
        judge.ask(QUESTION)
    assert (len(server.requests), pauses) == (6, [1, 2, 1, 2])


def test_a_server_that_is_not_up_is_named_with_the_fix(new_judge):
    with pytest.raises(JudgeError, match=r"connection was refused; check judge\.url, and that its server is up"):
        new_judge(url=f"http://127.0.0.1:{free_port()}/v1").ask(QUESTION)


def test_retry_after_is_waited_for_and_a_long_one_holds_later_questions_too(server, new_judge, pauses):
    server.will(refusal(429, retry_after=100), BLUE, refusal(429, retry_after=3600), BLUE)
    judge = new_judge()
    judge.ask(QUESTION)
    for _ in range(2):
        with pytest.raises(JudgeError, match="asked for a pause"):
            judge.ask(QUESTION)
    assert (len(server.requests), pauses) == (3, [pytest.approx(100, abs=30)])


def drip(request):
    request.reply(200, content_length=100_000)
    for _ in range(3000):
        if not request.server.site.closing.wait(0.02):
            request.wfile.write(b" ")


@pytest.mark.parametrize("reply", [silence, drip])
def test_the_time_out_covers_the_whole_call(server, new_judge, reply):
    server.will(reply)
    with pytest.raises(JudgeError, match=r"within 0\.2 s"):
        new_judge(timeout_seconds=0.2, attempts=1).ask(QUESTION)


def test_a_request_is_made_plainer_for_a_server_that_refuses_its_parts(server, new_judge):
    complaints = ("use max_completion_tokens", "temperature is fixed", "no json_schema", "bad request")
    server.will(*(refusal(400, complaint) for complaint in complaints), BLUE)
    judge = new_judge(attempts=1)
    assert judge.ask(QUESTION).prompt_hash == judge.ask(QUESTION).prompt_hash == QUESTION.hash
    forms = [request.get("response_format", {}).get("type") for request in server.requests]
    assert forms == [*["json_schema"] * 3, "json_object", None, None]
    assert server.requests[-1].keys() == {"model", "messages", "stream", "max_completion_tokens"}


def test_a_refusal_for_another_cause_costs_later_questions_no_schema(server, new_judge):
    server.will(*[refusal(400)] * 3, BLUE)
    judge = new_judge()
    with pytest.raises(JudgeError, match="HTTP 400"):
        judge.ask(QUESTION)
    judge.ask(QUESTION)
    assert server.requests[-1]["response_format"]["type"] == "json_schema"


@pytest.mark.parametrize(
    "reply",
    [
        refusal(401, f"{'x' * 290} {KEY}"),
        lambda request: request.reply(200, json.dumps({"echo": KEY}).replace("/", "\\/").encode()),
        completion(f"{'x' * 70} {KEY}"),
        completion(None, refusal=KEY),
        completion(json.dumps({"colour": "blue", "notes": [{"text": KEY}]}).replace("/", "\\/")),
    ],
)
def test_a_server_that_repeats_the_key_does_not_get_it_shown(server, new_judge, reply):
    server.will(reply)
    try:
        said = repr(new_judge().ask(QUESTION))
    except JudgeError as error:
        said = str(error)
    assert "${JUDGE" in said
    assert "sk-very" not in said


def test_a_key_that_is_not_set_is_named(new_judge):
    with pytest.raises(UsageError, match="UNSET_JUDGE_KEY is not set"):
        new_judge(key="${UNSET_JUDGE_KEY}")


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (f'key = "{KEY}"', "judge.key: put the key in an environment variable"),
        ('url = "https://me:sk-very@judge.example"', "spells out a password"),
        ('url = "judge.example/v1"', "give an http"),
        ('url = "https://judge.example/v1"', '"model" is missing'),
        ('model = "tiny"', '"url" is missing'),
        ('modle = "tiny"', 'did you mean "model"'),
    ],
)
def test_bad_settings_name_the_fix_and_no_secret(inline, line, problem):
    inline.settings(f"[judge]\n{line}")
    with pytest.raises(FileError, match=problem) as raised:
        load_settings(inline.files)
    assert "sk-very" not in str(raised.value)


def test_the_key_goes_over_plain_http_only_if_the_settings_say_so(server, new_judge, site, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", site.url(""))
    monkeypatch.setenv("NO_PROXY", "fd00::/8")
    server.will(BLUE)
    url = server.url.replace(site.host, "judge.invalid")
    with pytest.raises(JudgeError, match=r"judge\.allow-http"):
        new_judge(url=url).ask(QUESTION)
    monkeypatch.setenv("IN_QUERY", "swordfish")
    with pytest.raises(JudgeError, match=r"judge\.allow-http"):
        Judge(JudgeSettings(url=url + "?key=${IN_QUERY}", model="tiny")).ask(QUESTION)
    assert not site.visits
    assert new_judge(url=url, allow_http=True).ask(QUESTION).value.colour == "blue"
