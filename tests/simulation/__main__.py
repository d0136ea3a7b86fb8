"""`make simulate`: many schedules over all cores, or one with its every step."""

import argparse
import gc
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from simulation.mutants import MUTANTS, mutated
from simulation.world import World, failure

_CHUNK = 100
_SHOWN = 10


def run_chunk(mutant, seeds):
    started, failures, struck = time.process_time(), [], Counter()
    gc.collect()
    gc.freeze()  # Collections need not walk the modules.
    gc.set_threshold(10_000)
    with mutated(mutant):
        for seed in seeds:
            world = World(seed)
            if problem := world.run():
                failures.append(failure(seed, problem, mutant))
            struck += world.scheduler.struck
    return len(seeds), failures, struck, time.process_time() - started


def run_many(seeds, mutant):
    done, failed, struck, seconds, started = 0, 0, Counter(), 0.0, time.monotonic()
    chunks = [seeds[first : first + _CHUNK] for first in range(0, len(seeds), _CHUNK)]
    with ProcessPoolExecutor() as pool:
        for count, failures, faults, spent in pool.map(partial(run_chunk, mutant), chunks):
            for one in failures[: max(0, _SHOWN - failed)]:
                print(one, flush=True)
            done, failed, struck, seconds = done + count, failed + len(failures), struck + faults, seconds + spent
            if done % 1000 == 0:
                print(f"{done:,} of {len(seeds):,}, {failed} failed, {time.monotonic() - started:.0f} s", flush=True)
    print("faults:", ", ".join(f"{name} {count:,}" for name, count in sorted(struck.items())))
    print(f"{done:,} schedules, {failed} failed, {1000 * seconds / done:.0f} ms of CPU each")
    return failed


def run_one(seed, mutant):
    with mutated(mutant):
        world = World(seed)
        problem = world.run()
    print(*world.scheduler.story(), failure(seed, problem, mutant) if problem else f"seed {seed} passed", sep="\n")
    return problem


def main():
    parser = argparse.ArgumentParser(prog="simulation", description=__doc__)
    parser.add_argument("--schedules", type=int, default=100_000, help="run the seeds up to this")
    parser.add_argument("--first", type=int, default=0, help="start at this seed, to carry on or to share out a run")
    parser.add_argument("--seed", type=int, help="run only this one, and print its steps")
    parser.add_argument("--mutant", choices=MUTANTS, help="break the real code in this way first")
    options = parser.parse_args()
    if options.schedules <= options.first:
        parser.error(f"--schedules must be over {options.first}, which is the first seed")
    if options.seed is not None:
        return run_one(options.seed, options.mutant)
    return run_many(range(options.first, options.schedules), options.mutant)


if __name__ == "__main__":
    sys.exit(bool(main()))
