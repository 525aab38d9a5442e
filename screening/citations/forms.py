from typing import Any

from django import forms

from screening.citations.queries import ORDER_CHOICES, STATUS_CHOICES, Selection
from screening.core.exceptions import ActionError
from screening.models import Review, SourceState
from screening.registries.source_types import list_screened_kinds
from screening.registries.stages import list_stage_choices


class SelectionForm(forms.Form):
    search = forms.CharField(
        required=False,
        max_length=300,
        widget=forms.SearchInput({"placeholder": "Words, author, DOI or PMID"}),
    )
    status = forms.ChoiceField(required=False, choices=STATUS_CHOICES)
    stage = forms.ChoiceField(
        required=False, choices=lambda: [("", "Latest decision"), *list_stage_choices()]
    )
    source = forms.TypedChoiceField(required=False, coerce=int, empty_value=None, label="Import")
    order = forms.ChoiceField(required=False, choices=ORDER_CHOICES)

    def __init__(self, review: Review, data: Any) -> None:
        super().__init__(data)
        sources = review.sources.filter(state=SourceState.DONE, kind__in=list_screened_kinds())
        choices = [("", "All imports"), *sources.values_list("pk", "name")]
        self.fields["source"].choices = choices  # type: ignore[attr-defined]

    def build_selection(self) -> Selection:
        return Selection(**{name: value for name, value in self.cleaned_data.items() if value})


def clean_selection(form: SelectionForm) -> Selection:
    if not form.is_valid():
        raise ActionError(
            "That filter does not apply to this review. Choose one from the list page."
        )
    return form.build_selection()
