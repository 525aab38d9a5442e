import hashlib
from typing import Any

from django import forms

from citesift.accounts.models import User
from citesift.bibliography.formats.screening_tools.covidence import find_list_name
from citesift.bibliography.formats.screening_tools.history import Tool
from screening.imports.moves.actions import MoveChoices
from screening.imports.moves.plan import CovidenceList
from screening.imports.moves.queries import list_possible_voters, suggest_voters
from screening.imports.moves.summary import HistorySummary
from screening.models import Source, Stage
from screening.registries.stages import list_stage_choices

SEARCH_CHOICES = [
    ("true", "In screening this same search"),
    ("false", "In an earlier review or another search, or I am not sure"),
]


def format_person(user: User) -> str:
    detail = "placeholder" if user.is_placeholder else user.username
    return f"{user} ({detail})" if user.name else user.username


class MoveForm(forms.Form):
    """Without `data`, it is bound to the suggested choices, so that they get a preview too."""

    def __init__(self, source: Source, summary: HistorySummary, data: Any = None) -> None:
        users = list_possible_voters(source.review)
        self.users = {str(user.pk): user for user in users}
        self.names = {f"person_{index}": name for index, name in enumerate(summary.voter_names)}
        if data is None:
            suggestions = suggest_voters(source.review, summary.voter_names, users)
            data = {
                field_name: str(suggestions[name].pk)
                for field_name, name in self.names.items()
                if name in suggestions
            } | {
                "stage": Stage.ABSTRACT,
                "covidence_list": find_list_name(source.name),
                "same_search": "true" if source.is_same_search else "false",
            }
        super().__init__(data)
        people = [(key, format_person(user)) for key, user in self.users.items()]
        for field_name, (name, count) in zip(self.names, summary.voters, strict=True):
            self.fields[field_name] = forms.ChoiceField(
                required=False,
                label=f"“{name}”, with {count:,} vote{'' if count == 1 else 's'}, is",
                choices=[("", "A new placeholder, to invite later"), *people],
            )
        if summary.tool == Tool.COVIDENCE:
            self.fields["covidence_list"] = forms.ChoiceField(
                label="Which of Covidence’s lists is this file?",
                choices=CovidenceList,
                widget=forms.RadioSelect,
                error_messages={"required": "The file does not say, so choose one."},
            )
        else:
            self.fields["stage"] = forms.ChoiceField(
                label="What were the votes on?",
                choices=list_stage_choices(),
                widget=forms.RadioSelect,
            )
        self.fields["same_search"] = forms.ChoiceField(
            label="Where were these decisions made?",
            choices=SEARCH_CHOICES,
            widget=forms.RadioSelect,
            help_text="Only includes from this same search count towards the stopping target.",
        )

    def build_choices(self) -> MoveChoices:
        values = self.cleaned_data
        return MoveChoices(
            people={name: self.users.get(values[key]) for key, name in self.names.items()},
            stage=values.get("stage", Stage.ABSTRACT),
            covidence_list=values.get("covidence_list", ""),
            same_search=values["same_search"] == "true",
        )

    def compute_digest(self) -> str:
        """Return a digest of the choices that affect the preview."""
        values = [value for name, value in self.cleaned_data.items() if name != "same_search"]
        return hashlib.sha256(repr(values).encode()).hexdigest()
