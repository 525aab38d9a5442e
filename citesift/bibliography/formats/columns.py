"""Maps a table's columns to record fields, by their headers and the user's choices."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from citesift.bibliography.formats.headers import (
    COLUMN_FIELDS,
    EXTRA,
    ICTRP_TABLE,
    IGNORED,
    SOURCE_LINE,
    TableProfile,
    find_profile,
    normalize_header,
)
from citesift.bibliography.formats.parse_result import (
    AmbiguousTitleColumnError,
    ParseError,
    ReadOptions,
    TableOptions,
)
from citesift.text import to_single_line

# Every column with a header of one of these fields is read. Other fields take the best column.
_DETECTED_MULTI_COLUMN_FIELDS = {"keywords", "notes", "issn", "isbn", "registry_ids", IGNORED}
# The fields that a user may give several columns.
MULTI_COLUMN_FIELDS = _DETECTED_MULTI_COLUMN_FIELDS | {
    *("abstract", "authors", "publication_types", "language", EXTRA)
}


@dataclass(frozen=True)
class ColumnLayout:
    names: list[str]
    fields: dict[str, list[int]]  # column indices; the cells of several columns are joined
    label_indices: list[int]  # columns that may hold decisions, in order of preference
    ignored_indices: list[int] = field(default_factory=list)
    profile: TableProfile = field(default_factory=TableProfile)

    def list_column_fields(self, label_index: int | None) -> list[str]:
        """Return each column's key of COLUMN_FIELDS, given the column that has the decisions."""
        indices_by_field = self.fields | {IGNORED: self.ignored_indices}
        field_by_index: dict[int | None, str] = {
            index: name for name, indices in indices_by_field.items() for index in indices
        }
        field_by_index[label_index] = "label"
        return [field_by_index.get(index, EXTRA) for index in range(len(self.names))]


def score_header(row: Sequence[str], options: ReadOptions) -> int:
    """Return the number of fields that `row` has headers for, plus 2 for a title column."""
    keys = {normalize_header(cell) for cell in row if len(cell) < 100}
    if isinstance(options, TableOptions):
        return sum(
            not keys.isdisjoint(map(normalize_header, names)) for names in options.headers.values()
        )
    header_map = find_profile(keys).build_header_map()
    fields = {header_map[key][0] for key in keys if key in header_map} - {EXTRA, IGNORED}
    selected_titles = [name for name, choice in options.column_fields.items() if choice == "title"]
    has_selected_title = any(
        name and normalize_header(name) in keys for name in (options.title_column, *selected_titles)
    )
    return len(fields) + 2 * ("title" in fields or has_selected_title)


def build_citation_layout(header: Sequence[str], options: ReadOptions) -> ColumnLayout:
    """Return the layout of `header`. It lacks a title field if `check_title_column` would fail."""
    names = _make_unique_names(header)
    keys = [normalize_header(cell) for cell in header]
    profile = find_profile(keys)
    choices = {
        index: choice
        for name, choice in options.column_fields.items()
        if (index := find_column(names, name)) is not None
    }
    if (title_index := _find_selected_column(names, options.title_column)) is not None:
        choices = {index: choice for index, choice in choices.items() if choice != "title"}
        choices[title_index] = "title"
    if (label_index := _find_selected_column(names, options.label_column)) is not None:
        choices = {index: choice for index, choice in choices.items() if choice != "label"}
        choices[label_index] = "label"
    elif options.label_column:
        raise ParseError(describe_missing_column(options.label_column, names))

    fields = _detect_fields(names, keys, profile)
    if options.title_column:
        fields.pop("title", None)
    for name, indices in fields.items():
        fields[name] = [index for index in indices if index not in choices]
    for index, choice in sorted(choices.items()):
        previous_indices = fields.get(choice, []) if choice in MULTI_COLUMN_FIELDS else []
        fields[choice] = [*previous_indices, index]
    fields.pop(EXTRA, None)
    label_indices, ignored_indices = fields.pop("label", []), fields.pop(IGNORED, [])
    fields = {name: indices for name, indices in fields.items() if indices}
    return ColumnLayout(names, fields, label_indices, ignored_indices, profile)


def check_column_choices(column_fields: Mapping[str, str]) -> None:
    """Raise ParseError if two columns are mapped to a field that takes only one."""
    names_by_field: dict[str, str] = {}
    for name, choice in column_fields.items():
        if choice not in MULTI_COLUMN_FIELDS and names_by_field.setdefault(choice, name) != name:
            raise ParseError(
                f"“{names_by_field[choice]}” and “{name}” are both read as "
                f"“{COLUMN_FIELDS[choice]}”, which takes one column. Change one of them."
            )


def check_title_column(header: Sequence[str], layout: ColumnLayout, options: ReadOptions) -> None:
    if "title" in layout.fields:
        return
    if options.title_column:
        message = describe_missing_column(options.title_column, layout.names)
    else:
        title_count = sum(normalize_header(cell) == "title" for cell in header)
        subject = "More than one column" if title_count > 1 else "No column"
        message = (
            f"{subject} is headed “title”. Choose the column that holds the titles: "
            f"{format_column_names(layout.names)}."
        )
    raise AmbiguousTitleColumnError(message, layout.names)


def _detect_fields(
    names: list[str], keys: list[str], profile: TableProfile
) -> dict[str, list[int]]:
    """Map each field to the indices of the columns whose headers name it."""
    header_map = profile.build_header_map()
    fields: dict[str, list[int]] = {}
    for (name, _), index in sorted(
        (header_map[key], index) for index, key in enumerate(keys) if key in header_map
    ):
        fields.setdefault(name, []).append(index)
    if "title" in fields and keys.count(keys[fields["title"][0]]) > 1:
        del fields["title"]
    if "nct_id" in fields and "nct_id" not in names and fields.keys() & {"journal", "doi", "pmid"}:
        # These are papers that cite a trial, not its registration.
        fields.setdefault("registry_ids", []).extend(fields.pop("nct_id"))
    if "volume" not in fields and "issue" in fields and keys[fields["issue"][0]] == "number":
        del fields["issue"]
    if {"journal", "volume"} <= fields.keys() and SOURCE_LINE not in profile.headers:
        fields.pop(SOURCE_LINE, None)
    multi_column_fields = {*_DETECTED_MULTI_COLUMN_FIELDS, "label"}
    if profile is ICTRP_TABLE:
        multi_column_fields.add("abstract")
    return {
        name: indices if name in multi_column_fields else indices[:1]
        for name, indices in fields.items()
    }


def _find_selected_column(names: list[str], header: str) -> int | None:
    return find_column(names, header) if header else None


def build_custom_layout(header: Sequence[str], options: TableOptions) -> ColumnLayout:
    names, keys, fields = (
        _make_unique_names(header),
        [normalize_header(cell) for cell in header],
        {},
    )
    for field_index, (field_name, headers) in enumerate(options.headers.items()):
        indices = [index for name in headers if (index := find_column(names, name)) is not None]
        if indices and keys.count(keys[indices[0]]) > 1 and headers != (names[indices[0]],):
            raise ParseError(
                f"More than one column is headed “{names[indices[0]]}”. Rename all but one."
            )
        if indices:
            fields[field_name] = indices[:1]
        elif field_index < 2 or len(headers) == 1:
            raise ParseError(
                f"No column is headed “{headers[0]}”. Rename the {field_name} column, or say "
                f"which of these it is: {format_column_names(names)}."
            )
    return ColumnLayout(names, fields, list(fields.values())[1])


def find_column(names: list[str], header: str) -> int | None:
    """Return the index of `header` in `names`, preferring an exact match, or None."""
    if header in names:
        return names.index(header)
    return next(
        (
            index
            for index, name in enumerate(names)
            if normalize_header(name) == normalize_header(header)
        ),
        None,
    )


def describe_missing_column(header: str, names: list[str]) -> str:
    return f"There is no column “{header}”. Choose one of: {format_column_names(names)}."


def format_column_names(names: list[str]) -> str:
    return ", ".join(f"“{name[:40]}”" for name in names[:30]) + (", …" if names[30:] else "")


def _make_unique_names(header: Sequence[str]) -> list[str]:
    name_counts: Counter[str] = Counter()
    names = []
    for column_number, cell in enumerate(header, 1):
        name = to_single_line(cell)[:100] or f"Column {column_number}"
        name_counts[name] += 1
        names.append(name if name_counts[name] == 1 else f"{name} ({name_counts[name]})")
    return names
