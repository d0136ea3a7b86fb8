"""`claims from`: each commit's message held against its own diff, and against that of a random other commit."""

import argparse
import random
import sys
from collections import Counter
from pathlib import Path

from watchline.features.claims.folder import EvidenceFolder
from watchline.features.claims.message import description_of
from watchline.features.claims.message_rows import Diff

FINDINGS = ("contradicts", "unchecked", "supports", "noted")
"""In the order in which they decide a verdict, before risk is considered."""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repos", nargs="+", metavar="PATH[@COMMIT]", help="a full clone, and where its history ends")
    parser.add_argument("--explain", action="store_true", help="list the doubts about true messages too")
    options, wrong = parser.parse_args(), 0
    for given in options.repos:
        path, _, revision = given.partition("@")
        git, chance = EvidenceFolder(Path(path)).git, random.Random(0)
        commits = [one for one in git.history(revision or "HEAD", 100_000) if len(one.parents) < 2]
        own, other = Counter[str](), Counter[str]()
        for commit in commits:
            said, stranger = description_of(commit.message), chance.choice([one for one in commits if one != commit])
            for counts, held in ((own, commit), (other, stranger)):
                rows = list(Diff(git, held).rows(said))
                first = min(rows, key=lambda one: FINDINGS.index(one.finding))
                counts[first.finding] += 1
                if counts is own and first.finding in FINDINGS[: 1 + options.explain]:
                    print(f"  {first.finding} {commit.id[:8]} {said.splitlines()[0]}: {first.reference} {first.notes}")
                if first.finding == "noted":
                    break
        print(f"{given}: {len(commits)} commits, without merges")
        for name, counts in (("own diff", own), ("another diff, if the own one could be checked", other)):
            print(f"  {name}: " + ", ".join(f"{counts[one]} {one}" for one in FINDINGS), flush=True)
        wrong += own["contradicts"]
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
