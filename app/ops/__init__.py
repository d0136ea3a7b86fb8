"""Operators' queries of the log and of Redis. Each returns plain data, for a table or for JSON."""

from typing import Any

Row = dict[str, Any]
