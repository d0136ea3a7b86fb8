"""Users' checkers, written into a workspace."""

import json
import sys

_SCRIPTED = """
import json, os, pathlib, sys
with open("calls.jsonl", "a") as calls:
    calls.write(json.dumps({"entry": json.loads(sys.argv[1]), "environment": dict(os.environ)}) + "\\n")
print(pathlib.Path("answer").read_text())
"""


def install(root, name="mine", body=_SCRIPTED, lag=None, **manifest):
    """By default it notes each call, and prints what `say` last left for it."""
    (folder := root / "checkers").mkdir(exist_ok=True, parents=True)
    (program := folder / f"{name}.py").write_text(f"#!{sys.executable} -IS\n{body}")
    program.chmod(0o755)
    described = {"schema_version": 1, "required": [["queue"]], "identity": ["queue"], "checker_example": {"queue": "q"}}
    (folder / f"{name}.watch.json").write_text(json.dumps(described | manifest))
    if lag:
        (folder / f"{name}.lag").write_text(f"{lag}\r\n")
    return program


def say(root, line="", **result):
    (root / "answer").write_text(json.dumps(result) if result else line)


def calls(root):
    return [json.loads(line) for line in (root / "calls.jsonl").read_text().splitlines()]


def table(array="watch", **fields):
    return f"[[{array}]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in fields.items())


def watch(**fields):
    return table(**{"id": "w", "type": "mine", "queue": "q", "last_checked_ts": "1000.000001", **fields})
