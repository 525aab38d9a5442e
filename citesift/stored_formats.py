"""Explicit schemas for stored JSON objects, so that no rename in Python can change a format."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from types import UnionType
from typing import Any

REQUIRED: Any = object()


class StoredFormatError(ValueError):
    """Stored or uploaded data does not match its schema."""


@dataclass(frozen=True)
class StoredField:
    key: str  # in the stored object; never changes once released
    type: "type | UnionType" = object  # of the JSON value
    attribute: str = ""  # the Python name, where it differs from `key`
    default: Any = REQUIRED  # for objects that were stored before the field existed

    @property
    def name(self) -> str:
        return self.attribute or self.key


class StoredSchema:
    def __init__(self, description: str, *fields: StoredField) -> None:
        """`description` names the object in error messages, as in "a label"."""
        self.description, self.fields = description, fields

    def __iter__(self) -> Iterator[StoredField]:
        return iter(self.fields)

    def dump_object(self, instance: object) -> dict[str, Any]:
        """Return the attributes of `instance` under their stored keys."""
        return {field.key: getattr(instance, field.name) for field in self}

    def load_values(self, stored: object) -> dict[str, Any]:
        """Return the values of `stored` under their Python names. Unknown keys are ignored."""
        if not isinstance(stored, Mapping):
            raise StoredFormatError(f"{self.description} is not a JSON object")
        values = {}
        for field in self:
            value = stored.get(field.key, REQUIRED)
            if value is REQUIRED:
                if field.default is REQUIRED:
                    raise StoredFormatError(f"{self.description} lacks “{field.key}”")
                value = copy(field.default)
            elif not isinstance(value, field.type):
                raise StoredFormatError(f"“{field.key}” of {self.description} has the wrong type")
            values[field.name] = value
        return values
