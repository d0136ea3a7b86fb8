"""A source: one thing that is watched."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from watchline.text.links import is_web
from watchline.text.masking import recorded_address

CATALOG_ID = "openrouter-catalog"
CATALOG_KIND = "model-catalog"
RESERVED_IDS = (CATALOG_ID,)
"""No feed or watch may take one of these."""
WATCH_SCHEME = "watch:"
"""A watch's address consists of this prefix, its type and its identity."""

Backfill = Literal["query", "host", "off"]
"""Which paging links are followed: those that change only the source's query, any on its host, or none."""


class Watch(BaseModel, frozen=True):
    type: str
    fields: dict[str, Any]
    is_built_in: bool
    is_window: bool = False
    """Whether the watch lists its latest entries as a feed does, and so has a baseline and no watermark."""
    is_local: bool = False
    lag: int = 0
    start: int | None = None
    """The first watermark, if that is not the moment when the watch was listed."""
    credentials: tuple[str, ...] = ()
    """Names of environment variables."""
    every: float | None = None

    @property
    def is_plugin(self) -> bool:
        return ":" in self.type


class Source(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    title: str
    kind: str
    url: str
    """As written, so it may hold a password or a token: show and record `address` instead."""
    homepage: str = ""
    folder: str = ""
    """The headings above its line in the whitelist, joined by " / ", or a watch's `in_folder`."""
    type: Literal["feed", "arena", "openrouter", "watch"] = "feed"
    watch: Watch | None = None
    cadence_hint: str = ""
    min_delay_ms: int | None = None
    watch_body: bool = False
    backfill: Backfill = "query"
    full_text: bool = False
    versions: bool = False
    """Whether its titles are versions, which the classifier labels."""
    ignore: tuple[str, ...] = ()
    """Selectors and patterns. A change in what they match does not count as an edit."""
    tier: int | None = None
    """Only a source that has a tier is used for editions."""
    redirect_hosts: tuple[str, ...] = ()
    auth_headers: tuple[tuple[str, str], ...] = ()
    basic_auth: str = ""
    """`auth_headers` and `basic_auth` name their secrets as `${NAME}`, and never contain one."""
    allow_http: bool = False
    """Whether its credentials may go over plain `http://` to a host that is not loopback."""
    user_agent: str = ""
    public_hosts_only: bool = False
    """Whether it may reach a private address only where `fetch.allow-private` lists that."""
    pins: tuple[str, ...] = ()
    """For the model catalog: the models whose withdrawal or deprecation is news."""
    why_watched: str = Field(default="", exclude=True)
    """For a source that the user did not list: why it is watched, and how to stop that."""

    @property
    def address(self) -> str:
        return recorded_address(self.url)

    @property
    def is_push(self) -> bool:
        """Whether programs push this source's items. Such a source is never fetched."""
        return self.watch is not None and self.watch.is_built_in and self.watch.type == "push"

    @property
    def is_local(self) -> bool:
        """Whether only the log's host may check it: it is a file, or its URL spells out a secret."""
        if self.watch:
            return self.watch.is_local
        return not is_web(self.url) or self.url != self.address
