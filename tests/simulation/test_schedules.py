import os
import subprocess
import sys
from collections import Counter

import pytest

from simulation.mutants import MUTANTS, mutated
from simulation.world import World, failure
from support.paths import TESTS

EVERY_FAULT = {
    *("power loss", "disk full", "short write", "index deleted", "index damaged", "other tool"),
    *("wipe", "trim", "broken connection", "pause", "refused delivery", "lost answer"),
    *(f"{machine} clock {way}" for machine in ("host", "fleet", "redis") for way in ("forward", "back")),
    *(f"kill {role}" for role in ("serve", "run", "worker", "classifier", "kfm", "subscriber", "deliverer")),
    *(f"{mishap} {letter}" for mishap in ("drop", "repeat", "delay") for letter in ("check", "results")),
}
FIRST_SEEDS = {"no-clock-correction": 265, "no-fsync-by-writer": 40, "no-takeover": 362}
"""Where the search starts, for the mutants that few schedules catch. A stale number only makes it longer."""
RACES = {"router-trusts-its-snapshot"}
"""These show only if another process comes between a read and the lock, which hundreds of schedules may never try."""


def verdict(seed, name):
    world = World(seed)
    if name in RACES:
        world.scheduler.switches["lock"] = 100
    return world.run()


def test_the_promises_hold_in_a_few_schedules():
    for seed in range(2000, 2012):
        if problem := World(seed).run():
            pytest.fail(failure(seed, problem), pytrace=False)


@pytest.mark.slow
@pytest.mark.parametrize("first", [0, 1000])
def test_the_promises_hold_through_every_kind_of_fault(first):
    struck, recorded = Counter(), Counter()
    for seed in range(first, first + 300):
        world = World(seed)
        if problem := world.run():
            pytest.fail(failure(seed, problem), pytrace=False)
        struck += world.scheduler.struck
        recorded.update(payload.get("change", kind) for _, kind, payload in world.promises.durable.events)
        # Any change to the code moves the faults about, so a rare one may need more than the usual seeds.
        if seed >= first + 64 and struck.keys() >= EVERY_FAULT:
            break
    assert struck.keys() >= EVERY_FAULT
    assert min(recorded[kind] for kind in ("new", "edited", "kfm-candidate", "delivery-made", "report-published")) > 100
    assert min(recorded[kind] for kind in ("delivery-failed", "items-routed", "digest-made")) > 20


@pytest.mark.parametrize("name", MUTANTS)
@pytest.mark.slow
def test_a_mutant_turns_it_red(name):
    with mutated(name):
        seeds = range(first := FIRST_SEEDS.get(name, 0), first + 1000)
        found = (seed for seed in seeds if (verdict(seed, name) or "").startswith(MUTANTS[name].breaks))
        seed = next(found, None)
    assert seed is not None, f"no schedule noticed {name}"
    assert verdict(seed, name) is None


def simulate(*arguments, hash_seed):
    return subprocess.run(
        [sys.executable, "-m", "simulation", *arguments],
        env={**os.environ, "PYTHONPATH": str(TESTS), "PYTHONHASHSEED": hash_seed},
        capture_output=True,
        text=True,
    )


@pytest.mark.slow
def test_a_failure_names_its_seed_which_gives_the_same_steps_in_another_process():
    many = simulate("--schedules", "1", "--mutant", "cursor-before-items", hash_seed="1")
    assert many.returncode == 1
    assert "rerun: make simulate SEED=0 MUTANT=cursor-before-items\n" in many.stdout
    world = World(7)
    world.run()
    one = simulate("--seed", "7", hash_seed="2")
    assert (one.returncode, one.stdout) == (0, "\n".join([*world.scheduler.story(), "seed 7 passed\n"]))
