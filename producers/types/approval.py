"""`approval`: fires when `watchline approve` records a decision, even a decision from before the watch was added."""

from watchline.events import times
from watchline.producers.source_type import Fields, Increment, Manifest, SourceQuery, SourceType

_FIRING = ("reviewed", "needs_reply")


class ApprovalFields(Fields, frozen=True):
    approval_id: str


async def check(query: SourceQuery[ApprovalFields]) -> Increment:
    name = query.fields.approval_id
    return Increment(
        [
            query.entry(
                f"{name}@{decision.decided_at}",
                f"{name}: {decision.status.replace('_', ' ')}" + (decision.by and f" by {decision.by}"),
                times.micros(decision.decided_at),
                summary=decision.note,
            )
            for decision in query.request.decisions
            if decision.status in _FIRING
        ]
    )


TYPE = SourceType(
    about="a decision recorded with `watchline approve`",
    manifest=Manifest(
        required=[["approval_id"]],
        identity=["approval_id"],
        checker_example={"approval_id": "release"},
        user_creatable=False,
    ),
    fields=ApprovalFields,
    check=check,
    is_local=True,
)
