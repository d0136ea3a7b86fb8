"""`jira`: the issues that match a JQL query, as they are created and updated, on Cloud or Data Center."""

import re
from base64 import b64encode
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from pydantic import AliasPath, AwareDatetime, BaseModel, Field

from watchline.events import times
from watchline.events.errors import SourceError
from watchline.producers.http.api import ApiReply
from watchline.producers.scanning import BaseUrl, ResultPage, Row, scan, shaped
from watchline.producers.source_type import Fields, Increment, Manifest, SourceQuery, SourceType
from watchline.producers.types.jira.jql import condition

PAGES_OF_ONE_SEARCH = 30

_MILLISECOND = 1000
_GATEWAY = re.compile(r"/ex/jira/[^/]+$")
"""The end of the API address for scoped tokens. That host serves no web pages, so links need the site's address."""
_JQL_FIX = "check jql, and that the account can see what it names"
_LOGIN_FIX = "set credential to the name of a variable that holds a valid token; a Cloud API token needs email too"


class JiraFields(Fields, frozen=True):
    jql: str
    base_url: BaseUrl = ""
    """Imported watches have no base_url. Their checks fail, but the settings still load."""
    email: str = ""
    data_center: bool = False


class _IssueFields(BaseModel):
    updated: AwareDatetime
    summary: str | None = None
    description: Any = None
    reporter: str | None = Field(default=None, validation_alias=AliasPath("reporter", "displayName"))


class _JiraIssue(BaseModel):
    key: str
    fields: _IssueFields
    html: str | None = Field(default=None, validation_alias=AliasPath("renderedFields", "description"))


class _CloudResults(BaseModel):
    issues: list[_JiraIssue]
    token: str | None = Field(default=None, alias="nextPageToken")
    is_last: bool | None = Field(default=None, alias="isLast")


class _DataCenterResults(BaseModel):
    issues: list[_JiraIssue]
    total: int


class _ParsedQuery(BaseModel):
    errors: list[str] | None = None


class _Validation(BaseModel):
    queries: list[_ParsedQuery]


class _ServerInfo(BaseModel):
    url: str = Field(alias="baseUrl", pattern=r"^https?://")


class _JiraSearch:
    grain = _MILLISECOND

    def __init__(self, query: SourceQuery[JiraFields]) -> None:
        self._query = query
        self._fields = query.fields
        self._was_confirmed = False
        self._site = None if _GATEWAY.search(query.fields.base_url) else query.fields.base_url
        self.caveat = ""
        self._headers = {"Accept": "application/json"}
        if (token := query.credential()) and (email := query.fields.email.strip()):
            token = b64encode(f"{email}:{token}".encode(errors="surrogateescape")).decode()
            query.secrets.hide(token)
            self._headers["Authorization"] = f"Basic {token}"
        elif token:
            self._headers["Authorization"] = f"Bearer {token}"

    async def first_page(self, second: int) -> ResultPage:
        # An unquoted number is epoch milliseconds. A quoted date would be read in the account's time zone.
        async with aclosing(self._pages(f"updated >= {second // _MILLISECOND}")) as pages:
            while not (page := await anext(pages)).rows and page.has_more:
                pass
        return page

    async def tied_pages(self, second: int) -> AsyncIterator[ResultPage]:
        """Read the pages twice. A row that drops out may shift another out of sight, and the second pass shows that."""
        bounds = f"updated >= {second // _MILLISECOND} AND updated < {(second + times.MICROS) // _MILLISECOND}"
        first, again = set[str](), set[str]()
        for ids in (first, again):
            async for page in self._pages(bounds):
                yield page
                ids.update(row.entry.id for row in page.rows)
        if not first <= again:
            yield ResultPage([], doubt="issues with one update time changed while they were read")

    async def _pages(self, bounds: str) -> AsyncGenerator[ResultPage, None]:
        parameters = {
            "jql": f"({condition(self._fields.jql)}) AND {bounds} ORDER BY updated ASC, key ASC",
            "fields": "summary,description,updated,reporter",
            "expand": "renderedFields",
            "maxResults": "100",
        }
        read = 0
        for _ in range(PAGES_OF_ONE_SEARCH):
            reply = await self._get("search" if self._fields.data_center else "search/jql", parameters)
            if reply.status != 200:
                raise _refusal(reply)
            # Jira may give fewer issues than were asked for, so a short page is not the end.
            if self._fields.data_center:
                counted = shaped(_DataCenterResults, reply)
                read += len(issues := counted.issues)
                has_more, parameters["startAt"] = read < counted.total, str(read)
            else:
                results = shaped(_CloudResults, reply)
                issues, has_more = results.issues, bool(results.token) and not results.is_last
                parameters["nextPageToken"] = results.token or ""
            # Confirm after the first page too: a long backlog moves the watermark without reaching a last page.
            if not has_more or not self._was_confirmed:
                await self._confirm_login()
            if not self._was_confirmed and not self._fields.data_center:
                await self._validate()
            self._was_confirmed = True
            if issues and self._site is None:
                self._site = await self._site_behind_gateway()
            yield ResultPage([self._row(issue) for issue in issues], has_more)
            if not has_more:
                return
        yield ResultPage([], doubt=f"{PAGES_OF_ONE_SEARCH} pages did not get past one second of updates; narrow jql")

    async def _confirm_login(self) -> None:
        """Fail if the token is refused. With an expired token a search may silently run anonymously, and find less."""
        if "Authorization" in self._headers and (reply := await self._get("myself")).status not in (200, 404):
            raise _refusal(reply)

    async def _validate(self) -> None:
        """Have Jira Cloud validate the JQL. Unlike Data Center, its search just finds nothing for an unknown name.

        This runs at every check, since a project can be renamed, or closed to the account, at any time.
        """
        queries = {"queries": [condition(self._fields.jql)]}
        reply = await self._query.api.post(self._url("jql/parse"), queries, {"validation": "strict"}, self._headers)
        if reply.status == 404:
            self.caveat = "jql was not validated, as base_url does not serve /rest/api/3/jql/parse"
        elif reply.status in (401, 403):
            fix = "give a scoped token the scope read:jira-work" if "Authorization" in self._headers else _LOGIN_FIX
            raise SourceError(f"Jira would not validate jql ({reply.refusal()}); {fix}", "misconfig")
        elif reply.status != 200:
            raise _refusal(reply)
        elif errors := [
            one for row in shaped(_Validation, reply, "a parsed query").queries for one in row.errors or ()
        ]:
            raise SourceError(f"Jira finds jql invalid: {' '.join(errors).rstrip('.')}; {_JQL_FIX}", "misconfig")

    async def _site_behind_gateway(self) -> str:
        """The site's own address, or empty if Jira will not give it.

        A temporary failure fails the check, since a recorded link is never corrected.
        """
        reply = await self._get("serverInfo")
        if reply.status in (401, 403, 404):
            return ""
        if reply.status != 200:
            raise reply.refusal()
        return shaped(_ServerInfo, reply, "the site's details").url.rstrip("/")

    def _url(self, path: str) -> str:
        return f"{self._fields.base_url}/rest/api/{2 if self._fields.data_center else 3}/{path}"

    async def _get(self, path: str, parameters: Mapping[str, str] = {}) -> ApiReply:
        reply = await self._query.api.get(self._url(path), parameters, self._headers)
        login = reply.headers.get("x-seraph-loginreason", "")
        if "AUTHENTICATED_FAILED" in login or "AUTHENTICATION_DENIED" in login:
            raise SourceError(f"Jira refused the login ({login}); {_LOGIN_FIX}", "misconfig")
        return reply

    def _row(self, issue: _JiraIssue) -> Row:
        at = times.micros(updated := times.stamp(issue.fields.updated))
        entry = self._query.entry(
            issue.key,
            issue.fields.summary or issue.key,
            at,
            summary=_text(issue.fields.description),
            link=f"{self._site}/browse/{quote(issue.key)}" if self._site else "",
            version=updated,
            html=issue.html or "",
            author=issue.fields.reporter or "",
        )
        return Row(at, entry)


def _text(node: object) -> str:
    """A description's text. Data Center gives a string, and Cloud a tree in the Atlassian Document Format."""
    if isinstance(node, list):
        return "".join(map(_text, node))
    if not isinstance(node, dict):
        return node if isinstance(node, str) else ""
    if "text" in node:
        return _text(node["text"])
    return _text(node.get("content") or node.get("attrs")) + " "


def _refusal(reply: ApiReply) -> SourceError:
    document = reply.json_or_empty()
    messages = document["errorMessages"] if isinstance(document.get("errorMessages"), list) else []
    said = " ".join(map(str, messages or [document.get("message") or ""])).rstrip(".")
    fix = {
        400: _JQL_FIX,
        401: _LOGIN_FIX,
        403: "give the account access",
        404: "check base_url, and set data_center = true if this is not Jira Cloud",
        410: "remove data_center if this is Jira Cloud",
    }.get(reply.status)
    return SourceError(f"{reply.refusal(said)}; {fix}", "misconfig") if fix else reply.refusal(said)


def vet(fields: JiraFields) -> None:
    condition(fields.jql)
    if not fields.base_url:
        raise SourceError('it has no base_url; add one, such as "https://example.atlassian.net"', "misconfig")


async def check(query: SourceQuery[JiraFields]) -> Increment:
    if query.fields.email and not query.credential():
        raise SourceError(f"it has an email but no credential; {_LOGIN_FIX}", "misconfig")
    answer = await scan(query, search := _JiraSearch(query))
    return replace(answer, note=answer.note or search.caveat)


TYPE = SourceType(
    about="new and updated Jira issues that match a JQL query",
    manifest=Manifest(
        required=[["jql"]], identity=["jql", "base_url"], checker_example={"jql": "project = OPS"}, upstream="jira"
    ),
    fields=JiraFields,
    check=check,
    vet=vet,
    lag=15,
)
