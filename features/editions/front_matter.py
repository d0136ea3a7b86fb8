"""Markdown that starts with a block of YAML."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import yaml

from watchline.events.errors import FileError

_BLOCK = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class MarkdownFile:
    head: str
    """The front matter with its `---` lines, as written. Empty if there is none."""
    body: str

    @classmethod
    def of(cls, text: str) -> "MarkdownFile":
        end = block.end() if (block := _BLOCK.match(text)) else 0
        return cls(text[:end], text[end:])

    @property
    def first_line(self) -> int:
        """The number, in the file, of the body's first line."""
        return self.head.count("\n") + 1

    def fields(self, path: Path) -> dict[str, Any]:
        """Parse the front matter. Keys become lower case with dashes. Scalars stay text, even `no` and `010`."""
        if not (block := _BLOCK.match(self.head)):
            return {}
        start = self.head.count("\n", 0, block.start(1)) + 1
        try:
            found = yaml.load(block[1], yaml.BaseLoader) or {}
        except (yaml.YAMLError, RecursionError) as error:
            line = start + mark.line if (mark := getattr(error, "problem_mark", None)) else start
            fix = "write `key: value`, and put quotes round a value that holds a colon"
            raise FileError(path, line, f"the front matter is not valid YAML; {fix}") from None
        if not isinstance(found, dict):
            raise FileError(path, start, "the front matter is not a list of fields; write `key: value` on each line")
        return {re.sub(r"[\s_]+", "-", key.strip().lower()): value for key, value in found.items()}


def digest(body: str) -> str:
    """The hash that ties a verdict or an answer to one version of a text."""
    return f"sha256:{sha256(body.encode(errors='replace')).hexdigest()}"


class _Dumper(yaml.SafeDumper):
    """Writes dates without quotes, as people do."""

    yaml_implicit_resolvers = {  # noqa: RUF012 - the base class's own attribute
        first: [one for one in resolvers if not one[0].endswith(":timestamp")]
        for first, resolvers in yaml.SafeDumper.yaml_implicit_resolvers.items()
    }


def with_front_matter(fields: Mapping[str, object], body: str) -> str:
    head = yaml.dump(dict(fields), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 20)
    return f"---\n{head}---\n{body}"
