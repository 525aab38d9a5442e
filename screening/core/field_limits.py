"""Applies the field limits to the arguments of an action."""

from citesift.limits import LimitError, check_field_lengths
from screening.core.exceptions import ActionError


def check_input_lengths(model_name: str, subject: str, /, **values: str) -> None:
    """Raise ActionError if one of `values` exceeds the limit of its field of `model_name`."""
    try:
        check_field_lengths(model_name, values, subject)
    except LimitError as error:
        raise ActionError(str(error)) from error
