"""`full-text`: fetching the articles that a feed's new entries link to, from the source's own site only."""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from urllib.parse import urlsplit, urlunsplit

from watchline.events.checks import Article, FetchResult, Request
from watchline.events.entries import Entry
from watchline.events.errors import SourceError, TransportError
from watchline.producers.attempt import Attempt
from watchline.producers.http.getter import PAGES, Http
from watchline.producers.http.spacing import Spacing
from watchline.producers.parsing.decoding import decode
from watchline.producers.parsing.time_limit import parsed_in_time
from watchline.system.http.client import Client
from watchline.system.secrets import Secrets
from watchline.text.links import is_web, site_of
from watchline.text.markup import html_to_text
from watchline.text.masking import without_logins

_LARGEST_MB = 3
_AT_ONCE = 20
"""Articles per follow-up. The recorder asks again for the rest, so a worker that is told to stop can do so soon."""
_TIME_OUTS = 3
"""After this many time-outs, the site is assumed to be down."""
_INLINE_CODE = re.compile(r"<pre>\s*(<pre>(?:[^<]|<br/>)*+</pre>)\s*</pre>|<pre>([^<\n]*+)</pre>")
"""trafilatura writes `code` as `pre`, which would break a sentence in three. A block of code is a `pre` in a `pre`."""


async def with_articles(
    attempt: Attempt, result: FetchResult, links: Sequence[str], client: Client, spacing: Spacing
) -> FetchResult:
    """Add the linked articles to the result. A failed article is given with its reason, and never fails the check."""
    request, articles, retry_at = attempt.request, dict(result.articles or {}), result.retry_at
    entries = [
        entry for page in (result.entries or [], *(result.paging.pages if result.paging else ())) for entry in page
    ]
    teasers, sharers = {entry.link: entry for entry in entries}, Counter(one.link.partition("#")[0] for one in entries)
    site = _ArticleFetcher(request, attempt.secrets, client, spacing)
    for number, link in enumerate(links):
        if problem := _refusal(request, link, sharers[link.partition("#")[0]], list(articles.values())):
            articles[link] = Article(problem=problem)
        elif number < _AT_ONCE:
            try:
                articles[link] = Article(html=await site.article(teasers[link]))
            except TransportError:
                raise
            except Exception as error:
                failed = attempt.failure(error)
                is_elsewhere = failed.reason.startswith("redirects to")
                articles[link] = Article(problem="it redirects to another site" if is_elsewhere else failed.reason)
                retry_at = failed.retry_at if site_of(link) == site_of(site.listed) and failed.retry_at else retry_at
    return result.model_copy(update={"articles": articles, "retry_at": retry_at})


def _refusal(request: Request, link: str, sharers: int, earlier: Sequence[Article]) -> str:
    if not is_web(link):
        return "it has no web link"
    if sharers > 1:
        return "several entries link to that page"
    if len(earlier) >= request.limits.pages:
        return "the check had reached its limit of articles; raise limits.pages in watchline.toml"
    if sum(one.problem.startswith(("timed out", "it takes over")) for one in earlier) >= _TIME_OUTS:
        return "the site kept timing out"
    return ""


class _ArticleFetcher:
    """Fetches articles from the feed's host and its homepage's host. The feed's login goes only to the feed's host."""

    def __init__(self, request: Request, secrets: Secrets, client: Client, spacing: Spacing) -> None:
        self.listed, self._homepage, self._secrets = secrets.expanded_url(), request.source.homepage, secrets
        limits = request.limits.model_copy(update={"body_mb": min(request.limits.body_mb, _LARGEST_MB)})
        self._limits = limits
        source = request.source.model_copy(update={"redirect_hosts": ()})
        self._http = Http(
            request.model_copy(update={"source": source, "limits": limits}), client, spacing, secrets, PAGES
        )

    async def article(self, teaser: Entry) -> str:
        link, site = urlsplit(teaser.link), site_of(teaser.link)
        if not (own := next((one for one in (self.listed, self._homepage) if site_of(one) == site), None)):
            raise SourceError("it is on another site")
        login, at, _ = urlsplit(own).netloc.rpartition("@")
        scheme = "https" if urlsplit(own).scheme == "https" else link.scheme
        address = urlunsplit((scheme, login + at + link.netloc.rpartition("@")[2], link.path, link.query, ""))
        try:
            reply = await self._http.send(address, {}, self._secrets.expanded_headers() if own == self.listed else {})
        except SourceError as error:
            if "limits.body-mb" in str(error):
                raise SourceError("its page is too large") from None
            raise
        body = reply.body.take() if reply.body else b""
        if reply.media_type and "html" not in reply.media_type:
            raise SourceError("it is not a web page")
        if not urlsplit(reply.url).path.strip("/") + urlsplit(reply.url).query and link.path.strip("/"):
            raise SourceError("it redirects to the site's front page")
        extract = partial(_main_text, decode(body, reply.charset), reply.url)
        html = await asyncio.to_thread(parsed_in_time, extract, self._limits)
        if len(html_to_text(html)) <= max(
            len(teaser.summary + teaser.summary_rest + teaser.content), len(html_to_text(teaser.html))
        ):
            raise SourceError("its page has no more text than the feed")
        return without_logins(self._secrets.scrub(html))


def _main_text(page: str, url: str) -> str:
    import trafilatura  # Importing it takes half a second, and few sources need it.

    from watchline.producers.parsing.html_bounds import check_parsable  # Here, so that a quiet run loads no lxml.

    check_parsable(page.encode(errors="replace"))
    options = {"include_links": True, "include_images": True, "include_formatting": True, "include_comments": False}
    html = trafilatura.extract(page, url, output_format="html", **options) or ""  # type: ignore[arg-type]
    html = _INLINE_CODE.sub(lambda found: found[1] or f"<code>{found[2]}</code>", html)
    return html.partition("<body>")[2].rpartition("</body>")[0].strip()
