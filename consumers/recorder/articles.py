"""`full-text`: which of a check's items need their article, and giving each the one that was fetched. Pure."""

from collections.abc import Mapping, Sequence

from watchline.events.checks import Article
from watchline.events.item_events import ItemSeen
from watchline.events.payloads import Payload
from watchline.text.links import link_key
from watchline.text.plurals import counted
from watchline.text.scrubbing import Scrubber


def wanted(events: Sequence[Payload], articles: Mapping[str, Article]) -> tuple[str, ...]:
    """The links that have not been tried, newest first."""
    links = (event.link for event in reversed(events) if isinstance(event, ItemSeen) and _needs_one(event))
    return tuple(dict.fromkeys(link for link in links if link not in articles))


def attached(events: Sequence[Payload], articles: Mapping[str, Article], scrubber: Scrubber | None) -> list[Payload]:
    def with_its_own(item: ItemSeen) -> ItemSeen:
        article = articles[item.link]
        html = scrubber.scrub(article.html) if scrubber else article.html
        return item.model_copy(update={"article": html, "article_problem": article.problem})

    return [with_its_own(one) if isinstance(one, ItemSeen) and _needs_one(one) else one for one in events]


def with_article_of(earlier: ItemSeen, item: ItemSeen) -> ItemSeen:
    """An article is fetched once, and stays with its item while the link does."""
    if not (earlier.article or earlier.article_problem) or link_key(earlier.link) != link_key(item.link):
        return item
    return item.model_copy(update={"article": earlier.article, "article_problem": earlier.article_problem})


def failures(articles: Mapping[str, Article]) -> str:
    """A note on those that could not be fetched, or nothing."""
    problems = [one.problem for one in articles.values() if one.problem]
    reasons = "; ".join(list(dict.fromkeys(problems))[:3])
    keep = counted(len(problems), "item keeps its teaser", "items keep their teasers")
    return f"full text could not be fetched, so {keep} ({reasons})" if problems else ""


def _needs_one(item: ItemSeen) -> bool:
    return item.change in ("new", "backlog") and not item.article
