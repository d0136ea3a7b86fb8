"""What stories add to a run, whether that grows with the log, and how well they group labelled headlines."""

import csv
import os
import random
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from email.utils import format_datetime
from importlib.util import find_spec
from itertools import accumulate, count, islice, product
from pathlib import Path

import orjson
from measuring import ENVIRONMENT, Target, measure
from parts import Bench
from workload import ENTRIES, WATCHLINE, Publisher, count_events, log_of, modified, nginx, workspace

from watchline.consumers.stories.vocabulary import GENERAL
from watchline.events import times

_FEEDS = 200
_SMALL_WORDS = ("the", "a", "of", "in", "for", "to", "and", "with", "on", "is")
_SOFTWARE = Path(__file__).with_name("story_titles.tsv")
"""Model-labelled, and written to mislead: half are unrelated titles that share a product or a form."""

Headline = dict[str, str]


class _Newsroom:
    """Words follow Zipf's law. A fifth of the items retell a recent one, by its words, its link or its CVE."""

    def __init__(self) -> None:
        self._chance = random.Random(0)
        syllables = ["".join(pair) for pair in product("bdfgklmnprstvz", "aeiou")]
        made_up = self._chance.sample(["".join(three) for three in product(syllables, repeat=3)], 30_000)
        self._words = [*sorted(GENERAL), *made_up]
        self._weights = list(accumulate(1 / (rank + 30) for rank in range(len(self._words))))
        self._numbers = count()
        self._recent: list[tuple[list[str], str]] = []

    def publish(self, site: Publisher, edition: int) -> None:
        """Each feed gains 50 entries, and still lists the last one of the edition before."""
        for feed in range(site.feeds):
            path = site.folder / "www" / f"{feed}.xml"
            earlier = path.read_text().partition("<item>")[2].partition("</item>")[0] if edition else ""
            items = "".join(f"<item>{item}</item>" for item in (*islice(self._items(feed), ENTRIES), earlier) if item)
            path.write_text(f'<rss version="2.0"><channel><title>F{feed}</title>{items}</channel></rss>')
            os.utime(path, (modified(ENTRIES + 1 + edition).timestamp(),) * 2)

    def _some(self, count: int) -> list[str]:
        return self._chance.choices(self._words, cum_weights=self._weights, k=count)

    def _items(self, feed: int) -> Iterator[str]:
        chance, date = self._chance, format_datetime(times.now())
        while True:
            number, kind, words = next(self._numbers), chance.random(), self._some(120)
            link = guid = f"https://site{feed}.example/posts/{number}"
            if kind < 0.2 and number > ENTRIES:
                told, told_at = chance.choice(self._recent[-1000:-ENTRIES])
                words[:30] = [word if chance.random() < 0.6 else self._some(1)[0] for word in told[:30]]
                link = told_at if kind < 0.05 else link
            elif kind > 0.97:
                words[0] = f"CVE-2031-{10_000 + number}"
            self._recent.append((words, link))
            title = [*words[:7], *chance.sample(_SMALL_WORDS, 3)]
            chance.shuffle(title)
            html = "".join(f"&lt;p&gt;{' '.join(words[at : at + 40])}&lt;/p&gt;" for at in (0, 40, 80))
            yield (
                f"<guid>{guid}</guid><title>{' '.join(title)}</title><link>{link}</link>"
                f"<pubDate>{date}</pubDate><description>{html}</description>"
            )


def _timed(bench: Bench, template: Path, name: str, evidence: str) -> None:
    with bench.fresh() as folder:
        shutil.copytree(template, folder)
        (folder / "watchline.toml").write_text(f'[fetch]\nmin-delay-ms = 0\n[stories]\nevidence = "{evidence}"\n')
        before, size = count_events(folder, "item-classified"), log_of(folder).stat().st_size
        os.sync()
        bench.costs.add(name, "new", measure([WATCHLINE, "-C", folder, "run"]))
        found = count_events(folder, "item-classified") - before
        with log_of(folder).open("rb") as log:
            log.seek(size)
            joins = sum(line.count(b'"evidence":') for line in log)
        if found != _FEEDS * ENTRIES or (joins > 1000) != (evidence != "off"):
            sys.exit(f"with {name}, {found} items were classified and {joins} joined")


def stories(bench: Bench) -> Iterator[Target]:
    """The whole run is timed, with the default settings: on a new workspace, after 10,000 items and after 100,000."""
    newsroom = _Newsroom()
    with nginx(bench.scratch / "site", _FEEDS) as site:
        template = workspace(bench.scratch / "template", site.urls)
        newsroom.publish(site, 0)
        for edition in range(1, 12):
            measure([WATCHLINE, "-C", template, "run"])
            newsroom.publish(site, edition)
            for _ in range(bench.rounds if edition in (1, 2, 11) else 0):
                for evidence in ("off", "auto"):
                    _timed(bench, template, f"{evidence}, after {(edition - 1) * _FEEDS * ENTRIES:,}", evidence)
    for history in ("0", "10,000", "100,000"):
        ratio = bench.ratio(f"auto, after {history}", f"off, after {history}", "new")
        yield Target(f"10,000 new items after {history}: with stories, times without", ratio, 1.3)


def b_cubed(truth: Sequence[object], found: Sequence[object]) -> tuple[float, float]:
    both, in_truth, in_found = Counter(zip(truth, found, strict=True)), Counter(truth), Counter(found)
    precision = sum(size * size / in_found[group] for (_, group), size in both.items())
    recall = sum(size * size / in_truth[story] for (story, _), size in both.items())
    return precision / len(truth), recall / len(truth)


def _scored(folder: Path, rows: Sequence[Headline], evidence: str, runs: int = 1) -> tuple[float, float]:
    """Through the command, with one source for each host."""
    hosts = list(dict.fromkeys(row["host"] for row in rows))
    workspace(folder, [f"./{host}.json" for host in hosts], f'[stories]\nevidence = "{evidence}"\n')
    for run in range(runs + 1):
        told = list(enumerate(rows[: len(rows) * run // runs]))
        for host in hosts:
            items = [
                {"id": str(n), "title": row["title"], "url": f"https://{host}/{n}"}
                for n, row in told
                if row["host"] == host
            ]
            feed = {
                "version": "https://jsonfeed.org/version/1.1",
                "items": [*items[::-1], {"id": "first", "title": "First"}],
            }
            (folder / f"{host}.json").write_bytes(orjson.dumps(feed))
        cost = measure([WATCHLINE, "-C", folder, "run"])
    print(f"{cost}, for the last run of:", end=" ")
    listed = subprocess.check_output(
        [WATCHLINE, "-C", folder, "inbox", "--all", "--json", "-n", "9999"], env=ENVIRONMENT
    )
    found = {item["link"].rpartition("/")[2]: item["story"] for item in orjson.loads(listed)["items"]}
    return b_cubed([row["story"] for row in rows], [found[str(number)] for number in range(len(rows))])


def _headlines(path: Path) -> list[Headline]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def headlines(bench: Bench) -> Iterator[Target]:
    """Only the first two cases have targets. The others show how much the figures depend on the sample."""
    cases = {"software titles": (_headlines(_SOFTWARE), 1)}
    if corpus := os.environ.get("WATCHLINE_STORY_CORPUS"):
        rows = _headlines(Path(corpus, "headlines.tsv"))
        cases |= {"news in one run": (rows, 1), "news in ten runs": (rows, 10)}
        cases |= {f"shuffled {seed}": (random.Random(seed).sample(rows, len(rows)), 1) for seed in range(3)}
        cases |= {
            f"{name} stories": ([row for row in rows if int(row["story"]) % 2 == rest], 1)
            for rest, name in enumerate(("even", "odd"))
        }
        cases["half of the rows"] = (rows[::2], 1)
    else:
        print("set WATCHLINE_STORY_CORPUS to a folder with headlines.tsv to score news too")
    for evidence, least in {"words": 0.55, **({"auto": 0.75} if find_spec("onnxruntime") else {})}.items():
        for name, (rows, runs) in cases.items():
            with bench.fresh() as folder:
                precision, recall = _scored(folder, rows, evidence, runs)
            print(f"{evidence:<6}{name:<20} precision {precision:.3f}  recall {recall:.3f}", flush=True)
            if name.startswith("news"):
                yield Target(f"B-cubed precision: {name}, {evidence}", precision, None, 0.95)
                yield Target(f"B-cubed recall: {name}, {evidence}", recall, None, least)
