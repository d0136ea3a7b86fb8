"""A set of IMAP UIDs, written as IMAP writes one: `3:5,9`. Pure."""

from collections.abc import Collection
from itertools import groupby


def read_uids(written: str) -> set[int]:
    ranges = (part.split(":") for part in written.split(",") if part)
    return {uid for ends in ranges for uid in range(int(ends[0]), int(ends[-1]) + 1)}


def write_uids(uids: Collection[int]) -> str:
    runs = ([uid for _, uid in run] for _, run in groupby(enumerate(sorted(uids)), lambda pair: pair[1] - pair[0]))
    return ",".join(f"{run[0]}:{run[-1]}" if run[1:] else str(run[0]) for run in runs)
