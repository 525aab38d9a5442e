from dataclasses import replace
from typing import Any

from django import forms

from citesift.bibliography.formats.columns import check_column_choices
from citesift.bibliography.formats.headers import COLUMN_FIELDS, get_common_field
from citesift.bibliography.formats.parse_result import ColumnSummary
from citesift.bibliography.readers import ParseError, ReadOptions, TableSummary

MAX_EDITABLE_COLUMNS = 500  # Django accepts 1,000 fields in a request


class ColumnMappingForm(forms.Form):
    """Has one choice for each column name of `tables`, which were read with `options`."""

    def __init__(self, tables: list[TableSummary], options: ReadOptions, data: Any = None) -> None:
        super().__init__(data)
        self.tables, self.options = tables, options
        columns_by_name: dict[str, ColumnSummary] = {}
        for table in sorted(tables, key=lambda table: not table.is_read):
            for column in table.columns:
                if any(column.samples) or column.field == "title":
                    columns_by_name.setdefault(column.name, column)
        columns = list(columns_by_name.values())[:MAX_EDITABLE_COLUMNS]
        self.columns = {f"column_{index}": column for index, column in enumerate(columns)}
        for key, column in self.columns.items():
            self.fields[key] = forms.ChoiceField(
                label=column.name, choices=list(COLUMN_FIELDS.items()), initial=column.field
            )

    def list_rows(self) -> list[tuple[forms.BoundField, ColumnSummary]]:
        return [(self[key], column) for key, column in self.columns.items()]

    def list_unlisted_names(self) -> list[str]:
        listed_names = {column.name for column in self.columns.values()}
        names = (column.name for table in self.tables for column in table.columns)
        return [name for name in dict.fromkeys(names) if name not in listed_names]

    def clean(self) -> None:
        if self.errors:
            raise forms.ValidationError("Choose what each column holds from its list.")
        choices = self.get_choices()
        if "title" not in choices.values():
            raise forms.ValidationError("Choose the column that holds the titles.")
        for table in self.tables:
            names = (column.name for column in table.columns if column.name in choices)
            try:
                check_column_choices({name: choices[name] for name in names})
            except ParseError as error:
                raise forms.ValidationError(str(error)) from None

    def get_choices(self) -> dict[str, str]:
        return {column.name: self.cleaned_data[key] for key, column in self.columns.items()}

    def build_options(self) -> ReadOptions:
        """Return the options that read the file as the valid form says."""
        options, choices = self.options, self.get_choices()
        explicit_names = {options.title_column, options.label_column, *options.column_fields}
        # A column that could hold decisions is pinned, or it would replace one that is unmapped.
        column_fields = {
            column.name: choices[column.name]
            for column in self.columns.values()
            if choices[column.name] != column.field
            or column.name in explicit_names
            or (get_common_field(column.name) == "label" and column.field != "label")
        }
        return replace(options, title_column="", label_column="", column_fields=column_fields)
