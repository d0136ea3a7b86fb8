"""A real git repository for claims to be about."""

import os
import subprocess
from hashlib import sha256


class Repository:
    def __init__(self, path, *, new=True):
        self.path = path
        if new:
            path.mkdir(parents=True, exist_ok=True)
            self.git("init", "-q", "-b", "main")

    def git(self, *arguments, text=None):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        for role in ("AUTHOR", "COMMITTER"):
            environment |= {f"GIT_{role}_NAME": "A", f"GIT_{role}_EMAIL": "a@example.org"}
            environment[f"GIT_{role}_DATE"] = "2020-01-01T00:00:00Z"
        environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_LITERAL_PATHSPECS": "1"}
        command = ["git", *map(str, arguments)]
        return subprocess.check_output(command, cwd=self.path, env=environment, input=text, encoding="utf-8").strip()

    def write(self, name, content):
        """Gives its hash, as a claim would."""
        data = content if isinstance(content, bytes) else content.encode()
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(data)
        return f"sha256:{sha256(data).hexdigest()}"

    def commit(self, files, message="Change"):
        """None deletes a file."""
        for name, content in files.items():
            (self.path / name).unlink() if content is None else self.write(name, content)
        if files:
            self.git("add", "-A", "--", *files)
        self.git("commit", "-q", "--allow-empty", "--allow-empty-message", "-m", message)
        return self.git("rev-parse", "HEAD")

    def clone(self, path, *options):
        self.git("clone", "-q", *options, self.path.as_uri(), path)
        return Repository(path, new=False)


def junit(*cases, attributes=""):
    """Each case is what is inside it, so "" passes."""
    inside = "".join(f'<testcase name="t{number}">{case}</testcase>' for number, case in enumerate(cases))
    return (
        f'<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite {attributes}>{inside}</testsuite></testsuites>'
    )


def claim(kind, description="Did it", risk="LOW", **evidence):
    return {"claim_type": kind, "description": description, "risk_level": risk, "evidence_refs": evidence}
