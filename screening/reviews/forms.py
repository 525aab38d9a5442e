from typing import Any

from django import forms

from citesift.ml.stopping.rules import RULES
from citesift.web.forms import BaseValuesForm, normalize_line_ends
from screening.models import Review
from screening.reviews.actions import DESCRIPTION_FIELDS, PROTOCOL_FIELDS, REVIEWER_COUNT_FIELDS
from screening.stopping.actions import STOPPING_FIELDS

TEXTAREA_ATTRIBUTES = {"rows": 4}


class ReviewForm(forms.ModelForm):
    class Meta:
        model = Review
        fields = DESCRIPTION_FIELDS
        widgets = {
            "question": forms.Textarea({"rows": 2}),
            "inclusion_criteria": forms.Textarea(TEXTAREA_ATTRIBUTES),
            "exclusion_criteria": forms.Textarea(TEXTAREA_ATTRIBUTES),
        }
        labels = {
            "abstract_reviewers": "Each title and abstract is screened by",
            "full_text_reviewers": "Each full text is assessed by",
            "pilot_size": "Records in the pilot",
            "target_recall": "Target recall (%)",
            "confidence": "Confidence (%)",
        }
        help_texts = {
            "question": "Until your first include, records most like the question and criteria "
            "come first.",
            "inclusion_criteria": "One a line. They stay beside you while you screen.",
            "exclusion_criteria": "One a line.",
            "abstract_reviewers": "A change applies to records that are screened already, too.",
            "pilot_size": "Everyone screens this random sample first. 0 means no pilot.",
            "stopping_rule": "Choose it before screening begins. The hypergeometric test is a "
            f"published statistical test, and the other stops sooner. {RULES['calibrated'].caveat}",
            "target_recall": "The share of all includes that must be found before stopping.",
            "confidence": "How sure the hypergeometric test must be of that.",
        }

    def clean(self) -> dict[str, Any]:
        """Normalize CRLF, which browsers send, so that the audit trail logs no false change."""
        super().clean()
        return {name: normalize_line_ends(value) for name, value in self.cleaned_data.items()}


class SettingsForm(ReviewForm, BaseValuesForm):
    class Meta(ReviewForm.Meta):
        fields = DESCRIPTION_FIELDS + PROTOCOL_FIELDS

    def group_fields(self) -> dict[str, list[forms.BoundField]]:
        names = {
            "The review": DESCRIPTION_FIELDS,
            "Who screens": [*REVIEWER_COUNT_FIELDS, "pilot_size"],
            "When to stop": STOPPING_FIELDS,
        }
        return {heading: [self[name] for name in fields] for heading, fields in names.items()}
