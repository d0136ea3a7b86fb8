"""A cold and a warm run over 1,000 feeds, with each runner. Fails if an item is missing or memory passes 150 MB."""

import tempfile
from pathlib import Path

from workload import ENTRIES, WATCHLINE, count_events, measure, nginx, redis_server, workspace

FEEDS = 1000

with tempfile.TemporaryDirectory() as scratch, nginx(Path(scratch), FEEDS) as site, redis_server(Path(scratch)) as url:
    for runner, options in (("inline", []), ("redis", ["--redis", url])):
        folder = workspace(Path(scratch, runner), site.urls)
        cold, warm = (measure([WATCHLINE, "-C", str(folder), *options, "run", "--strict"]) for _ in range(2))
        items = count_events(folder, "item-seen")
        print(f"{runner}: {items} items; cold {cold.seconds:.1f} s, {cold.megabytes:.0f} MB; warm {warm.seconds:.1f} s")
        if items != FEEDS * ENTRIES or cold.megabytes > 150:
            raise SystemExit("missed the target")
