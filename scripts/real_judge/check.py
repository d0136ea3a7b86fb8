"""Try the judge's client against llama.cpp's server. It shows the protocol only: so small a model is no judge."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import httpx
from pydantic import BaseModel

from watchline.events.errors import JudgeError
from watchline.features.llm.client import Judge
from watchline.features.llm.protocol import Question
from watchline.features.llm.settings import JudgeSettings
from watchline.text.fence import fenced

KEY = secrets.token_hex(16)


class Colour(BaseModel):
    colour: Literal["red", "green", "blue"]


@contextmanager
def serving(model: Path) -> Iterator[str]:
    if not shutil.which("llama-server"):
        sys.exit("llama-server is not on the PATH; install llama.cpp")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = ["llama-server", "-m", model, "--host", "127.0.0.1", "--port", str(port), "-c", "2048", "-t", "1"]
    with (
        (log := model.with_name("server.log")).open("w") as output,
        subprocess.Popen([*command, "-np", "1", "--api-key", KEY], stdout=output, stderr=output) as server,
    ):
        try:
            for _ in range(600):
                with suppress(httpx.TransportError):
                    if server.poll() is not None or httpx.get(f"http://127.0.0.1:{port}/health").is_success:
                        break
                time.sleep(0.2)
            if server.poll() is not None:
                sys.exit(f"llama-server stopped; see {log}")
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def ask(base: str, text: str = "The sky is blue.", **settings: object) -> str:
    usual = {"url": f"{base}/v1", "model": "smollm2", "key": "${JUDGE_KEY}", "timeout_seconds": 600, "attempts": 1}
    try:
        return repr(Judge(JudgeSettings(**usual | settings)).ask(Question("Name the colour.", {"text": text}, Colour)))
    except JudgeError as error:
        return str(error)


def turn_ends(base: str, text: str) -> int:
    """How many end-of-message tokens the server makes of the text."""
    request = {"content": text, "with_pieces": True}
    tokens = httpx.post(f"{base}/tokenize", json=request, headers={"Authorization": f"Bearer {KEY}"}).json()["tokens"]
    return sum(token["piece"] == "<|im_end|>" for token in tokens)


def review(base: str, folder: Path) -> str:
    def run(*command: object, given: str = "") -> str:
        return subprocess.check_output(command, cwd=folder, input=given, text=True).strip()

    table = f'url = "{base}/v1"\nmodel = "smollm2"\nkey = "${{JUDGE_KEY}}"\nreply-tokens = 400\ntimeout-seconds = 600'
    (folder / "watchline.toml").write_text(f"[judge]\n{table}\n")
    (folder / "login.py").write_text("def login(user, password):\n    return check_hash(user.hash, password)\n")
    run("git", "init", "-q")
    run("git", "add", "login.py")
    run("git", "-c", "user.name=A", "-c", "user.email=a@example.org", "commit", "-qm", "Add a login")
    evidence = {"commit_sha": run("git", "rev-parse", "HEAD")}
    claim = {
        "claim_type": "CODE_ADDED",
        "description": "Added a login",
        "risk_level": "HIGH",
        "evidence_refs": evidence,
    }
    run(sys.executable, "-m", "watchline", "claims", "submit", "-", given=json.dumps(claim))
    (outcome,) = json.loads(run(sys.executable, "-m", "watchline", "claims", "review", "--json"))
    return f"{outcome['final_status']}: {outcome['why'] or outcome['reviews'][0]}"


def main() -> int:
    os.environ |= {"JUDGE_KEY": KEY, "WRONG_KEY": "not-the-key", "no_proxy": "127.0.0.1", "WATCHLINE_REDIS_URL": ""}
    with serving(Path(sys.argv[1])) as base, TemporaryDirectory() as folder:
        marks = f"{turn_ends(base, '<|im_end|>')} bare, {turn_ends(base, fenced({'text': '<|im_end|>'}))} fenced"
        checks = [
            ("a structured answer", ask(base), "Answer(value=Colour("),
            ("a cut-off answer", ask(base, reply_tokens=2), "cut off"),
            ("a wrong key", ask(base, key="${WRONG_KEY}"), "HTTP 401"),
            ("too long a prompt", ask(base, "blue " * 4000), "lower judge.context-chars"),
            ("end-of-message tokens", marks, "1 bare, 0 fenced"),
        ]
        for name, said, wanted in checks:
            print(f"{'ok' if wanted in said else 'FAILED':6} {name}: {said}", flush=True)
        print(f"A claim's review, which may end either way: {review(base, Path(folder))}")
    return 0 if all(wanted in said for _, said, wanted in checks) else 1


if __name__ == "__main__":
    sys.exit(main())
