"""The keys of a `page` watch."""

import re
from typing import Self

from pydantic import ValidationInfo, field_validator, model_validator

from watchline.producers.source_type import Strings
from watchline.producers.web_fields import WebFields
from watchline.text.selectors import compiled_selector

PARTS = ("item_title", "item_link", "item_date", "item_summary")
LIST_KEYS = (*PARTS, "item_id", "sections", "next")
_HOST_AND_PATH = re.compile(r"(?:https?://)?((?:[\w.-]+|\[[0-9a-f:]+\])(?::\d+)?)?((?:/[^?#]*)?)", re.I)


class PageFields(WebFields, frozen=True):
    items: str = ""
    text: str = ""
    item_title: str = ""
    item_link: str = ""
    item_date: str = ""
    item_summary: str = ""
    item_id: str = ""
    sections: bool = False
    next: str = ""
    render: bool = False
    render_host: Strings = ()
    render_skip: Strings = ()
    open_ended: bool = False

    @field_validator("items", "text", "item_id", "next", *PARTS)
    @classmethod
    def _is_a_selector(cls, selector: str) -> str:
        try:
            if selector:
                compiled_selector(selector)
        except ValueError as error:
            raise ValueError(f'not a CSS selector that can be used ({error}); write one such as "main li"') from None
        return selector

    @field_validator("render_host", "render_skip")
    @classmethod
    def _are_hosts(cls, written: tuple[str, ...], field: ValidationInfo) -> tuple[str, ...]:
        """In `render_skip`, an address with a path stands for the path."""
        takes_paths, kept = field.field_name == "render_skip", []
        for one in map(str.strip, written):
            parts = _HOST_AND_PATH.fullmatch(one)
            if parts and takes_paths and parts[2].strip("/"):
                kept.append(parts[2])
            elif parts and parts[1]:
                kept.append(parts[1].lower())
            else:
                raise ValueError(f'write each host in full, such as "cdn.example.com"{", or a /path" * takes_paths}')
        return tuple(kept)

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if self.text and (other := next((key for key in ("items", *LIST_KEYS) if getattr(self, key)), None)):
            raise ValueError(f"text picks one block, and {other} is for a list; remove one of them")
        if not self.items and (part := next((key for key in LIST_KEYS if getattr(self, key)), None)):
            raise ValueError(f"{part} {'picks part of an item' if part in PARTS else 'is for a list'}; add items")
        if not self.render and (self.render_host or self.render_skip):
            raise ValueError("render_host and render_skip are for a page's scripts; add render = true")
        return self
