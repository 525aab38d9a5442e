from typing import Any

from django import forms

from citesift.bibliography.readers import MAX_FILE_BYTES
from citesift.ml.oversampling import settings as grid
from experiments.forms import SEED_HELP_TEXT, build_integer_field

COLUMNS = ("text", "class", "split")


def build_checkbox_field(
    labels: dict[Any, str], help_text: str = "", **options: Any
) -> forms.Field:
    return forms.MultipleChoiceField(
        choices=list(labels.items()),
        widget=forms.CheckboxSelectMultiple,
        help_text=help_text,
        error_messages={"required": "Choose at least one."},
        **options,
    )


def build_optional_file_field(label: str, help_text: str) -> forms.FileField:
    widget = forms.FileInput({"data-max-bytes": MAX_FILE_BYTES})
    return forms.FileField(label=label, help_text=help_text, widget=widget, required=False)


class OversamplingForm(forms.Form):
    """The arguments of `launch_oversampling`."""

    data = forms.CharField(error_messages={"required": "Choose a review or a table."})  # type: ignore[assignment]
    vectors = forms.IntegerField(required=False, widget=forms.HiddenInput)  # drawn as radio buttons
    representations = build_checkbox_field(grid.REPRESENTATIONS)
    learners = build_checkbox_field(
        {name: learner.label for name, learner in grid.LEARNERS.items()},
        "The two LSTMs read sequences, and the others read the other representations.",
    )
    samplers = build_checkbox_field(
        {name: label for name, label in grid.SAMPLERS.items() if name != "none"},
        "Each is compared with no oversampling, which is always run. Sequences get random "
        "oversampling only.",
        required=False,
    )
    amounts = build_checkbox_field(
        {k: f"k = {k}%" for k in grid.AMOUNTS},
        "How much of the way to the largest class each class grows.",
    )
    layers = build_integer_field(grid.LIMITS["layers"], "Hidden layers in each net.")
    units = build_integer_field(grid.LIMITS["units"], "In each hidden layer.")
    seed = build_integer_field(grid.LIMITS["seed"], SEED_HELP_TEXT)

    def __init__(self, data: Any = None) -> None:
        defaults = grid.OversamplingSettings(
            grid.filter_available(grid.REPRESENTATIONS), grid.filter_available(grid.LEARNERS)
        )
        super().__init__(data, initial=grid.SETTINGS_SCHEMA.dump_object(defaults))


class OversamplingFilesForm(forms.Form):
    table = build_optional_file_field(
        "Table of texts",
        "CSV or Excel, in English or Russian, with a text column, a class column and, if you "
        "like, a split column that says train or test.",
    )
    text_column = forms.CharField(required=False, max_length=100)
    class_column = forms.CharField(required=False, max_length=100)
    split_column = forms.CharField(required=False, max_length=100)
    vector_file = build_optional_file_field(
        "Word2vec file", "Text or binary, plain or gzipped, up to 500 MB. Pickles are refused."
    )

    def clean(self) -> None:
        if not self.files:
            raise forms.ValidationError("Choose a file to upload.")

    def get_column_names(self) -> dict[str, str]:
        return {name: self.cleaned_data[f"{name}_column"] for name in COLUMNS}
