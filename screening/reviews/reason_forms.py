from django import forms

from citesift.limits import MAX_REASON_LENGTH


class AddReasonsForm(forms.Form):
    names = forms.CharField(
        label="Add reasons",
        help_text="One a line.",
        max_length=20_000,
        widget=forms.Textarea({"rows": 2}),
    )


class ReasonEditForm(forms.Form):
    """Edits one reason. `base_name` is the name that the page showed."""

    ACTIONS = ["rename", "up", "down", "merge", "separate", "remove", "offer"]

    action = forms.ChoiceField(choices=[(action, action) for action in ACTIONS])
    key = forms.IntegerField()
    base_name = forms.CharField()
    name = forms.CharField(required=False, max_length=MAX_REASON_LENGTH)
    target_key = forms.IntegerField(required=False)
