"""A `[[view]]` of `watchline.toml`: a query with a name."""

from pydantic import BaseModel

from watchline.consumers.classifier.rules import Name


class SavedView(BaseModel, frozen=True, extra="forbid"):
    name: Name
    query: str
