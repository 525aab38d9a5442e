"""The forms of the screening page."""

from typing import Any

from django import forms

from citesift.web.forms import BaseValuesForm
from screening.decisions.label_edits import BaseState
from screening.models import Membership, Origin, Verdict
from screening.registries.stages import list_stage_choices


class LabelForm(forms.Form):
    citation = forms.IntegerField()
    stage = forms.ChoiceField(choices=list_stage_choices)
    verdict = forms.ChoiceField(choices=Verdict, required=False)
    reason = forms.CharField(required=False)
    note = forms.CharField(required=False)
    token = forms.UUIDField(required=False)
    replace = forms.BooleanField(required=False)
    # The state that the page showed; see BaseState.
    base_voted_at = forms.DateTimeField(required=False)
    base_reason = forms.CharField(required=False)
    base_note = forms.CharField(required=False)

    def build_label_arguments(self, origin: Origin) -> dict[str, Any]:
        """Return the keyword arguments of `record_label`, without the fields not posted."""
        arguments = {name: value for name, value in self.cleaned_data.items() if name in self.data}
        arguments["citation_id"] = arguments.pop("citation")
        base_texts = arguments.pop("base_reason", None), arguments.pop("base_note", None)
        if "base_voted_at" in arguments:
            arguments["base"] = BaseState(arguments.pop("base_voted_at"), *base_texts)
        is_from_card = origin != Origin.PICKED
        arguments["is_undo"] = is_from_card and arguments.get("verdict") == ""
        return {"origin": origin, "replace": not is_from_card} | arguments


class TermsForm(BaseValuesForm):
    class Meta:
        model = Membership
        fields = ["include_terms", "exclude_terms"]
        labels = {"include_terms": "Signs of an include", "exclude_terms": "Signs of an exclude"}
        widgets = {name: forms.Textarea({"rows": 2}) for name in fields}
