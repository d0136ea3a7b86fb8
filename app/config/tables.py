"""The tables that features add to `watchline.toml`."""

from functools import cache
from typing import Any, ClassVar, Self, TypeVar, cast

from pydantic import BaseModel, create_model

from watchline import plugins

M = TypeVar("M", bound=BaseModel)


class SettingsTable(BaseModel, frozen=True, extra="forbid"):
    """The base class of a feature's table. Each field needs a default, since the file may leave the table out."""

    table: ClassVar[str]

    @classmethod
    def of(cls, settings: BaseModel) -> Self:
        return cast(Self, getattr(settings, cls.table))


@cache
def with_feature_tables(model: type[M]) -> type[M]:
    tables: dict[str, Any] = {one.table: (one, one()) for one in plugins.subclasses("settings", SettingsTable)}
    return create_model(model.__name__, __base__=model, **tables)
