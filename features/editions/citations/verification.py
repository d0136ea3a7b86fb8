"""Checks each claim against the article that it cites."""

import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from pydantic import BaseModel

from watchline.events.errors import SourceError
from watchline.features.editions.archive import cited_link_key
from watchline.features.editions.citations.addresses import host_of
from watchline.features.editions.citations.claims import Citation
from watchline.features.editions.citations.figures import missing_figures
from watchline.features.editions.citations.pages import CitedPage, Fetcher, Transport
from watchline.features.editions.events import NOT_RUN
from watchline.features.llm.protocol import Question
from watchline.producers.parsing.decoding import decode
from watchline.text.escaping import markdown_link, markdown_prose
from watchline.text.markup import html_to_text, plain
from watchline.text.masking import masked

SUPPORTED, REFUTED, NOT_MENTIONED = "SUPPORTED", "REFUTED", "NOT MENTIONED"

_HOSTS_AT_ONCE = 8
_OVERLAP = 400
# The fewest letters and digits in a supporting quote. A shorter quote, such as "the", is in any article.
_SHORTEST_SUPPORT = 6
_INSTRUCTIONS = """You check one citation. The article is your only evidence: use nothing else that you know.
SUPPORTED: the article states the claim, in these words or plainly in others.
REFUTED: it states something that cannot be true along with the claim, such as another number, actor or outcome.
NOT MENTIONED: it does not settle the claim either way.
If the claim cites other articles too, weigh only the part that this one can speak to. Ignore the name of the source.
For SUPPORTED and REFUTED, copy one passage of the article that shows it, exactly, as the quote."""


# Keep this title: it is part of the prompt, and earlier answers are found in the log by the prompt's hash.
class ArticleVerdict(BaseModel, title="Reading"):
    quote: str
    verdict: Literal["SUPPORTED", "REFUTED", "NOT MENTIONED"]


@dataclass(frozen=True)
class ArticleJudge:
    """How to ask the judge, and how much it can read at once."""

    ask: Callable[[Question[ArticleVerdict]], ArticleVerdict]
    context_chars: int


class Finding(BaseModel, frozen=True):
    url: str
    claim: str
    transport: Transport
    verdict: str = NOT_RUN
    missing_figures: tuple[str, ...] = ()
    note: str = ""
    accepted: bool = False

    @property
    def holds(self) -> bool:
        """Whether this finding holds the edition back."""
        failed = self.transport != "live" or self.verdict in (REFUTED, NOT_MENTIONED) or bool(self.missing_figures)
        return failed and not self.accepted


def verify(
    citations: Sequence[Citation], fetcher: Fetcher, judge: ArticleJudge | None, recorded: Mapping[str, str] = {}
) -> list[Finding]:
    """Check each citation. `recorded` maps link keys to text from the log, where a claim's figures may also be."""
    pages = asyncio.run(_fetch_all(list(dict.fromkeys(one.url for one in citations)), fetcher))
    texts = {url: _text(page) for url, page in pages.items()}
    findings = []
    for one in citations:
        page = pages[one.url]
        verdict, notes, missing = NOT_RUN, [page.note], list[str]()
        if page.transport == "live":
            cited = " ".join(texts[other.url] for other in citations if other.claim == one.claim)
            if missing := missing_figures(one.claim, f"{cited} {recorded.get(cited_link_key(one.url), '')}"):
                notes.append(f"not in the article: {', '.join(missing)}")
            if not texts[one.url]:
                notes.append(f"it has no text that can be read ({page.media_type or 'no type'})")
            elif judge and one.claim:
                verdict, quote = _read(one.claim, texts[one.url], judge)
                notes.append(quote)
        outcome = {"verdict": verdict, "missing_figures": missing, "note": "; ".join(filter(None, notes))}
        findings.append(Finding.model_validate({**asdict(one), "transport": page.transport, **outcome}))
    return findings


def table(findings: Sequence[Finding]) -> str:
    rows = [("URL", "Transport", "Semantic verdict", "Note"), ("---",) * 4]
    for one in findings:
        address = f"<{link}>" if (link := markdown_link(masked(one.url))) else markdown_prose(masked(one.url))
        rows.append((address, one.transport, one.verdict, markdown_prose(one.note)))
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows)


def tally(findings: Sequence[Finding]) -> str:
    counts = (Counter(one.transport for one in findings), Counter(one.verdict for one in findings))
    transports, verdicts = (", ".join(f"{count} {name}" for name, count in one.items()) for one in counts)
    held = sum(one.holds for one in findings)
    return f"links: {transports}; claims: {verdicts}; {held} held" if findings else "there are no links"


async def _fetch_all(urls: Sequence[str], fetcher: Fetcher) -> dict[str, CitedPage]:
    """Fetch the pages concurrently, with one request at a time to each host."""
    hosts: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
    room = asyncio.Semaphore(_HOSTS_AT_ONCE)

    async def fetch(url: str) -> CitedPage:
        async with hosts[host_of(url)], room:
            return await fetcher.get(url)

    return dict(zip(urls, await asyncio.gather(*map(fetch, urls)), strict=True))


def _text(page: CitedPage) -> str:
    if not re.search("^$|^text/|html|xml|json", page.media_type) or page.body.startswith(b"%PDF"):
        return ""
    try:
        text = decode(page.body, page.charset)
    except SourceError:
        return ""
    # A thin space between groups of digits becomes a comma, since collapsing the spaces would split the number.
    text = re.sub(r"(?<=\d)[\u202f\u2009](?=\d{3}\b)", ",", text)
    return plain(text) if page.media_type in ("text/plain", "text/markdown") else html_to_text(text)


def _read(claim: str, article: str, judge: ArticleJudge) -> tuple[str, str]:
    """Return the judge's verdict and a note. A long article is read in parts.

    A verdict counts only if the judge's quote is in the article.
    """
    size = max(2 * _OVERLAP, judge.context_chars - len(claim))
    found: dict[str, str] = {}
    for start in range(0, max(1, len(article) - _OVERLAP), size - _OVERLAP):
        data = {"claim": claim, "article": article[start : start + size]}
        reading = judge.ask(Question(_INSTRUCTIONS, data, ArticleVerdict))
        if reading.verdict == NOT_MENTIONED:
            continue
        if not (quote := _normalised(reading.quote)) or quote not in _normalised(article):
            found[NOT_MENTIONED] = f"the judge said {reading.verdict}, but its quote is not in the article"
        elif reading.verdict == SUPPORTED and sum(map(str.isalnum, quote)) < _SHORTEST_SUPPORT:
            found[NOT_MENTIONED] = f"the judge said {SUPPORTED}, but quoted only “{quote}”"
        else:
            found.setdefault(reading.verdict, f"“{plain(reading.quote)[:300]}”")
    verdict = next((one for one in (REFUTED, SUPPORTED) if one in found), NOT_MENTIONED)
    return verdict, found.get(verdict, "")


def _normalised(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))
