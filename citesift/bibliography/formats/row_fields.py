"""Converts the cells of one table row to the raw fields of a record."""

import re

from citesift.bibliography.extra_fields import ExtraEntries
from citesift.bibliography.formats.author_lists import (
    normalize_author_list,
    split_concatenated_names,
)
from citesift.bibliography.formats.columns import ColumnLayout
from citesift.bibliography.formats.databases import ICTRP
from citesift.bibliography.formats.date_guard import DATE_LIKE_COLUMNS, unescape_date_like_cell
from citesift.bibliography.formats.dialects import RETRACTED
from citesift.bibliography.formats.fields import CLEANERS, clean_line, format_page_range
from citesift.bibliography.formats.headers import (
    EXTRA,
    ICTRP_TABLE,
    OPENALEX_TABLE,
    SOURCE_LINE,
    SPRINGER_TABLE,
    normalize_header,
)
from citesift.bibliography.formats.markup import remove_markup
from citesift.bibliography.formats.registrations import detect_registration, mark_registration
from citesift.bibliography.formats.source_lines import fill_from_source_line
from citesift.bibliography.identifiers import parse_accession_pmid
from citesift.bibliography.reference_types import parse_reference_type

_DATABASE_HEADERS = ("db", "database", "databasename", "nameofdatabase")
# The fields that `_normalize_details` reads.
_DETAIL_FIELDS = {
    "keywords",
    "publication_types",
    "registry_ids",
    "url",
    "accession_number",
    "nct_id",
}
_NUMBER_FIELDS = ("volume", "issue", "pages", "first_page", "last_page")
# These columns stay among the extra fields, and also fill the field in a row where it is blank.
_FIELD_BY_FALLBACK_HEADER = {
    **dict.fromkeys(("earlyaccessdate", "ea", "publicationdate", "datepublished"), "year"),
    **dict.fromkeys(("periodicalabbrev", "titlesecondary"), "journal"),
}
_LIST_SEPARATOR = re.compile(r"\s*[|\n]\s*")
_URL_SEPARATOR = re.compile(r"[;|,]?\s+(?=https?://)|[;|](?=https?://)")
_REGISTRY_PREFIX = re.compile(r"\b(?:CTgov|ICTRP) ")


class RowConverter:
    def __init__(self, layout: ColumnLayout, label_index: int | None) -> None:
        self.names, self.profile = layout.names, layout.profile
        self.index_by_header = {
            normalize_header(name): index for index, name in enumerate(layout.names)
        }
        self.single_columns = [
            (name, indices[0]) for name, indices in layout.fields.items() if len(indices) == 1
        ]
        self.multiple_columns = [item for item in layout.fields.items() if len(item[1]) > 1]
        self.extra_columns = [
            (layout.names[index], index)
            for index, name in enumerate(layout.list_column_fields(label_index))
            if name == EXTRA
        ]
        self.source_name = layout.names[layout.fields.get(SOURCE_LINE, [0])[0]]
        self.database_index = next(
            (self.index_by_header[key] for key in _DATABASE_HEADERS if key in self.index_by_header),
            None,
        )
        # CiteSift's own export holds values that are already normalised.
        self.is_verbatim = "extra_fields" in layout.fields
        unnormalized_fields = () if self.is_verbatim else layout.fields
        self.number_fields = [name for name in _NUMBER_FIELDS if name in unnormalized_fields]
        self.fallback_columns = [
            (_FIELD_BY_FALLBACK_HEADER[key], index)
            for name, index in self.extra_columns
            if (key := normalize_header(name)) in _FIELD_BY_FALLBACK_HEADER
        ]
        self.has_details = bool(self.profile.signatures or layout.fields.keys() & _DETAIL_FIELDS)
        has_date_guard = "citesift_id" in layout.names
        self.escaped_fields = layout.fields.keys() & DATE_LIKE_COLUMNS if has_date_guard else ()

    def convert_row(self, cells: list[str]) -> tuple[dict[str, str], ExtraEntries]:
        """Return the raw fields of `cells`, and the (header, cell) of the unmapped columns."""
        fields = {name: cells[index] for name, index in self.single_columns}
        for name, indices in self.multiple_columns:
            fields[name] = self._join_cells(name, indices, cells)
        extra_entries = [(name, cells[index]) for name, index in self.extra_columns if cells[index]]
        for name in self.number_fields:
            if fields[name].endswith(".0") and fields[name][:-2].isdigit():  # as pandas writes 4
                fields[name] = fields[name][:-2]
        for name, index in self.fallback_columns:
            if not fields.get(name, "").strip() and CLEANERS[name](cells[index]):
                fields[name] = cells[index]
        if "first_page" in fields or "last_page" in fields:
            pages = format_page_range(fields.pop("first_page", ""), fields.pop("last_page", ""))
            fields["pages"] = fields.get("pages") or pages
        if source_line := fields.pop(SOURCE_LINE, ""):
            fill_from_source_line(fields, source_line)
            if source_line != fields.get("journal"):
                extra_entries.append((self.source_name, source_line))
        for name in self.escaped_fields:
            fields[name] = unescape_date_like_cell(fields[name])
        if not self.is_verbatim:
            if authors := fields.get("authors"):
                if " and " in authors and fields.get("id", "").startswith("rayyan-"):
                    authors = authors.replace(" and ", "; ")
                fields["authors"] = normalize_author_list(authors)
            if self.has_details:
                self._normalize_details(fields, extra_entries, cells)
        return fields, extra_entries

    def _normalize_details(
        self, fields: dict[str, str], extra_entries: ExtraEntries, cells: list[str]
    ) -> None:
        _normalize_lists(fields)
        if "http" in fields.get("url", "")[4:]:
            fields["url"], *other_urls = _URL_SEPARATOR.split(fields["url"].strip())
            extra_entries += (("Link", url) for url in other_urls)
        if not fields.get("pmid") and ("url" in fields or "accession_number" in fields):
            fields["pmid"] = parse_accession_pmid(
                fields.get("accession_number", ""),
                self.get_database_cell(cells),
                fields.get("url", ""),
            )
        if self.profile.signatures:
            self._apply_profile(fields, cells)
        if "nct_id" in fields or "publication_types" in fields:
            _infer_reference_type(fields)

    def get_database_cell(self, cells: list[str]) -> str:
        if self.profile is ICTRP_TABLE:
            return ICTRP
        return "" if self.database_index is None else cells[self.database_index].strip()

    def _get_cell(self, cells: list[str], header: str) -> str:
        return cells[self.index_by_header[header]].strip() if header in self.index_by_header else ""

    def _join_cells(self, field_name: str, indices: list[int], cells: list[str]) -> str:
        if field_name == "abstract":
            return "\n".join(
                f"{self.names[index].replace('_', ' ').upper()}: {text}"
                for index in indices
                if (text := clean_line(remove_markup(cells[index])))
            )
        parts = (cells[index] for index in indices if cells[index].strip())
        return ("\n" if field_name == "notes" else "; ").join(parts)

    def _apply_profile(self, fields: dict[str, str], cells: list[str]) -> None:
        if self.profile is ICTRP_TABLE:
            if not clean_line(fields["title"]):
                fields["title"] = self._get_cell(cells, "scientifictitle")
            mark_registration(
                fields, self._get_cell(cells, "trialid"), self._get_cell(cells, "secondaryid")
            )
        elif self.profile is SPRINGER_TABLE:
            fields["authors"] = split_concatenated_names(fields.get("authors", ""))
        elif (
            self.profile is OPENALEX_TABLE
            and self._get_cell(cells, "isretracted").lower() == "true"
        ):
            types = f"{fields.get('publication_types', '')}; {RETRACTED}"
            fields["publication_types"] = types.lstrip("; ")


def _normalize_lists(fields: dict[str, str]) -> None:
    for name in ("keywords", "publication_types"):
        if (cell := fields.get(name)) and ("\n" in cell or "|" in cell):
            fields[name] = _LIST_SEPARATOR.sub("; ", cell.strip()).replace(";; ", "; ")
    if registry_ids := fields.get("registry_ids"):
        fields["registry_ids"] = _REGISTRY_PREFIX.sub("", registry_ids)


def _infer_reference_type(fields: dict[str, str]) -> None:
    if not fields.get("reference_type"):
        first_type = fields.get("publication_types", "").partition(";")[0]
        fields["reference_type"] = parse_reference_type(first_type)
    detect_registration(fields)
