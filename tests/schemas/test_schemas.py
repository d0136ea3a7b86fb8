import json
import shutil

import pytest
from jsonschema import Draft202012Validator

from support.dashboard import Dashboard, texts
from support.history import write_history
from support.paths import TESTS
from watchline import schemas
from watchline.events.payloads import FORMAT
from watchline.events.registry import payloads
from write_schemas import generated

SAMPLES = TESTS / "formats"


def assert_valid(log):
    for event in map(json.loads, log.read_bytes().splitlines()):
        assert schemas.first_problem("envelope", event) is None
        assert schemas.first_problem(event["type"], event["payload"]) is None


def test_the_published_schemas_match_the_models():
    for name, schema in generated().items():
        assert schemas.load(name) == schema, "run `make schemas`"
    for path in schemas.FOLDER.glob("*.json"):
        Draft202012Validator.check_schema(json.loads(path.read_bytes()))


def test_what_a_run_writes_is_valid(project, site):
    write_history(project, site)
    assert_valid(project.files.log)
    assert schemas.first_problem("authority-snapshot", project.snapshot) is None
    for line in (project.files.output / "intel/insights.jsonl").read_bytes().splitlines():
        assert schemas.first_problem("insight-line", json.loads(line)) is None


@pytest.mark.parametrize("wrong", [{"event_type": "x"}, {"timestamp": "today"}, {"sessionId": ""}, {"stage": "x"}])
def test_the_envelope_refuses_what_it_should(wrong):
    event = {"type": "x", "timestamp": "2020-01-01T00:00:00Z", "sessionId": "s", "payload": {}}
    assert schemas.first_problem("envelope", event) is None
    assert schemas.first_problem("envelope", event | wrong)


def test_the_samples_hold_every_format_and_every_event():
    events = [json.loads(line) for log in SAMPLES.glob("*/events.jsonl") for line in log.read_bytes().splitlines()]
    assert {event["type"] for event in events} == set(payloads())
    assert {event["payload"]["format"] for event in events if event["type"] == "log-opened"} == set(
        range(1, FORMAT + 1)
    )


@pytest.mark.parametrize("sample", sorted(SAMPLES.iterdir()), ids=lambda sample: sample.name)
def test_each_sample_log_replays_to_its_stored_files(inline, sample):
    assert_valid(sample / "events.jsonl")
    inline.files.log.parent.mkdir(parents=True)
    shutil.copy(sample / "events.jsonl", inline.files.log)
    assert inline.call("replay").err == ""
    stored = [path for path in sample.rglob("*.*") if path.suffix != ".jsonl" and "inputs" not in path.parts]
    assert inline.projections() == {f".design/{path.relative_to(sample)}": path.read_bytes() for path in stored}


@pytest.mark.slow
def test_the_sample_workspace_opens_in_every_reader(inline):
    sample = SAMPLES / "1-every-event"
    shutil.copytree(sample / "inputs", inline.root, dirs_exist_ok=True)
    inline.files.log.parent.mkdir(parents=True)
    shutil.copy(sample / "events.jsonl", inline.files.log)
    inline.call("replay")
    inline.call("replay", "--check")
    inline.call("log", "verify")
    [edition] = inline.call("edition", "status", "--json").json
    assert (edition["state"], edition["items"], edition["verdicts"]["critic"]["verdict"]) == ("published", 3, "PASS")
    assert [claim["final_status"] for claim in inline.call("claims", "list", "--json").json] == ["PASS"]
    [item] = inline.call("explain", "https://blog.example/b", "--json").json["items"]
    dashboard = Dashboard(inline)
    assert "Damped" in dashboard.text(f"/items/{item['versions'][0]['position']}")
    assert "Pitfalls of [links]" in dashboard.text("/")
    assert "parked" in texts(dashboard.text("/streams"), "[aria-label=Attempts] .tag")
    assert inline.files.log.read_bytes() == (sample / "events.jsonl").read_bytes()
