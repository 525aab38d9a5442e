"""A model form that posts the values which its page showed, beside the edited ones."""

from typing import Any

from django import forms
from django.db.models import Model
from django.utils.text import normalize_newlines


def normalize_line_ends(value: Any) -> Any:
    return normalize_newlines(value) if isinstance(value, str) else value


class BaseValuesForm(forms.ModelForm):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        for field in self.fields.values():
            field.show_hidden_initial = True

    def get_changes(self) -> dict[str, Any]:
        """Return only the edited fields, so that a stale page reverts nobody else's change."""
        return {name: normalize_line_ends(self.cleaned_data[name]) for name in self.changed_data}

    def get_base_values(self) -> dict[str, Any]:
        """Return the value that the page showed for each edited field, where it was posted."""
        base_values = {}
        for name in self.changed_data:
            if (text := self.data.get(self[name].html_initial_name)) is not None:
                is_number = isinstance(self.cleaned_data[name], int) and text.isdecimal()
                base_values[name] = int(text[:18]) if is_number else normalize_newlines(text)
        return base_values

    def rebase(self, instance: Model) -> None:
        """Make the values of `instance` the base of the edited fields, for the next submission."""
        current_values = {
            self[name].html_initial_name: getattr(instance, name) for name in self.changed_data
        }
        self.data = {**{name: self.data[name] for name in self.data}, **current_values}
