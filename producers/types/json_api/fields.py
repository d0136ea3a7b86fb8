"""The keys of a `json` watch."""

import re
from typing import Self

from pydantic import field_validator, model_validator

from watchline.producers.web_fields import WebFields

PARTS = ("item_id", "item_title", "item_link", "item_date", "item_summary")
_FIELD = re.compile(r"(?:[$@]\S*\.|(?=\w+_))([\w-]+)")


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

    @field_validator("ignore", mode="before")
    @classmethod
    def _is_no_path(cls, rules: object) -> object:
        for rule in rules if isinstance(rules, list | tuple) else [rules]:
            if isinstance(rule, str) and (path := _FIELD.fullmatch(rule.strip())):
                raise ValueError(f"it takes a pattern, not a path; to ignore that field, write '/{path[1]}: [^;]*/'")
        return rules

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if self.text and (other := next((key for key in ("items", "next", *PARTS) if getattr(self, key)), None)):
            raise ValueError(f"text picks one value, and {other} is for a list; remove one of them")
        return self
