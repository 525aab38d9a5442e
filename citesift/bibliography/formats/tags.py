"""Moves a record's tagged values into fields. The values that remain are its extra fields."""

import re

from citesift.bibliography.extra_fields import ExtraEntries

Tags = dict[str, list[str]]  # a record's non-empty values by tag, each with its line breaks
Fields = dict[str, str]

_SEPARATOR_BY_FIELD = {
    **dict.fromkeys(("authors", "keywords", "publication_types", "language"), "; "),
    **dict.fromkeys(("issn", "isbn", "registry_ids"), "; "),
    **dict.fromkeys(("abstract", "notes"), "\n"),
}


def get_first_value(tags: Tags, tag_names: str) -> str:
    for name in tag_names.split():
        if values := tags.get(name):
            return values[0]
    return ""


def join_values(tags: Tags, tag_names: str) -> str:
    values: list[str] = []
    for name in tag_names.split():
        if name in tags:
            values += tags[name]
    return " ".join(values)


def take_first_value(tags: Tags, tag_names: str) -> str:
    """Remove and return the first value of the first of `tag_names` that has one, or ""."""
    for name in tag_names.split():
        if values := tags.get(name):
            return values.pop(0)
    return ""


def take_match(tags: Tags, tag_names: str, pattern: re.Pattern[str]) -> str:
    """Remove and return the first value of `tag_names` that `pattern` matches whole, or ""."""
    for name in tag_names.split():
        for value in tags.get(name, ()):
            if pattern.fullmatch(value):
                tags[name].remove(value)
                return value
    return ""


class FieldMap:
    """Each field's tags in order of preference, given as text in which "+" combines tags."""

    def __init__(self, tags_by_field: dict[str, str]) -> None:
        self.empty_fields = dict.fromkeys(tags_by_field, "")
        self.choices = {
            name: [choice.split("+") for choice in tag_names.split()]
            for name, tag_names in tags_by_field.items()
        }
        self.field_by_tag = {
            tag: name
            for name, choices in self.choices.items()
            for choice in choices
            for tag in choice
        }

    def take_fields(self, tags: Tags) -> Fields:
        """Remove the values of each field from `tags`, and return them.

        The values of a list field, the abstract and the notes are joined. Other fields take one.
        """
        fields = self.empty_fields.copy()
        tags_by_field: dict[str, list[str]] = {}
        for tag, values in tags.items():
            if values and tag in self.field_by_tag:
                tags_by_field.setdefault(self.field_by_tag[tag], []).append(tag)
        for name, present_tags in tags_by_field.items():
            tag, separator = present_tags[0], _SEPARATOR_BY_FIELD.get(name)
            if len(present_tags) > 1 or not (separator or len(tags[tag]) == 1):
                fields[name] = self._take_preferred_value(tags, name, present_tags)
            elif separator:
                fields[name] = separator.join(tags.pop(tag))
            elif _is_partly_read(name, tags[tag][0]):
                fields[name] = tags[tag][0]
            else:
                fields[name] = tags.pop(tag)[0]
        return fields

    def _take_preferred_value(self, tags: Tags, name: str, present_tags: list[str]) -> str:
        choice = next(
            chosen_tags
            for choice in self.choices[name]
            if (chosen_tags := [tag for tag in choice if tag in present_tags])
        )
        if separator := _SEPARATOR_BY_FIELD.get(name):
            text = separator.join([value for tag in choice for value in tags.pop(tag)])
        elif _is_partly_read(name, text := tags[choice[0]][0]):
            return text
        for tag in tags.keys() & present_tags:
            tags[tag] = [value for value in tags[tag] if value != text]
        return text


def _is_partly_read(field_name: str, value: str) -> bool:
    """Return whether `value` is a date, whose month and day must stay in the extra fields."""
    return field_name == "year" and len(value.rstrip("/")) > 4


def list_remaining_entries(tags: Tags, prefix: str) -> ExtraEntries:
    return [(prefix + tag, value) for tag, values in tags.items() for value in values]
