"""The `full-text` option: decide which items of a check need their article, and attach the fetched ones. Pure."""

from collections.abc import Mapping, Sequence

from watchline.events.checks import Article
from watchline.events.item_events import ItemSeen
from watchline.events.payloads import Payload
from watchline.text.links import link_key
from watchline.text.plurals import counted
from watchline.text.scrubbing import Scrubber


def wanted(events: Sequence[Payload], articles: Mapping[str, Article]) -> tuple[str, ...]:
    """The links of the articles that are needed and have not been tried yet, newest first."""
    links = (event.link for event in reversed(events) if isinstance(event, ItemSeen) and _needs_one(event))
    return tuple(dict.fromkeys(link for link in links if link not in articles))


def attached(events: Sequence[Payload], articles: Mapping[str, Article], scrubber: Scrubber | None) -> list[Payload]:
    def with_its_own(item: ItemSeen) -> ItemSeen:
        article = articles[item.link]
        html = scrubber.scrub(article.html) if scrubber else article.html
        return item.model_copy(update={"article": html, "article_problem": article.problem})

    return [with_its_own(one) if isinstance(one, ItemSeen) and _needs_one(one) else one for one in events]


def with_article_of(earlier: ItemSeen, item: ItemSeen) -> ItemSeen:
    """Copy the earlier version's article to the item, unless the link has changed. An article is fetched only once."""
    if not (earlier.article or earlier.article_problem) or link_key(earlier.link) != link_key(item.link):
        return item
    return item.model_copy(update={"article": earlier.article, "article_problem": earlier.article_problem})


def failures(articles: Mapping[str, Article]) -> str:
    """A note about the articles that could not be fetched. Empty if there are none."""
    problems = [one.problem for one in articles.values() if one.problem]
    reasons = "; ".join(list(dict.fromkeys(problems))[:3])
    keep = counted(len(problems), "item keeps its teaser", "items keep their teasers")
    return f"full text could not be fetched, so {keep} ({reasons})" if problems else ""


def _needs_one(item: ItemSeen) -> bool:
    return item.change in ("new", "backlog") and not item.article
