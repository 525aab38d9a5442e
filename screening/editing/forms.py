"""The forms that edit and add a record. The actions validate the values."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import QueryDict

from citesift.bibliography.reference_types import REFERENCE_TYPES
from screening.editing.actions import DiscoveryMethod
from screening.editing.values import hash_value, normalize_text
from screening.models import Citation
from screening.models.edit import EDITABLE_FIELD_LABELS

TEXTAREA_ROW_COUNTS = {"title": 2, "abstract": 10, "authors": 2, "keywords": 2}
HELP_TEXTS = {
    "authors": "Separate them with semicolons: Okafor, B; Lindqvist, C",
    "nct_id": "Only if this record is the registration itself",
}


def build_widget(field_name: str) -> forms.Widget:
    if field_name == "reference_type":
        choices = [(key, entry.label) for key, entry in REFERENCE_TYPES.items()]
        return forms.Select(choices=[("", "Not known"), *choices])
    if field_name in TEXTAREA_ROW_COUNTS:
        return forms.Textarea({"rows": TEXTAREA_ROW_COUNTS[field_name], "dir": "auto"})
    return forms.TextInput({"dir": "auto"})


class RecordForm(forms.Form):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, label in EDITABLE_FIELD_LABELS.items():
            self.fields[name] = forms.CharField(
                label=label,
                required=False,
                widget=build_widget(name),
                help_text=HELP_TEXTS.get(name, ""),
            )

    @property
    def long_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in TEXTAREA_ROW_COUNTS]

    @property
    def short_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in EDITABLE_FIELD_LABELS if name not in TEXTAREA_ROW_COUNTS]

    def add_field_errors(self, errors: Mapping[str, str]) -> None:
        for name, message in errors.items():
            self.add_error(name, message)


class NewRecordForm(RecordForm):
    method = forms.ChoiceField(
        label="How was it found?",
        choices=[("", "Choose one"), *DiscoveryMethod.choices],
        help_text="The PRISMA diagram counts it under this name, apart from the database searches.",
    )


class EditRecordForm(RecordForm):
    """Carries, for each field, the digest of the value on which the typed one is based."""

    def __init__(
        self,
        citation: Citation,
        typed_values: Mapping[str, str],
        base_digests: Mapping[str, str],
    ) -> None:
        """Show `typed_values` with their `base_digests`, and the other fields of `citation`."""
        data = {}
        for name in EDITABLE_FIELD_LABELS:
            value = normalize_text(name, getattr(citation, name))
            data[name] = typed_values.get(name, value)
            data[f"base_{name}"] = base_digests.get(name) or hash_value(name, value)
        super().__init__(data)
        for name in EDITABLE_FIELD_LABELS:
            self.fields[f"base_{name}"] = forms.CharField(widget=forms.HiddenInput)


def parse_changes(data: QueryDict) -> tuple[dict[str, str], dict[str, str]]:
    """Return the posted values that differ from their base, and the digests of those bases."""
    posted_values = {name: data.get(name, "") for name in EDITABLE_FIELD_LABELS if name in data}
    digests = {name: data.get(f"base_{name}", "") for name in posted_values}
    changes = {
        name: value
        for name, value in posted_values.items()
        if hash_value(name, value) != digests[name]
    }
    return changes, {name: digests[name] for name in changes}
