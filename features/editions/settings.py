"""The `[edition]` table of `watchline.toml`."""

from pydantic import BaseModel, Field, field_validator

from watchline.app.config.tables import SettingsTable
from watchline.text.links import is_web


class TieredSource(BaseModel, frozen=True, extra="forbid"):
    """A source of stories. It is read from the cache folder named after its id, else its command, else its feed."""

    id: str = Field(pattern=r"^[a-z0-9][a-z0-9_-]*$")
    tier: int = Field(ge=1, le=3)
    title: str = ""
    command: tuple[str, ...] = ()
    feed: str = ""
    """The id of a feed or a watch. By default the one with this id, if there is one."""


class EditionSettings(SettingsTable, frozen=True):
    table = "edition"
    personas: str = "personas"
    inbox: str = "src/newsletters/inbox"
    map: str = "src/newsletters/map/landscape.owm"
    cache: str = ".cache/newsletters"
    news_search: str = "https://news.google.com/rss/search?q={query}&hl=en-US&gl=US&ceid=US:en"
    command_seconds: float = Field(default=120, gt=0, le=86_400)
    source: tuple[TieredSource, ...] = ()

    @field_validator("news_search")
    @classmethod
    def _takes_a_query(cls, url: str) -> str:
        if url and not (is_web(url) and "{query}" in url):
            raise ValueError('give an http(s) address with {query} in it, or "" for no search')
        return url

    @field_validator("source")
    @classmethod
    def _are_distinct(cls, sources: tuple[TieredSource, ...]) -> tuple[TieredSource, ...]:
        ids = [source.id for source in sources]
        if twice := next((one for one in ids if ids.count(one) > 1), None):
            raise ValueError(f'there are two with the id "{twice}"; keep one')
        return sources
