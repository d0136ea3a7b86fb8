"""Items from many sources, written straight to a log or published as local feeds, and the stories that they make."""

from collections import Counter, defaultdict
from itertools import count

from support.items import item
from support.project import source
from watchline.app.config.stories import StorySettings
from watchline.app.stories.finder import StoryFinder
from watchline.events.source_events import SourceListed


class Wire:
    """An item is named by its source's letter and a digit, such as "a1"."""

    def __init__(self, store, evidence="words"):
        self.store, self.ids = store, {}
        self.finder = StoryFinder(store, StorySettings(evidence=evidence))
        listed = (
            SourceListed(
                source_id=name, title=name, kind="x", url=f"./{name}", homepage=f"https://{name}.example/team/"
            )
            for name in "abcdefghijklmnopqrstuvwxyz"
        )
        store.append(*listed)

    def add(self, name, title=None, **fields):
        seen = item(title or f"Post {name}", **{"link": f"https://{name[0]}.example/posts/{name}", **fields})
        self.store.append(seen.model_copy(update={"source_id": name[0], "item_id": name}))
        self.ids.setdefault(name, self.store.read(lambda state: state.log.position) - 1)

    def stories(self):
        return self._grouped(lambda state: state.stories.members(self.ids.values()))

    def hard_groups(self):
        return self._grouped(lambda state: state.stories.hard_groups(self.ids.values()))

    def reason(self, name):
        return self.store.read(lambda state: state.stories.reason(self.ids[name]))

    def _grouped(self, query):
        self.finder.catch_up()
        names = {number: name for name, number in self.ids.items()}
        return sorted({" ".join(names[number] for number in group) for group in self.store.read(query).values()})


class Feeds:
    """A workspace with a local feed for each host. Its baseline is recorded."""

    def __init__(self, project, hosts):
        self.project, self._numbers = project, count()
        self._items = {host: [{"id": "first", "title": "First"}] for host in hosts}
        project.watch(*(source(host, f"./{host}.json") for host in self._items))
        self.run()

    def publish(self, host, title, **fields):
        number = next(self._numbers)
        self._items[host].insert(0, {"id": str(number), "title": title, "url": f"https://{host}/{number}", **fields})

    def run(self):
        for host, items in self._items.items():
            self.project.write(f"{host}.json", {"version": "https://jsonfeed.org/version/1.1", "items": items})
        return self.project.run()

    def items(self, *options):
        """By title."""
        return {one["title"]: one for one in self.project.call("inbox", "--json", *options).json["items"]}

    def stories(self, *options):
        found = defaultdict(set)
        for title, one in self.items(*options).items():
            found[one["story"]].add(title)
        return sorted(sorted(titles) for titles in found.values())


ADVISORY, POINTER, FOLLOW_UP = "CVE-2031-4242: heap overflow in libfoo", "Ouch <b>", "CVE-2031-4242 is now exploited"


def advisory_week(project):
    """One story of three, with an item alone before its last member and one after."""
    feeds = Feeds(project, ["nvd", "forum", "blog"])
    feeds.publish("nvd", ADVISORY, url="https://nvd.example/4242")
    feeds.run()
    feeds.publish("blog", "Gardening")
    feeds.run()
    feeds.publish("forum", POINTER, content_html='<a href="https://nvd.example/4242">[link]</a>')
    feeds.run()
    feeds.publish("nvd", FOLLOW_UP)
    feeds.run()
    feeds.publish("blog", "Cooking")
    feeds.run()
    return feeds


def b_cubed(truth, found):
    both, in_truth, in_found = Counter(zip(truth, found, strict=True)), Counter(truth), Counter(found)
    precision = sum(size * size / in_found[group] for (_, group), size in both.items())
    recall = sum(size * size / in_truth[story] for (story, _), size in both.items())
    return precision / len(truth), recall / len(truth)
