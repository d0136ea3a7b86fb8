"""A setting that takes a list also takes one value by itself."""

from pydantic import BeforeValidator

ONE_OR_MANY = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
