"""The keys of a `json` watch."""

from typing import Self

from pydantic import field_validator, model_validator

from watchline.producers.web_fields import WebFields

PARTS = ("item_id", "item_title", "item_link", "item_date", "item_summary")


class JsonFields(WebFields, frozen=True):
    items: str = ""
    text: str = ""
    item_id: str = ""
    item_title: str = ""
    item_link: str = ""
    item_date: str = ""
    item_summary: str = ""
    next: str = ""

    @field_validator("items", "text", "next", *PARTS)
    @classmethod
    def _is_a_path(cls, path: str) -> str:
        if path := path.strip():
            from watchline.producers.types.json_api.paths import Paths  # Here, as every list of types imports this.

            Paths().read(path)
        return path

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if self.text and (other := next((key for key in ("items", "next", *PARTS) if getattr(self, key)), None)):
            raise ValueError(f"text picks one value, and {other} is for a list; remove one of them")
        return self
