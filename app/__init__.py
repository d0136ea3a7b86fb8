"""Watchline: never loses an item silently, never records one twice, and can show why."""

__version__ = "0.1.0"

__all__ = ["__version__"]
