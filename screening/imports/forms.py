from typing import Any

from django import forms

from citesift.bibliography.readers import ENCODINGS, MAX_FILE_BYTES
from citesift.limits import FIELD_LIMITS
from screening.models import FileDecisions, Source


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    """Accepts several files, empty ones too, for which the parser has a better error message."""

    def __init__(self, **options: Any) -> None:
        widget = FilesInput({"data-max-bytes": MAX_FILE_BYTES})
        super().__init__(widget=widget, allow_empty_file=True, **options)

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        clean_file = super().clean
        return [file for upload in data or [None] if (file := clean_file(upload, initial))]


FORMATS_HELP_TEXT = "RIS, CSV, Excel, BibTeX or a database’s own format, up to 500 MB each."


class UploadForm(forms.Form):
    files = FilesField(label="Search exports", help_text=FORMATS_HELP_TEXT)  # type: ignore[assignment]
    database = forms.CharField(
        required=False,
        max_length=FIELD_LIMITS["source"]["database"],
        label="Database that they come from (optional)",
        help_text="Such as MEDLINE or Embase, for the PRISMA diagram. If you leave it empty, each "
        "file's own is used where the file shows it.",
    )


class FirstUploadForm(forms.Form):
    files = FilesField(  # type: ignore[assignment]
        required=False,
        label="Search exports",
        help_text=f"{FORMATS_HELP_TEXT} You can add more later.",
    )


class DecisionsForm(forms.Form):
    decisions = forms.ChoiceField(choices=FileDecisions)
    same_search = forms.BooleanField(required=False, widget=forms.RadioSelect)
    base = forms.CharField(required=False)


class DescriptionForm(forms.Form):
    database = forms.CharField(
        required=False, max_length=FIELD_LIMITS["source"]["database"], label="Database or register"
    )
    is_register = forms.BooleanField(required=False, label="This is a trial register")
    base = forms.CharField(required=False, widget=forms.HiddenInput)


class ReadOptionsForm(forms.Form):
    """Offers those fields of ReadOptions that apply to the file of `source`."""

    def __init__(self, source: Source, data: Any = None) -> None:
        super().__init__(data, initial=source.options)
        columns = [(name, name) for name in source.details.get("columns", []) if name]
        choices = {
            "title_column": columns,
            "label_column": columns,
            "encoding": list(ENCODINGS.items()) if source.details.get("encoding", True) else [],
        }
        for name, options in choices.items():
            if options:
                automatic = ("", "Work it out")
                self.fields[name] = forms.ChoiceField(required=False, choices=[automatic, *options])
