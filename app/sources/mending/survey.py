"""Examining many sources: hosts in parallel, each host's sources in turn, and then all the findings side by side."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from threading import Event

from watchline.app.config.discovery import is_private_address
from watchline.app.config.settings import Configuration
from watchline.app.config.whitelist.entry import feed_key
from watchline.app.config.whitelist.rejected import RejectedSources
from watchline.app.engine.holds import HostHolds
from watchline.app.sources.mending.deaths import record_of
from watchline.app.sources.mending.diagnosis import Diagnosis
from watchline.app.sources.mending.findings import HEADINGS, Finding
from watchline.app.sources.mending.history import History
from watchline.app.sources.mending.visitor import Visitor, as_fetched
from watchline.app.sources.mending.visits import Visit
from watchline.events import times
from watchline.events.checks import Request
from watchline.events.hosts import held_reason, host_asked
from watchline.events.sources import Source
from watchline.producers.attempt import Attempt
from watchline.producers.fetcher import by_host
from watchline.producers.host_queue import HostQueue
from watchline.producers.http.spacing import LocalSpacing
from watchline.projections.sources.state import SourceState
from watchline.system.secrets import Secrets
from watchline.text.escaping import one_line
from watchline.text.masking import tokens_masked

_HOSTS_AT_ONCE = 32
_WITNESSES = 3
_OFFLINE = "no feed on another host could be read either, so this machine may be offline"
_SENTENCE_CHARS = 1000


class Surveyor:
    def __init__(
        self,
        config: Configuration,
        active: Sequence[Source],
        known: Mapping[str, SourceState],
        read_history: Callable[[SourceState], History],
        rejected: RejectedSources,
        *,
        trusted: bool,
    ) -> None:
        """`active` are the listed sources that are not paused."""
        self._config, self._active, self._known, self._read_history = config, active, known, read_history
        self._rejected, self._trusted = rejected, trusted
        self._holds = HostHolds(config.sources, known)
        self._spacing = LocalSpacing()
        self._has_network = False

    async def findings(self, sources: Sequence[Source], progress: Callable[[int, int], None]) -> list[Finding]:
        # DNS lookups run on these threads, and a dead host name can hold its thread for seconds.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2 * _HOSTS_AT_ONCE))
        found: dict[str, Finding | None] = {}
        hosts = iter(sorted(by_host([self._request(source) for source in sources]), key=len, reverse=True))

        async def examine(request: Request) -> None:
            found[request.source.id] = await self._examine(request.source)
            progress(len(found), len(sources))

        async def worker() -> None:
            for of_one_host in hosts:
                await HostQueue(of_one_host, examine, Event()).run()

        await asyncio.gather(*(worker() for _ in range(min(_HOSTS_AT_ONCE, self._config.settings.fetch.hosts_at_once))))
        findings = [one for source in sources if (one := found[source.id])]
        if any(one.assumes_network for one in findings) and not await self._is_online(sources):
            findings = [
                Finding(one.source, "no-mend", (*one.evidence, _OFFLINE)) if one.assumes_network else one
                for one in findings
            ]
        findings = _with_duplicates(findings, self._config.sources, {one.id for one in self._active})
        return sorted(map(_scrubbed, findings), key=lambda one: ([*HEADINGS].index(one.kind), not one.is_sure))

    async def _examine(self, source: Source) -> Finding | None:
        past, found = self._known.get(source.id) or SourceState(), None
        if obstacle := self._obstacle(source):
            return Finding(source, "no-mend", (f"it was not requested: {obstacle}",))
        if fetched := as_fetched(source):
            history = partial(self._read_history, past)
            diagnosis = Diagnosis(source, past, history, self._visitor(fetched), self._rejected, trusted=self._trusted)
            try:
                found = await diagnosis.finding()
                self._note(diagnosis.visit)
            except Exception as error:  # As in a check, what one source sends must not stop the others.
                return Finding(source, "no-mend", (Attempt(self._request(source)).failure(error).reason,))
        if not found and past.failures and (source.watch or not fetched):
            return Finding(source, "no-mend", (f"its last check failed: {past.reason}", *record_of(past)))
        return found

    def _obstacle(self, source: Source) -> str:
        if not as_fetched(source):
            return ""
        if (until := self._holds.until(source)) > times.stamp(times.now()):
            return held_reason(until).partition(": ")[2]
        unset = Secrets.of(source).unset()
        return f"this process does not have {', '.join(unset)} in its environment" if unset else ""

    async def _is_online(self, examined: Sequence[Source]) -> bool:
        """Whether the network works. Only reading a feed shows that: a hotel's sign-in page answers for every host."""
        asked = {host_asked(source) for source in examined}
        others = {host_asked(one): one for one in self._active if one.type == "feed" and as_fetched(one)}
        witnesses = [one for host, one in others.items() if host not in asked and not self._obstacle(one)]
        witnesses.sort(key=lambda one: (self._known.get(one.id) or SourceState()).covered_at or "", reverse=True)
        for source in witnesses[:_WITNESSES]:
            if not self._has_network:
                self._note(await self._visitor(source).own())
        return self._has_network

    def _note(self, visit: Visit) -> None:
        self._has_network |= bool(visit.feed) and not is_private_address(visit.end)

    def _request(self, source: Source) -> Request:
        return Request(source=source, limits=self._config.settings.limits, policy=self._config.settings.fetch)

    def _visitor(self, source: Source) -> Visitor:
        return Visitor(self._request(source), self._spacing, self._rejected, trusted=self._trusted)


def _with_duplicates(findings: Sequence[Finding], listed: Sequence[Source], active: set[str]) -> list[Finding]:
    """The findings, with those that lead to another source's feed turned into duplicates.

    A feed belongs to the source that lists it, or else to the source with the best evidence of having moved there.
    """
    owners: dict[str, list[str]] = defaultdict(list)
    for source in listed:
        owners[feed_key(source.url)].append(source.id)
    duplicates: dict[str, Finding] = {}
    for one in sorted(findings, key=lambda one: (not one.is_sure, -one.known)):
        if not one.leads_to:
            continue
        name, keys = one.source.id, [feed_key(url) for url in (one.change.get("url"), one.leads_to) if url]
        # Of two sources that lead to each other, one must stay.
        if others := [other for key in keys for other in owners[key] if other != name and other not in duplicates]:
            is_read = not active.isdisjoint(others)
            evidence = (*one.evidence, f"{others[0]} has that feed too" + ", but is paused" * (not is_read))
            duplicates[name] = Finding(one.source, "duplicate", evidence, one.is_sure and is_read)
        elif one.change:
            for key in keys:
                owners[key].append(name)
    return [duplicates.get(one.source.id, one) for one in findings]


def _scrubbed(finding: Finding) -> Finding:
    scrub = Secrets.of(as_fetched(finding.source) or finding.source).scrub
    evidence = (one_line(tokens_masked(scrub(one)))[:_SENTENCE_CHARS] for one in finding.evidence)
    return replace(finding, evidence=tuple(dict.fromkeys(evidence)))
