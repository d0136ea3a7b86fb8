"""What every `claims` command does around its own work: check pending claims, then tell routes and subscribers."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from watchline.app.application import Watchline
from watchline.features.claims.cited import EvidenceFolder, row
from watchline.features.claims.events import ClaimChecked, ClaimSubmitted
from watchline.features.claims.evidence import evidence_table, excerpts
from watchline.features.claims.policy import check
from watchline.features.claims.projection import Claims, Standing
from watchline.features.claims.review_case import Case, case_of
from watchline.features.llm.settings import JudgeSettings
from watchline.projections.read_model import ReadModel, Store

_BATCH = 100


class ClaimService:
    def __init__(self, app: Watchline, store: Store) -> None:
        self.workspace = app.workspace
        self.store = store
        self.settings = app.settings
        self._places: dict[str, EvidenceFolder] = {}

    def place(self, claim: ClaimSubmitted, repo: str | None = None) -> EvidenceFolder:
        if (repo := repo or claim.repo) not in self._places:
            self._places[repo] = EvidenceFolder(self.workspace.root / repo)
        return self._places[repo]

    def check(self, standing: Standing, repo: str | None = None) -> ClaimChecked:
        """What the policy says of the evidence as it is now. It records nothing, and holds no lock."""
        try:
            table = evidence_table(standing.claim, self.place(standing.claim, repo))
        except Exception as error:
            # Every claims command comes here first, so one claim's odd evidence must not stop them all.
            problem = f"it could not be read: {type(error).__name__}: {error}".encode(errors="replace").decode()
            table = [row("evidence", "", "unchecked", problem[:300], None)]
        return check(standing.submitted, table)

    def case(self, standing: Standing, spec: str | None = None) -> Case:
        """What a reviewer is shown."""
        budget = JudgeSettings.of(self.settings).context_chars
        found = excerpts(standing.claim, self.place(standing.claim), 4 * budget)  # A character takes up to four bytes.
        return case_of(standing, self.check(standing), found, spec, budget)

    def check_pending(self) -> None:
        """Give the policy's verdict to each claim that lacks one."""
        pending = self.store.read(_unchecked)
        for start in range(0, len(pending), _BATCH):
            verdicts = [(one, self.check(one)) for one in pending[start : start + _BATCH]]
            self.store.write(partial(_still_pending, verdicts))


def _unchecked(state: ReadModel) -> list[Standing]:
    return Claims(state.log).unchecked()


def _still_pending(verdicts: list[tuple[Standing, ClaimChecked]], state: ReadModel) -> tuple[list[ClaimChecked], None]:
    """Another command may have been quicker, or the log restored, while the evidence was read."""
    now = ((Claims(state.log).get(before.id), before, verdict) for before, verdict in verdicts)
    return [
        verdict for one, before, verdict in now if one and not one.checked and one.submitted == before.submitted
    ], None


@contextmanager
def open_claims(app: Watchline, *, writes: bool) -> Iterator[ClaimService]:
    """Print results inside the block: Redis or a slow receiver then cannot keep them from the user."""
    if not writes and (app.store.is_private or not app.read(_unchecked)):
        yield ClaimService(app, app.store)
        return
    with app.recording() as store:
        service = ClaimService(app, store)
        service.check_pending()
        yield service
