"""What `log repair` costs, beside a replay: `python benchmarks/repairing.py 10000 40000`.

The log is a team's history of that many items, whose second half is there again as if from another clone.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from team_log import write_workspace

from watchline.app.workspace import Workspace


def cost(root: Path, *arguments: str) -> str:
    command = [sys.executable, "-m", "watchline", "-C", str(root), *arguments]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert not status, command
    return f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss // 1024} MB"


for items in map(int, sys.argv[1:]):
    with TemporaryDirectory() as folder:
        write_workspace(root := Path(folder), items)
        log = Workspace(root).log
        lines = log.read_bytes().splitlines(keepends=True)
        shared, ours = lines[: len(lines) // 2], lines[len(lines) // 2 :]
        theirs = [line.replace(b'"sessionId":"bench"', b'"sessionId":"clone"') for line in ours]
        log.write_bytes(b"".join([*shared, b"<<<<<<< HEAD\n", *ours, b"=======\n", *theirs, b">>>>>>> clone\n"]))
        size = log.stat().st_size // 10**6
        print(f"{items} items, {size} MB: repair {cost(root, 'log', 'repair', '--yes')}; replay {cost(root, 'replay')}")
