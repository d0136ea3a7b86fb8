"""`sitemap`: the new and changed pages of a site. None of the pages is fetched."""

from hashlib import sha256

from watchline.events.checks import FetchResult
from watchline.events.errors import SourceError
from watchline.producers.source_type import Answer, Manifest, SourceQuery, SourceType
from watchline.producers.types.sitemap.entries import Pages
from watchline.producers.types.sitemap.fields import SitemapFields
from watchline.producers.types.sitemap.walk import Walk, cursor_of


async def check(query: SourceQuery[SitemapFields]) -> Answer:
    request, fields = query.request, query.fields
    picked = sha256(repr([query.source.address, fields.include, fields.exclude]).encode()).hexdigest()[:12]
    trusted = query.cursor if query.cursor.get("picked") == picked and not (request.options or request.whole) else {}
    walk = Walk(query)
    if (sitemaps := await walk.sitemaps(trusted)) is None:
        return query.not_modified()
    cursor = {**cursor_of(sitemaps), "picked": picked}
    if cursor["content"] == trusted.get("content"):
        return FetchResult(cursor={**cursor, "stamps": trusted["stamps"], "pages": trusted.get("pages", 0)})

    def read() -> FetchResult:
        pages = Pages(fields, request.limits, walk.secrets)
        for sitemap in sitemaps:
            with sitemap.named():
                pages.add(sitemap.pages(), sitemap.reply.url)
            if pages.is_full:
                break
        earlier = str(query.cursor["stamps"]) if "stamps" in query.cursor else None
        entries, stamps = pages.entries(walk.root.reply.url, earlier)
        if not pages and query.cursor.get("pages") and not request.options.refresh:
            raise SourceError(
                "it used to list pages, and now lists none, as after a failed build; "
                "if the site has none, run once with --refresh"
            )
        marks = {"stamps": stamps, "pages": 0 if pages.are_news else len(pages)}
        max_age = min((sitemap.reply.max_age for sitemap in sitemaps), default=0)
        return FetchResult(cursor={**cursor, **marks}, entries=entries, max_age=max_age, is_complete=not pages.are_news)

    return read


TYPE = SourceType(
    about="the new and changed pages of a site, from its sitemap",
    manifest=Manifest(
        required=[["url"]], identity=["url", "include"], checker_example={"url": "https://lab.example/sitemap.xml"}
    ),
    fields=SitemapFields,
    check=check,
    is_window=True,
)
