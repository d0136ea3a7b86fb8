"""A query means the same for one arriving item, for the whole index, and to a plain model of both."""

import random
from dataclasses import dataclass, replace

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from watchline.app.queries.arriving import ArrivingItems
from watchline.app.queries.matcher import Matcher
from watchline.app.queries.names import Names
from watchline.app.queries.search import Filters, search
from watchline.app.workspace import Workspace
from watchline.consumers.classifier.rules import Rules
from watchline.events.item_events import Damped, ItemClassified, ItemsDamped, ItemSeen, ItemsRekeyed, Rekeyed
from watchline.events.sources import Source
from watchline.events.triage import ItemsMarked
from watchline.events.versions import Version, revision_fields

NOW = "2030-01-01T00:00:00.000Z"
STEMS = {"run": "run", "runs": "run", "running": "run", "access": "access", "accessible": "access", "rust": "rust"}
WORDS = [*STEMS, "moved"]
SOURCES = [
    Source(id="s0", title="Zero", kind="blog", url="s0.xml", folder="a"),
    Source(id="s1", title="One", kind="spec", url="s1.xml", folder="a / b"),
    Source(id="s2", title="Two", kind="blog", url="s2.xml", folder="ab"),
]
RULES = Rules(classes=("tip", "news"), kinds={"blog": "tip", "spec": "tip"})
FACTS = {
    "s0": {"source:s0", "kind:blog", "folder:a"},
    "s1": {"source:s1", "kind:spec", "folder:a", 'folder:"a / b"'},
    "s2": {"source:s2", "kind:blog", "folder:ab"},
}
FILTERS = [
    *sorted(set().union(*FACTS.values())),
    *(f"class:{name}" for name in ("tip", "news", "skip", "baseline")),
    *(f"is:{name}" for name in ("new", "edited", "unread", "starred", "done")),
    "label:hot",
]

TERMS = st.tuples(
    st.just("words"),
    st.sampled_from(["", "", "title", "author"]),
    st.lists(st.sampled_from(WORDS), max_size=1),
    st.sampled_from([*WORDS, "ru*", "runn*", "runs*", "accessib*", "access*"]),
)
TREES = st.recursive(
    TERMS | TERMS | st.tuples(st.just("filter"), st.sampled_from(FILTERS)),
    lambda inner: st.tuples(st.just("not"), inner) | st.tuples(st.sampled_from(["and", "or"]), inner, inner),
    max_leaves=6,
)


def typed(tree):
    match tree:
        case "words", place, before, last:
            words = f'"{before[0]} {last.strip("*")}"{"*" * last.endswith("*")}' if before else last
            return f"{place}:{words}" if place else words
        case "filter", text:
            return text
        case "not", inner:
            return f"-{typed(inner)}" if inner[0] == "filter" else f"-({typed(inner)})"
        case "and", *parts:
            return " ".join(f"({typed(part)})" if part[0] == "or" else typed(part) for part in parts)
        case "or", *parts:
            return " OR ".join(map(typed, parts))


@dataclass(frozen=True)
class Known:
    """What the model knows of one version of an item."""

    entry: int
    facts: frozenset
    texts: dict
    earlier: tuple = ()
    base: Version = None

    def revised(self, texts, **changes):
        lost = (text for name, text in self.texts.items() if text != texts[name])
        return replace(self, texts=texts, earlier=(*self.earlier, *lost), **changes)

    def matches(self, tree, *, wanted=True):
        match tree:
            case "words", place, before, last:
                texts = [self.texts[place]] if place else [*self.texts.values(), *self.earlier * wanted]
                return any(has(text.split(), [*before, last]) for text in texts)
            case "filter", text:
                return text in self.facts
            case "not", inner:
                return not self.matches(inner, wanted=not wanted)
            case operator, *parts:
                return (all if operator == "and" else any)(self.matches(part, wanted=wanted) for part in parts)


def has(words, wanted):
    runs = [words[start : start + len(wanted)] for start in range(len(words) - len(wanted) + 1)]
    if wanted[-1].endswith("*"):
        return any(run[:-1] == wanted[:-1] and run[-1].startswith(wanted[-1][:-1]) for run in runs)
    return any([STEMS.get(word, word) for word in run] == [STEMS.get(word, word) for word in wanted] for run in runs)


class History:
    """Random events, and the model's view of each item after them."""

    def __init__(self, store, chance):
        self.store, self.chance = store, chance
        self.items, self.ids, self.arrivals = {}, {}, {}
        self.position = 1

    def append(self, *events):
        self.store.append(*events)
        self.position += len(events) + 1  # And their checksum.

    def version(self, name, change):
        title, summary, author = (
            " ".join(self.chance.choices([*STEMS], k=self.chance.randrange(n))) for n in (3, 4, 2)
        )
        fields = {"title": title, "summary": summary, "author": author, "link": "", "published": None}
        item = ItemSeen(source_id=f"s{name % 3}", item_id=str(name), hash="0" * 64, change=change, **fields)
        return item, {"title": title, "text": summary, "author": author, "link": ""}

    def step(self):
        name = self.chance.randrange(5)
        if name not in self.items:
            self.see(name, self.chance.choice(["new", "new", "baseline", "backlog", "edited"]))
        elif (what := self.chance.choice(["edited", "edited", "baseline", "backlog", "damp", "move"])) == "damp":
            old, (item, texts) = self.items[name], self.version(name, "edited")
            damped = Damped(streak=2, **revision_fields(old.base, item))
            self.append(ItemsDamped(source_id=item.source_id, check_id="c", items=[damped]))
            self.items[name] = old.revised(texts | {"link": old.texts["link"]})
        elif what == "move":
            moved = Rekeyed(item_id=str(name), entry_id="e", link="https://moved.example/")
            self.append(ItemsRekeyed(source_id=f"s{name % 3}", items=[moved]))
            self.items[name] = replace(self.items[name], texts=self.items[name].texts | {"link": "moved example"})
        else:
            self.see(name, what)

    def see(self, name, change, labels=None):
        (item, texts), old, at = self.version(name, change), self.items.get(name), self.position + 1
        base, facts, events = Version(at, NOW, change, item), set(FACTS[item.source_id]), [item]
        self.ids.setdefault(name, at)
        if change == "baseline":
            facts.add("class:baseline")
        else:
            ruled = self.chance.choice(["tip", "news", "skip"])
            labels = self.chance.choice([(), ("hot",)]) if labels is None else labels
            shared = item.model_dump(include={"source_id", "item_id", "hash", "title", "link", "published", "change"})
            events.append(ItemClassified(classification=ruled, labels=labels, rationale="", cause=at, **shared))
            facts |= {f"class:{ruled}", "is:unread", "is:edited" if change == "edited" else "is:new"}
            facts |= {f"label:{label}" for label in labels}
        self.append(*events)
        if not old:
            self.items[name] = Known(at, frozenset(facts), texts, base=base)
        elif change == "baseline" or (change == "backlog" and "class:baseline" not in old.facts):
            self.items[name] = old.revised(texts, base=base)
        else:
            self.items[name] = old.revised(texts, base=base, entry=at, facts=frozenset(facts))
        if change != "baseline":
            self.arrivals[at] = name, self.items[name]

    def mark(self):
        """Stars and corrections are the item's, and so hold for all its versions. Read and done are one entry's."""
        name, mark = self.chance.choice([*self.items]), self.chance.choice(["read", "done", "star", "classify"])
        details = {"classification": "news"} if mark == "classify" else {}
        self.append(ItemsMarked(person="me", mark=mark, count=1, through=10**9, items=(self.ids[name],), **details))
        gained = {"done": {"is:done"}, "star": {"is:starred"}, "classify": {"class:news"}}.get(mark, set())
        lost = {"star": set(), "classify": {"class:tip", "class:skip"}}.get(mark, {"is:unread"})
        entry = self.items[name].entry

        def marked(known):
            is_meant = mark in ("star", "classify") or known.entry == entry
            return replace(known, facts=known.facts - lost | gained) if is_meant else known

        self.items[name] = marked(self.items[name])
        self.arrivals |= {at: (name, marked(known)) for at, (of, known) in self.arrivals.items() if of == name}


def check(root, seed, trees):
    workspace = Workspace(root)
    with workspace.store() as store:
        history = History(store, random.Random(seed))
        history.see(0, "new", ("hot",))

        def compare(state):
            names, views = Names(SOURCES, RULES, state), state.inbox.views("me", NOW)
            matcher = Matcher(state, views, names, lambda work: work(workspace.search_index()))
            queries = [names.query(typed(tree)) for tree in trees]
            arriving = ArrivingItems(state, SOURCES, history.arrivals, "me", NOW)
            last = max(history.arrivals)
            alone = ArrivingItems(state, SOURCES, [last], "me", NOW).matches(queries)
            for tree, query, reasons, of_last in zip(trees, queries, arriving.matches(queries), alone, strict=True):
                entries = sorted(known.entry for known in history.items.values() if known.matches(tree))
                assert list(matcher.entries(query)) == entries, query.text
                arrived = [at for at, (_, known) in history.arrivals.items() if known.matches(tree)]
                assert sorted(at for positions in reasons.values() for at in positions) == arrived, query.text
                assert [*of_last] == [reason for reason in reasons if last in reasons[reason]], query.text
                for reason, positions in reasons.items():
                    [again] = arriving.matches([names.query(reason)])
                    assert positions <= again[reason], reason
            for query in queries[:3]:
                hits = search(matcher, views.current, query.text, Filters(), 10, 0).hits
                assert sorted(hit.position for hit in hits) == list(matcher.entries(query)), query.text

        for _ in range(2):  # The second time, the index and its cache have something to catch up.
            for _ in range(8):
                history.step()
            store.read(compare)
        for _ in range(4):
            history.mark()
        store.read(compare)


# Shrinking would take minutes, and a failure names its query anyway.
UNSHRUNK = settings(phases=[Phase.generate], suppress_health_check=list(HealthCheck))
CASES = given(st.integers(0, 10**6), st.lists(TREES, min_size=12, max_size=12))


@pytest.mark.slow
@settings(UNSHRUNK, max_examples=4)
@CASES
def test_a_query_means_the_same_for_an_arriving_item_as_for_the_index(tmp_path_factory, seed, trees):
    check(tmp_path_factory.mktemp("same"), seed, trees)


@pytest.mark.slow
@settings(UNSHRUNK, max_examples=50)
@CASES
def test_it_does_in_many_more_histories_and_a_few_items_at_a_time(tmp_path_factory, seed, trees):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("watchline.projections.search.arrivals.CHUNK_CHARS", 100)
        check(tmp_path_factory.mktemp("same"), seed, trees)
