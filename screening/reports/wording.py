"""Formats counts with their nouns and verbs, for the methods text."""

from django.template.defaultfilters import pluralize


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{pluralize(count)}"


def format_count_with_verb(count: int) -> str:
    return f"{count:,} was" if count == 1 else f"{count:,} were"
