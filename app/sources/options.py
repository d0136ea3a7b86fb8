"""The options that decide what a source records, for showing. Pure."""

from watchline.events.sources import Source
from watchline.text.masking import tokens_masked

_OF_ANY_SOURCE = {"versions", "ignore", "backfill", "full_text", "watch_body", "public_hosts_only"}
_SHOWN_ELSEWHERE = ("url", "items", "text", "ignore")
_LOGINS = ("auth_header", "basic_auth")


def options_of(source: Source) -> dict[str, object]:
    """The options that are not at their defaults. `items` and `text` are left out, as they are shown elsewhere."""
    options = source.model_dump(mode="json", include=_OF_ANY_SOURCE, exclude_defaults=True)
    if (watch := source.watch) and watch.is_window:
        options |= {key: value for key, value in watch.fields.items() if key not in (*_SHOWN_ELSEWHERE, *_LOGINS)}
    return {key: tokens_masked(value) if isinstance(value, str) else value for key, value in options.items()}
