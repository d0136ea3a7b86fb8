"""`push`: a source to which programs send items. `app/push/` takes them in."""

from typing import Annotated, NoReturn

from pydantic import AfterValidator

from watchline.events.errors import SourceError
from watchline.producers.source_type import Fields, Manifest, SourceQuery, SourceType
from watchline.system.signatures import only_named


class PushFields(Fields, frozen=True):
    secret: Annotated[str, AfterValidator(only_named)] = ""
    """Without a secret, the source accepts no `POST`."""


async def check(query: SourceQuery[PushFields]) -> NoReturn:
    raise SourceError("a push source is never fetched; send it items with `watchline emit item`", "misconfig")


TYPE = SourceType(
    about="items that programs send, with `watchline emit` or a signed POST",
    manifest=Manifest(required=[[]], identity=["id"], checker_example={"secret": "${PUSH_KEY}"}),
    fields=PushFields,
    check=check,
    is_local=True,
)
