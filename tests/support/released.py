"""The workspace that the released build left. The log, snapshot and reports are on top, and the rest in `inputs`."""

import gzip
import shutil

from support.paths import TESTS

SAMPLE = TESTS / "formats/1-whole-workspace"


def restore_released(project):
    files = project.files
    shutil.copytree(SAMPLE, files.output, ignore=shutil.ignore_patterns("inputs", "events.jsonl"))
    shutil.copytree(SAMPLE / "inputs", project.root, dirs_exist_ok=True)
    files.log.parent.mkdir()
    shutil.copy(SAMPLE / "events.jsonl", files.log)
    files.index.write_bytes(gzip.decompress((files.output / "index.sqlite3.gz").read_bytes()))
    return project
