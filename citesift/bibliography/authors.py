"""Tells group authors from people, and splits a person's name for the formats that need its parts.

In `Record.authors`, a group that `is_group_name` would take for a person ends with a comma, as it
does in EndNote.
"""

import re

_GROUP_WORD = re.compile(
    r"\b(?:group|consortium|investigators|collaborat\w+|committee|society|association|team|panel|"
    r"organi[sz]ation|institutes?|network|study|trial|trialists|council|university|department|"
    r"ministry|cent(?:re|er)s?|college|agency|academy|foundation|federation|administration|"
    r"commission|hospital|initiative|project|program(?:me)?|services?|alliance|office|bureau|"
    r"task ?force|working|inc|ltd|gmbh|for|and)\b",
    re.I,
)
_MAX_SURNAME_WORDS = 4
# "Griffin DK", "van der Berg A.B." and "Li X.-Y."
_TRAILING_INITIALS = re.compile(
    r"([^,]*[^\W\d_]) ((?:[A-ZÀ-Þ]\.?[ -]?){1,4}(?: (?:Jr|Sr|\d[a-z]{2})\.?)?)"
)
_PARTICLES = {"van", "von", "der", "den", "de", "del", "della", "di", "da", "dos", "la", "le", "el"}


def split_authors(authors: str) -> list[str]:
    return [name for name in authors.split("; ") if name]


def is_group_name(name: str) -> bool:
    """Return whether `name` is an organisation, or another name that has no parts."""
    if name.endswith(","):
        return True
    surname, comma, _ = name.partition(",")
    if " " not in surname:
        return not comma
    if _GROUP_WORD.search(name):
        # "Hospital A." is a person, and "Study Group B" is not.
        return bool(comma) or surname.count(" ") > 1 or not has_trailing_initials(name)
    return not comma and surname.count(" ") > _MAX_SURNAME_WORDS


def mark_group_name(name: str) -> str:
    """Return the group `name` in the form that `is_group_name` recognises."""
    name = name.rstrip(", ")
    return name if not name or is_group_name(name) else f"{name},"


def normalize_group_markers(authors: str) -> str:
    """Remove the trailing comma from each name that `is_group_name` recognises without it."""
    if ",;" not in authors and not authors.endswith(","):
        return authors
    names = split_authors(authors)
    return "; ".join(mark_group_name(name) if name.endswith(",") else name for name in names)


def has_trailing_initials(name: str) -> bool:
    return bool(_TRAILING_INITIALS.fullmatch(name))


def split_personal_name(name: str) -> tuple[str, str]:
    """Return the family name and the given names of a person's `name`, in any usual order."""
    if "," in name:
        family_name, _, given_names = name.partition(",")
        return family_name.strip(), given_names.strip()
    if match := _TRAILING_INITIALS.fullmatch(name):
        return match[1], match[2]
    words = name.split()
    start_index = next(
        (index for index, word in enumerate(words) if index and word in _PARTICLES), len(words) - 1
    )
    return " ".join(words[start_index:]), " ".join(words[:start_index])
