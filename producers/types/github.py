"""GitHub's search of issues and pull requests, which `github_issue` and `github_pr` share."""

import re
from collections.abc import AsyncIterator
from functools import partial

from pydantic import AliasPath, AwareDatetime, BaseModel, Field

from watchline.events import times
from watchline.events.errors import SourceError
from watchline.producers.http.api import ApiReply
from watchline.producers.scanning import BaseUrl, ResultPage, Row, scan, shaped
from watchline.producers.source_type import Fields, Increment, Manifest, SourceQuery, SourceType

_API = "https://api.github.com"
_LARGEST_PAGE = 100
_RESULT_CAP = 1000
_RESERVED_QUALIFIER = re.compile(
    r"(?i)-?(?:(?:repo|org|user|owner|sort|updated):.*|(?:is|type):(?:issue|pr|pull-?request)s?)"
)
_TOKEN = re.compile(r'[()]|(?:"(?:[^"\\]|\\.)*"|[^\s()"])+|"')


class GitHubFields(Fields, frozen=True):
    repo: str
    search: str = ""
    limit: int = Field(default=_LARGEST_PAGE, gt=0)
    gh_account: str = ""
    """Imported watches may name a login of the `gh` program here. It is ignored: the token is `credential`."""
    base_url: BaseUrl = _API


class _GitHubIssue(BaseModel):
    number: int
    title: str
    updated_at: AwareDatetime
    html_url: str = ""
    body: str | None = None
    author: str | None = Field(default=None, validation_alias=AliasPath("user", "login"))


class _GitHubResults(BaseModel):
    total_count: int
    incomplete_results: bool
    items: list[_GitHubIssue]


class _GitHubSearch:
    grain = times.MICROS

    def __init__(self, kind: str, query: SourceQuery[GitHubFields]) -> None:
        self._kind = kind
        self._query = query

    async def first_page(self, second: int) -> ResultPage:
        size = min(self._query.fields.limit, _LARGEST_PAGE)
        return (await self._get(f">={_moment(second)}", "updated", size, 1))[0]

    async def tied_pages(self, second: int) -> AsyncIterator[ResultPage]:
        """Page by offset, in order of creation. A row that drops out shifts the rest, which the total reveals."""
        moment, totals, ids = _moment(second), set(), list[str]()
        for number in range(1, _RESULT_CAP // _LARGEST_PAGE + 1):
            page, total = await self._get(f"{moment}..{moment}", "created", _LARGEST_PAGE, number)
            yield page
            totals.add(total)
            ids += (row.entry.id for row in page.rows)
            if len(totals) > 1 or len(set(ids)) < len(ids):
                yield ResultPage([], doubt=f"the results updated at {moment} changed while they were read")
            if not page.has_more:
                return
        yield ResultPage(
            [],
            doubt=f"more than {_RESULT_CAP:,} results were updated at {moment}, and GitHub shows no more; "
            "narrow search until it has passed that time",
        )

    async def _get(self, updated: str, sort: str, size: int, number: int) -> tuple[ResultPage, int]:
        query, fields = self._query, self._query.fields
        # The user's words go last, so that an operator among them cannot apply to the watch's own qualifiers.
        words = f"repo:{fields.repo} is:{self._kind} updated:{updated} {' '.join(fields.search.split())}".strip()
        parameters = {"q": words, "sort": sort, "order": "asc", "per_page": str(size), "page": str(number)}
        if "(" in _TOKEN.findall(fields.search):
            parameters["advanced_search"] = "true"
        headers = {"Accept": "application/vnd.github+json"}
        if token := query.credential():
            headers["Authorization"] = f"Bearer {token}"
        reply = await query.api.get(f"{fields.base_url or _API}/search/issues", parameters, headers)
        if reply.status != 200:
            if (refusal := _refusal(reply)).retry_after:
                query.api.hold(refusal.retry_after)
            raise refusal
        results = shaped(_GitHubResults, reply)
        has_more = results.total_count > size * number or 'rel="next"' in reply.headers.get("link", "")
        doubt = "GitHub's search timed out, and may have left results out" if results.incomplete_results else ""
        return ResultPage([self._row(item) for item in results.items], has_more, doubt), results.total_count

    def _row(self, item: _GitHubIssue) -> Row:
        updated = times.stamp(item.updated_at)
        name, at = f"{self._query.fields.repo}#{item.number}", times.micros(updated)
        entry = self._query.entry(
            name, item.title, at, summary=item.body or "", link=item.html_url, version=updated, author=item.author or ""
        )
        return Row(at, entry)


def _moment(second: int) -> str:
    return times.whole_seconds(times.from_micros(second))


def _refusal(reply: ApiReply) -> SourceError:
    document = reply.json_or_empty()
    errors = document["errors"] if isinstance(document.get("errors"), list) else []
    messages = (one.get("message") for one in (document, *errors) if isinstance(one, dict))
    said = ": ".join(str(message).rstrip(".") for message in messages if message)
    is_spent = reply.headers.get("x-ratelimit-remaining") == "0" or "retry-after" in reply.headers
    if reply.status == 429 or (reply.status == 403 and (is_spent or re.search("(?i)rate limit|abuse", said))):
        return SourceError(str(reply.refusal(said)), "ratelimited", reply.retry_after or times.MINUTE)
    fix = {
        401: "set credential to the name of a variable that holds a valid token",
        403: "give the token access to the repository",
        404: "check base_url, which ends in /api/v3 for GitHub Enterprise Server",
        422: "check repo and search, and that credential names a token that can see the repository",
    }.get(reply.status)
    return SourceError(f"{reply.refusal(said)}; {fix}", "misconfig") if fix else reply.refusal(said)


def _vet(kind: str, fields: GitHubFields) -> None:
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", fields.repo, re.ASCII):
        raise SourceError('repo must be one repository, written as "owner/name"', "misconfig")
    if problem := _search_problem(kind, fields.search):
        raise SourceError(f"search {problem}", "misconfig")


def _search_problem(kind: str, search: str) -> str:
    depth = 0
    for token in _TOKEN.findall(search):
        depth += (token == "(") - (token == ")")
        if depth < 0 or token == '"':
            return f"has a {token} with no partner; add or remove one"
        if token.upper() == "OR" and not depth:
            return "has an OR that would reach outside the repository; put it in parentheses, or write label:a,b"
        if token.startswith("-") and not re.match(r"-[A-Za-z][\w.-]*:", token):
            return f"has {token}, which looks like a flag; write a qualifier, such as -label:bug"
        word = token if token.startswith('"') else token.replace('"', "")
        if _RESERVED_QUALIFIER.fullmatch(word) and word.lower() not in (f"is:{kind}", f"type:{kind}"):
            return f"has {token}, but the watch sets the repository, type, order and update time itself; remove it"
    return "has a ( with no partner; add or remove one" if depth else ""


def _source_type(kind: str, about: str) -> SourceType[GitHubFields]:
    async def check(query: SourceQuery[GitHubFields]) -> Increment:
        return await scan(query, _GitHubSearch(kind, query))

    manifest = Manifest(
        required=[["repo"]],
        identity=["repo", "search", "base_url"],
        checker_example={"repo": "owner/name"},
        upstream="github",
    )
    return SourceType(about=about, manifest=manifest, fields=GitHubFields, check=check, vet=partial(_vet, kind), lag=30)


ISSUES = _source_type("issue", "new and updated issues of a GitHub repository")
PULL_REQUESTS = _source_type("pr", "new and updated pull requests of a GitHub repository")
