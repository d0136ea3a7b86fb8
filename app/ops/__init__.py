"""What an operator asks of the log and of Redis. Each answer is plain data, for a table or for JSON."""

from typing import Any

Row = dict[str, Any]
