import pytest
from redis import ResponseError

from simulation.disk import Disk
from simulation.scheduler import Scheduler
from simulation.world import World
from watchline.broker.streams import Streams
from watchline.system import files


def test_a_power_loss_keeps_what_was_synced_and_any_part_of_the_rest(monkeypatch):
    outcomes = set()
    for seed in range(1000):
        monkeypatch.setattr(files, "os", disk := Disk(Scheduler(seed)))
        files.append_lines(disk.path(), [b"kept"])
        disk.write(disk.open(disk.path(), disk.O_APPEND), b"ab\n")
        assert disk.durable() == b"kept\n"
        disk.lose_power()
        outcomes.add(disk.content)
    assert outcomes == {b"kept\n" + b"ab\n"[:kept].ljust(size, b"\0") for kept in range(4) for size in (0, 3)}


def agrees(fake, real):
    """The fake leaves out the fields that Watchline does not read."""
    if isinstance(fake, ResponseError):
        return isinstance(real, ResponseError) and str(fake).split()[0] == str(real).split()[0]
    if isinstance(fake, dict) and isinstance(real, dict):
        return all(agrees(value, real[name]) for name, value in fake.items() if name != "time_since_delivered")
    if isinstance(fake, list | tuple) and isinstance(real, list | tuple):
        return len(fake) == len(real) and all(map(agrees, fake, real))
    return fake == real


@pytest.mark.slow
def test_the_fake_redis_answers_as_a_real_one_does(redis_server):
    client, compared = redis_server.client, set()
    script = Streams(client, "watchline")._publish
    for seed in range(12):
        world = World(seed)
        world.run()
        client.flushall()
        for command, arguments, options, fake in world.network.history:
            if command == "time":
                continue
            try:
                real = (script if command == "publish" else getattr(client, command))(*arguments, **options)
            except ResponseError as error:
                real = error
            assert agrees(fake, real), f"seed {seed}: {command} {arguments} {options}"
            compared.add(command)
    assert compared >= {"publish", "xreadgroup", "xclaim", "xack", "xdel", "xtrim", "xinfo_groups", "flushall"}
