"""Normalises and validates the field values that a person types."""

import hashlib
import re
from collections.abc import Callable, Mapping
from contextlib import suppress

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator

from citesift.bibliography.identifiers import parse_doi, parse_nct_id, parse_pmid
from citesift.bibliography.reference_types import parse_reference_type
from citesift.limits import describe_excess, get_field_limit
from citesift.text import to_single_line
from screening.core.exceptions import ActionError
from screening.models.edit import EDITABLE_FIELD_LABELS, format_field_value

UNPAIRED_SURROGATE = re.compile("[\ud800-\udfff]")  # valid in JSON, but not in UTF-8
# Text that is copied from a PDF breaks in mid-sentence, and each line would show as a paragraph.
WRAPPED_LINE_BREAK = re.compile(r"(?<![.:?!])\n(?=[a-z\d(])")


class InvalidFieldsError(ActionError):
    def __init__(self, errors: Mapping[str, str]) -> None:
        super().__init__(" ".join(f"{name}: {message}" for name, message in errors.items()))
        self.errors = errors  # by field name


def parse_year(text: str) -> str:
    return text if re.fullmatch(r"(?:1[5-9]|2[01])[0-9]{2}", text) else ""


def parse_pmcid(text: str) -> str:
    match = re.fullmatch(r"(?:PMC)? ?([0-9]{1,9})", text.upper())
    return f"PMC{match[1]}" if match else ""


def parse_web_address(text: str) -> str:
    url = text if "://" in text else f"https://{text}"
    with suppress(ValidationError):
        URLValidator(["http", "https"])(url)
        return url
    return ""


# By field name: a parser that returns "" for invalid text, and the message for that case.
PARSERS: dict[str, tuple[Callable[[str], str], str]] = {
    "year": (parse_year, "Enter a year of four digits, such as 2021."),
    "doi": (parse_doi, "Enter a DOI, such as 10.1000/abc."),
    "pmid": (parse_pmid, "Enter a PMID, which is a number of up to nine digits."),
    "pmcid": (parse_pmcid, "Enter a PMCID, such as PMC1234567."),
    "nct_id": (parse_nct_id, "Enter a number such as NCT01234567."),
    "url": (parse_web_address, "Enter a web address, such as https://example.org/thesis."),
    "reference_type": (parse_reference_type, "Choose a reference type, such as “thesis”."),
}


def normalize_text(field_name: str, value: str | int | None) -> str:
    """Normalise whitespace, which browsers alter. Only an abstract keeps its line breaks."""
    text = UNPAIRED_SURROGATE.sub("\ufffd", format_field_value(value))
    if field_name != "abstract":
        return to_single_line(text)
    return "\n".join(filter(None, map(to_single_line, text.splitlines())))


def hash_value(field_name: str, value: str | int | None) -> str:
    """Return the digest by which a request names the value that it was based on."""
    return hashlib.sha256(normalize_text(field_name, value).encode()).hexdigest()[:24]


def clean_values(values: Mapping[str, str | int | None]) -> dict[str, str]:
    """Return `values` as they are to be stored, or raise InvalidFieldsError."""
    cleaned_values, errors = {}, {}
    for name, value in values.items():
        try:
            cleaned_values[name] = clean_value(name, normalize_text(name, value))
        except ActionError as error:
            errors[name] = str(error)
    if errors:
        raise InvalidFieldsError(errors)
    return cleaned_values


def clean_value(field_name: str, text: str) -> str:
    if field_name not in EDITABLE_FIELD_LABELS:
        raise ActionError(f"No such field. The fields are {', '.join(EDITABLE_FIELD_LABELS)}.")
    if len(text) > (limit := get_field_limit("citation", field_name)):
        raise ActionError(describe_excess("The record", field_name, len(text), limit))
    if field_name == "title" and not text:
        raise ActionError("A record needs a title.")
    if field_name == "abstract":
        return WRAPPED_LINE_BREAK.sub(" ", text)
    if not text or field_name not in PARSERS:
        return text
    parse_text, message = PARSERS[field_name]
    if parsed_text := parse_text(text):
        return parsed_text
    raise ActionError(message)
