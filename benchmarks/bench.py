"""Measures Watchline against each speed and memory target. Exits 3 if one is missed, and 1 if a tool did wrong."""

import argparse
import compileall
import os
import platform
import sys
import tempfile
from pathlib import Path

import parts
from inbox import inbox
from measuring import ENVIRONMENT, Costs
from pages import dashboard
from quiet import quiet
from reading import reading
from routing import routes
from searching import search
from stories import headlines, stories

import watchline

ALL = (
    parts.peers,
    parts.feeds,
    parts.history,
    parts.delay,
    parts.redis,
    parts.imports,
    parts.review,
    parts.vectors,
    quiet,
    search,
    reading,
    dashboard,
    inbox,
    routes,
    stories,
    headlines,
)


def main() -> int:
    by_name = {part.__name__: part for part in (*ALL, parts.alone)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(by_name)} (default: all but the last)")
    parser.add_argument("--rounds", type=int, default=3, help="how many runs each median is of (default: 3)")
    parser.add_argument("--reader-python", type=Path, default=sys.executable, help="a Python that has peers.txt")
    given = parser.parse_args()
    if unknown := sorted(set(given.parts) - by_name.keys()):
        parser.error(f"there is no part {unknown[0]}; choose from {', '.join(by_name)}")
    if given.rounds < 1:
        parser.error("--rounds must be 1 or more")

    # As pip does for the peers, and for an installed Watchline. `compile_dir` would skip the linked folders.
    package = Path(watchline.__path__[0])
    for folder in (package, *package.glob("*/")):
        compileall.compile_dir(folder, quiet=1)
    print(f"{platform.platform()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, Python {sys.version[:7]}")
    targets = []
    for part in [by_name[name] for name in given.parts] or ALL:
        print(f"\n{part.__name__}", flush=True)
        # The other parts measure Watchline as it is installed by default, without the semantic extra.
        ENVIRONMENT["WATCHLINE_STORY_MODEL"] = "" if part in (stories, headlines) else "none"
        ENVIRONMENT["WATCHLINE_MODEL"] = "" if part is parts.vectors else os.devnull
        with tempfile.TemporaryDirectory(prefix="watchline-bench-") as scratch:
            bench = parts.Bench(Path(scratch), given.rounds, given.reader_python, Costs())
            found = list(part(bench))
        print(*bench.costs.lines(), sep="\n", flush=True)
        targets += found
    print("\ntargets", *targets, sep="\n")
    return 0 if all(target.is_met for target in targets) else 3


if __name__ == "__main__":
    sys.exit(main())
