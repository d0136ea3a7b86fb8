"""A workspace, and the command run in it."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from watchline import cli
from watchline.app.workspace import Workspace
from watchline.store import checksums

WATCHLINE = Path(sys.executable).with_name("watchline")


def source(title, url, kind="research", *options):
    fields = " · ".join(f"`{field}`" for field in (f"kind: {kind}", f"url: {url}", "cadence-hint: weekly", *options))
    return f"- **[{title}](https://home.example/)** — {fields} · *Trusted.*"


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Project:
    def __init__(self, root, redis=None):
        self.root = root
        self.redis = redis
        self.files = Workspace(root)
        self.processes = []
        self.files.whitelist.parent.mkdir(parents=True)
        self.settings("")

    def settings(self, text):
        self.files.settings.write_text(text if "[fetch]" in text else f"{text}\n[fetch]\nmin-delay-ms = 0\n")

    def watch(self, *lines):
        self.files.whitelist.write_text("# Sources\n\n" + "\n".join(lines) + "\n", encoding="utf-8")

    def write(self, path, content):
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        return target

    def _arguments(self, arguments):
        return ["-C", str(self.root), *(["--redis", self.redis.url] if self.redis else []), *map(str, arguments)]

    def call(self, *arguments, expect=0):
        """In this process, which is quick."""
        out, err = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err):
            finished = Finished(cli.invoke(self._arguments(arguments)), out.getvalue(), err.getvalue())
        assert expect is None or finished.code == expect, finished
        return finished

    def run(self, *arguments, expect=0):
        return self.call("run", *arguments, expect=expect)

    def surfaced(self, *arguments):
        """Run, and give the ids that the report lists."""
        return [item["item_id"] for item in self.run("--json", *arguments).json["items"]]

    def start(self, *arguments, **options):
        """The installed command, as a process."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        self.processes.append(subprocess.Popen([WATCHLINE, *self._arguments(arguments)], **options))
        return self.processes[-1]

    def launch(self, *arguments, folder=None, **options):
        """A process that keeps running, with its output in files. In another folder it cannot see the workspace."""
        out, err = (self.root.parent / f"{self.root.name}-{len(self.processes)}.{name}" for name in ("out", "err"))
        with out.open("w") as stdout, err.open("w") as stderr:
            command = [WATCHLINE, *self._arguments(arguments)[2 if folder else 0 :]]
            process = subprocess.Popen(command, stdout=stdout, stderr=stderr, cwd=folder, **options)
        process.out, process.err = out.read_text, err.read_text
        self.processes.append(process)
        return process

    def elsewhere(self, *arguments, **options):
        (empty := self.root.parent / "another-host").mkdir(exist_ok=True)
        return self.launch(*arguments, folder=empty, **options)

    def serve(self, *arguments, roles=("worker", "consume classifier", "consume kfm")):
        """`serve`, and on Redis the rest of a fleet. By role."""
        granted = {"WATCHLINE_SECRET_HOSTS": self.call("secrets", expect=None).out} if self.redis else {}
        fleet = {
            role: self.elsewhere(*role.split(), env=os.environ | granted) for role in (roles if self.redis else ())
        }
        return fleet | {"serve": self.launch("serve", *(arguments or ("--interval", "200ms")))}

    def stop(self, *processes):
        for process in processes:
            process.terminate()
        for process in processes:
            assert process.wait(60) == 0, process.err()
            assert "Traceback" not in process.err()

    def finish(self, process):
        out, err = process.communicate(timeout=120)
        return Finished(process.returncode, out, err)

    def close(self):
        for process in self.processes:
            with process:
                process.kill()

    def lines(self):
        return self.files.log.read_bytes().splitlines() if self.files.log.exists() else []

    def numbered(self):
        """Each line but the checksums, with its position."""
        return [(at, line) for at, line in enumerate(self.lines(), 1) if not checksums.id_of(line)]

    def event_lines(self):
        return [line for _, line in self.numbered()]

    def rewrite_log(self, change):
        """Change each event's line, and its checksum with it, as if it had been written so."""
        changed = {line: change(line) for line in self.event_lines()}
        lines = (changed.get(line) or checksums.reseal(line, changed) for line in self.lines())
        self.files.log.write_bytes(b"".join(line + b"\n" for line in lines))

    def events(self, kind, **wanted):
        """The payloads of one type, from every line that can be read."""
        found = []
        for line in self.lines():
            try:
                event = json.loads(line)
            except ValueError:
                continue
            if event["type"] == kind and all(event["payload"].get(key) == wanted[key] for key in wanted):
                found.append(event["payload"])
        return found

    def seen(self, **wanted):
        return [(item["item_id"], item["change"]) for item in self.events("item-seen", **wanted)]

    @property
    def report(self):
        return self.files.report.read_text(encoding="utf-8")

    @property
    def notes(self):
        return self.report.partition("Fetch notes:\n")[2].splitlines()

    @property
    def snapshot(self):
        return json.loads(self.files.snapshot.read_bytes())

    def projections(self):
        paths = [self.files.snapshot, self.files.report, *self.files.output.glob("reports/*")]
        return {self.files.relative(path): path.read_bytes() for path in paths}

    def everything_written(self):
        return b"".join(path.read_bytes() for path in self.files.output.rglob("*") if path.is_file())
