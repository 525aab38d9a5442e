"""Validates an archive's values against the model fields that will store them."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, TypeVar

from django.core.exceptions import ValidationError
from django.db import models

from citesift.limits import get_field_limit
from citesift.stored_formats import StoredFormatError, StoredSchema

INTEGER_LIMIT = 2**31  # exclusive, as for PostgreSQL's `integer`
# `Field.to_python` alone would turn any JSON value into text, and 1.5 or true into 1.
JSON_TYPES: dict[type[models.Field], type] = {
    models.BooleanField: bool,
    models.CharField: str,
    models.DateTimeField: str,
    models.IntegerField: int,
    models.TextField: str,
}
ModelType = TypeVar("ModelType", bound=models.Model)


def list_field_limits(model: type[models.Model], schema: StoredSchema) -> dict[str, int]:
    """Return the limit in characters of each text field of `schema`, by its stored key."""
    field_limits = {}
    for stored_field in schema:
        field = model._meta.get_field(stored_field.name)
        if isinstance(field, models.CharField | models.TextField):
            limit = get_field_limit(str(model._meta.model_name), field.name)
            field_limits[stored_field.key] = min(limit, field.max_length or limit)
    return field_limits


def build_instance(model: type[ModelType], values: Mapping[str, Any], **trusted: Any) -> ModelType:
    """Return an unsaved `model`, after checking each of `values` against the field of its name."""
    cleaned = {name: clean_value(model, name, value) for name, value in values.items()}
    return model(**cleaned, **trusted)


def clean_value(model: type[models.Model], name: str, value: Any) -> Any:
    """Convert the JSON `value` for the field `name` of `model`, or raise StoredFormatError."""
    field: Any = model._meta.get_field(name)
    if value is not None and get_json_type(field) not in (None, type(value)):
        raise StoredFormatError(f"“{name}” has the wrong type")
    if isinstance(value, int) and abs(value) >= INTEGER_LIMIT:
        raise StoredFormatError(f"“{name}” is too large")
    try:
        value = field.to_python(value)
        if field.choices or (value is None and not field.null):
            field.validate(value, None)
    except ValidationError as error:
        raise StoredFormatError(f"“{name}” is invalid: {' '.join(error.messages)}") from error
    if isinstance(value, datetime) and value.tzinfo:
        try:
            return value.astimezone(UTC)
        except OverflowError as error:
            raise StoredFormatError(f"“{name}” is out of range") from error
    return value


def get_json_type(field: models.Field) -> type | None:
    """Return the type of JSON value that `field` requires, or None if it takes several."""
    if field.default in (dict, list):
        return field.default
    return next((JSON_TYPES[base] for base in type(field).__mro__ if base in JSON_TYPES), None)


def map_reference(
    model: type[models.Model], name: str, value: Any, id_map: Mapping[int, int], file_name: str
) -> int | list[int] | None:
    """Translate `value` from the ids of the file `file_name` to this site's, by `id_map`.

    The field `name` of `model` is a foreign key, or a JSON field that holds a list of ids.
    """
    field: Any = model._meta.get_field(name)
    if value is None and field.null:
        return None
    is_list = isinstance(field, models.JSONField)
    archive_ids = value if is_list else [value]
    if not isinstance(archive_ids, list) or any(type(item) is not int for item in archive_ids):
        raise StoredFormatError(f"“{name}” is not {'a list of ids' if is_list else 'an id'}")
    for archive_id in archive_ids:
        if archive_id not in id_map:
            raise StoredFormatError(f"“{name}” is not among its {file_name}: {archive_id}")
    return [id_map[archive_id] for archive_id in archive_ids] if is_list else id_map[value]
