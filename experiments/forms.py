from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from django import forms

from citesift.ml.imbalance.settings import (
    BALANCINGS,
    DEFAULT_BALANCING,
    DEFAULT_LEARNER,
    LIMITS,
    METRICS,
    SETTINGS_SCHEMA,
    ImbalanceSettings,
)
from citesift.ml.registry import LEARNERS
from citesift.ml.simulation import settings as simulation
from experiments.queries.data import DatasetOption
from screening.imports.forms import FilesField
from screening.models import Review

IMBALANCE_DEFAULTS = ImbalanceSettings()
SEED_HELP_TEXT = "The same seed gives the same numbers."


def list_choices(registry: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(name, entry.label) for name, entry in registry.items()]


def build_integer_field(limits: tuple[float, float], help_text: str) -> forms.IntegerField:
    low, high = map(int, limits)
    return forms.IntegerField(min_value=low, max_value=high, help_text=help_text)


class LabelledFilesForm(forms.Form):
    files = FilesField(  # type: ignore[assignment]
        label="Labelled files",
        help_text="One file per review, with a label column: 1 for include, 0 for exclude.",
    )


class ImbalanceForm(forms.Form):
    """The fields of ImbalanceSettings, with `term_share` as a percentage."""

    learners = forms.MultipleChoiceField(
        choices=list_choices(LEARNERS),
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one learner."},
    )
    balancings = forms.MultipleChoiceField(
        choices=[choice for choice in list_choices(BALANCINGS) if choice[0] != "none"],
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Each is compared with no balancing, which is always run. Undersampling drops "
        "excludes and oversampling repeats includes, until the two stand in that ratio.",
    )
    folds = build_integer_field(LIMITS["folds"], "Parts of the cross-validation.")
    candidates = build_integer_field(LIMITS["candidates"], "Random settings tried per learner.")
    term_percent = forms.DecimalField(
        label="Share of terms (%)",
        min_value=Decimal(f"{LIMITS['term_share'][0] * 100:g}"),
        max_value=round(LIMITS["term_share"][1] * 100),
        help_text="The rest are dropped in each fold.",
    )
    trees = build_integer_field(LIMITS["trees"], "In each random forest.")
    seed = build_integer_field(LIMITS["seed"], SEED_HELP_TEXT)

    def __init__(self, data: Any = None) -> None:
        initial = SETTINGS_SCHEMA.dump_object(IMBALANCE_DEFAULTS) | {
            "term_percent": f"{IMBALANCE_DEFAULTS.term_share * 100:g}",
            "balancings": IMBALANCE_DEFAULTS.balancings[1:],
        }
        super().__init__(data, initial=initial)

    def get_settings(self) -> dict[str, Any]:
        settings = dict(self.cleaned_data)
        settings["term_share"] = float(settings.pop("term_percent") / 100)
        return settings


class SimulationForm(forms.Form):
    starts = build_integer_field(
        simulation.LIMITS["starts"], "Replays of each review, from a random include and exclude."
    )
    seed = build_integer_field(simulation.LIMITS["seed"], SEED_HELP_TEXT)

    def __init__(self, data: Any = None) -> None:
        initial = simulation.SETTINGS_SCHEMA.dump_object(simulation.SimulationSettings())
        super().__init__(data, initial=initial)


class TransferForm(forms.Form):
    """The arguments of `request_transfer`."""

    learner = forms.ChoiceField(choices=list_choices(LEARNERS), initial=DEFAULT_LEARNER)
    balancing = forms.ChoiceField(choices=list_choices(BALANCINGS), initial=DEFAULT_BALANCING)
    metric = forms.ChoiceField(label="Tune for", choices=list(METRICS.items()), initial="auc")
    registry_only = forms.BooleanField(required=False, label="Only its trial registry records")

    def __init__(
        self, options: Sequence[DatasetOption], reviews: Sequence[Review], **form_arguments: Any
    ) -> None:
        super().__init__(**form_arguments)
        self.fields["data"] = forms.ChoiceField(
            label="Train on",
            choices=[(option.key, describe_dataset_option(option)) for option in options],
        )
        self.fields["review_id"] = forms.TypedChoiceField(
            label="Rank the unlabelled citations of",
            choices=[(review.pk, review.title) for review in reviews],
            coerce=int,
        )
        self.order_fields(["data", "review_id", "registry_only"])


def describe_dataset_option(option: DatasetOption) -> str:
    counts = "{included:,} included, {excluded:,} excluded".format(**option.classes)
    return f"{option.name} ({counts}{', as benchmarked' if option.settings else ''})"
