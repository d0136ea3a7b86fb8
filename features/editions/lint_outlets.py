"""Finds the news outlets that a line names, and the hosts that it links to."""

import re
from urllib.parse import urlsplit

# Each outlet's name, its abbreviation, and its own domain followed by the sites that syndicate it.
_OUTLETS = (
    ("Reuters", "", ("reuters.com",)),
    ("Financial Times", "FT", ("ft.com",)),
    ("New York Times", "NYT", ("nytimes.com",)),
    ("Wall Street Journal", "WSJ", ("wsj.com",)),
    ("Bloomberg", "", ("bloomberg.com", "finance.yahoo.com")),
    ("Axios", "", ("axios.com", "yahoo.com/news")),
    ("Politico", "", ("politico.com",)),
)
_NAMES = {
    name: re.compile(rf"(?<![^\W\d_])(?:(?i:{name})|{short or '(?!)'})(?![^\W\d_])") for name, short, _ in _OUTLETS
}
_HOST = r"(?:[^\W_][\w-]*+\.)+[^\W\d_][\w-]*[^\W_]"
_URL = re.compile(r"(?i)https?://[^\s<>()\[\]]+")
_ADDRESS = re.compile(rf"{_URL.pattern}|(?<![\w.-]){_HOST}(?:/[^\s<>()\[\]]*)?")
_BARE = re.compile(rf"(?i)(?:https?://)?(?:www\.)?({_HOST})(?:/\S*)?")


def named_in(text: str) -> list[str]:
    return [name for name, pattern in _NAMES.items() if pattern.search(text)]


def covered_by(line: str) -> set[str]:
    """The outlets that a line names or links to. A name in the path of another site's URL does not count."""
    hosted = (name for name, _, places in _OUTLETS if any(leads_to(line, place) for place in places))
    return {*named_in(_URL.sub(" ", line)), *hosted}


def leads_to(text: str, place: str) -> bool:
    """Whether an address in the text is under `place`, a host or `host/folder`. `microsoft.com` is not `ft.com`."""
    domain, _, folder = place.partition("/")
    for address in _ADDRESS.findall(text) if domain else ():
        try:
            parts = urlsplit(address if _URL.match(address) else f"//{address}")
        except ValueError:
            continue
        on_host = f".{(parts.hostname or '').rstrip('.,;')}".endswith(f".{domain}")
        if on_host and folder in ("", parts.path.lower().removeprefix("/").partition("/")[0]):
            return True
    return False


def bare_host(text: str) -> str:
    """The host, if the text is one address and nothing else."""
    return bare[1].lower() if (bare := _BARE.fullmatch(text.strip().strip("*_<>."))) else ""
