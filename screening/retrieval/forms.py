from collections.abc import Callable
from datetime import date
from typing import Any

from django import forms
from django.core.validators import MinValueValidator

from citesift.bibliography.readers import MAX_RECORDS
from citesift.bibliography.record import CitationError
from citesift.clients.identifiers import parse_identifiers
from citesift.clients.included import IncludedStudies, parse_study_list, read_included_studies
from citesift.clients.queries import TRIAL_FILTER, clean_query
from citesift.clients.registry import RegistryQuery
from citesift.clients.training_set import TrainingSetConfig
from screening.models import Review
from screening.registries.stages import STAGES
from screening.retrieval.models import Contact
from screening.retrieval.queries import get_review_includes

MAX_INCLUDED_BYTES = 50_000_000  # the file is parsed during the web request
MAX_REGISTRY_CHARACTERS = 2_000  # for each of the three fields, which are sent in the URL
LIST_HELP = "One on each line, or separated by commas. Links to PubMed or doi.org work too."


class ParsedField(forms.CharField):
    """A text area that `parse` cleans. It has no maxlength, which would truncate pasted text."""

    def __init__(self, parse: Callable[[str], Any], *, rows: int, **options: Any) -> None:
        self.parse = parse
        super().__init__(widget=forms.Textarea({"rows": rows, "spellcheck": "false"}), **options)

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        try:
            return text and self.parse(text)
        except CitationError as error:
            raise forms.ValidationError(str(error)) from None


def clean_registry_terms(text: str) -> str:
    if len(text) > MAX_REGISTRY_CHARACTERS:
        raise CitationError(f"This is over {MAX_REGISTRY_CHARACTERS:,} characters long. Split it.")
    return " ".join(text.translate(str.maketrans("“”", '""')).split())


class PubMedForm(forms.Form):
    query = ParsedField(
        clean_query,
        rows=5,
        label="PubMed search",
        help_text="As you would type it in PubMed, with field tags such as [tiab] and [mh]. "
        "Write out any lines that you refer to by number (#1).",
    )


class IdentifiersForm(forms.Form):
    listed = ParsedField(parse_identifiers, rows=10, label="PMIDs or DOIs", help_text=LIST_HELP)


class RegistryForm(forms.Form):
    condition = ParsedField(
        clean_registry_terms, rows=2, required=False, label="Condition or disease"
    )
    intervention = ParsedField(clean_registry_terms, rows=2, required=False, label="Intervention")
    term = ParsedField(
        clean_registry_terms,
        rows=2,
        required=False,
        label="Other terms",
        help_text="A study has to match every box that you fill in. In a box you can use AND, OR, "
        "NOT, parentheses and quotation marks.",
    )

    def clean(self) -> None:
        if not self.errors and not any(self.cleaned_data.values()):
            raise forms.ValidationError("Give a condition, an intervention or other terms.")

    def get_query(self) -> RegistryQuery:
        return RegistryQuery(**self.cleaned_data)


class TrainingConfigForm(forms.Form):
    query = ParsedField(
        clean_query,
        rows=4,
        label="The review’s PubMed search",
        help_text="Negatives are drawn from the trials that this search does not find.",
    )
    ratio = forms.IntegerField(
        initial=TrainingSetConfig.ratio,
        min_value=1,
        max_value=1000,
        label="Negatives per included study",
    )
    pool_filter = ParsedField(
        clean_query,
        rows=2,
        initial=TRIAL_FILTER,
        label="Draw them from",
        help_text="A PubMed filter. For a review of other designs than trials, name those here.",
    )
    end_date = forms.DateField(
        required=False,
        validators=[MinValueValidator(date(1800, 1, 1))],
        widget=forms.DateInput({"type": "date"}),
        label="Published up to",
        help_text="Optional. The date of the review’s last search is a good choice.",
    )
    seed = forms.IntegerField(
        initial=TrainingSetConfig.seed,
        min_value=0,
        max_value=2**31,
        help_text="The same seed draws the same sample, while PubMed’s candidates stay the same.",
    )

    def get_config(self) -> TrainingSetConfig:
        return TrainingSetConfig(
            **{name: self.cleaned_data[name] for name in TrainingConfigForm.base_fields}
        )


class TrainingForm(TrainingConfigForm):
    use_own = forms.BooleanField(required=False)
    listed = ParsedField(
        parse_study_list, rows=5, required=False, label="PMIDs or DOIs", help_text=LIST_HELP
    )
    file = forms.FileField(
        required=False,
        label="Or a file",
        help_text="A list of PMIDs or DOIs, or any export. If it carries decisions, only its "
        "includes are taken.",
    )

    def __init__(self, review: Review, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        stage, self.review_includes = get_review_includes(review)
        self.includes_label = f"{STAGES[stage].label.lower()} includes"
        if count := self.review_includes.count():
            self.fields["use_own"].label = f"Use this review’s {self.includes_label} ({count:,})"
        else:
            del self.fields["use_own"]

    def clean_file(self) -> IncludedStudies | None:
        file = self.cleaned_data["file"]
        if file and file.size > MAX_INCLUDED_BYTES:
            raise forms.ValidationError("The file is over 50 MB. Export only the included studies.")
        try:
            return file and read_included_studies(file.read(), file.name)
        except CitationError as error:
            raise forms.ValidationError(str(error)) from None

    def clean(self) -> None:
        """Collect the studies of all three inputs in `studies`, and name the inputs in `origin`."""
        if self.errors:
            return
        data = self.cleaned_data
        file_studies = data["file"] or IncludedStudies([], [])
        review_records = self.review_includes.load_records() if data.get("use_own") else []
        inputs = {
            f"the review’s {self.includes_label}": review_records,
            "a pasted list": data["listed"] or [],
            "a file": file_studies.records,
        }
        records = list(
            dict.fromkeys(record for input_records in inputs.values() for record in input_records)
        )
        if not records:
            raise forms.ValidationError("Give the included studies, as a list or a file.")
        if len(records) * (1 + data["ratio"]) > MAX_RECORDS:
            raise forms.ValidationError(
                f"{len(records):,} included studies with {data['ratio']} negatives each make over "
                f"{MAX_RECORDS:,} records. Give only the included studies, or lower the ratio."
            )
        self.studies = IncludedStudies(records, file_studies.rejections)
        self.origin = " and ".join(name for name, input_records in inputs.items() if input_records)


class ContactForm(forms.Form):
    email = forms.EmailField(
        required=False,
        max_length=254,
        label="Contact e-mail",
        help_text="Sent with each request, so that NCBI can write before it blocks the site.",
    )
    api_key = forms.RegexField(
        r"^[A-Za-z0-9]{8,100}\Z",
        strip=True,
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        label="NCBI API key",
        help_text="Optional, and free from the settings of an NCBI account. It makes downloads "
        "three times faster.",
        error_messages={"invalid": "A key has only letters and digits, 36 of them. Copy it again."},
    )
    forget_key = forms.BooleanField(required=False, label="Remove the saved key")

    def __init__(self, contact: Contact, data: Any) -> None:
        super().__init__(data, initial={"email": contact.email})
        self.contact = contact
        if contact.api_key:
            self.fields["api_key"].help_text = "A key is saved. Leave this empty to keep it."
        else:
            del self.fields["forget_key"]

    def save(self) -> None:
        data, contact = self.cleaned_data, self.contact
        contact.email = data["email"]
        contact.api_key = data["api_key"] or ("" if data.get("forget_key") else contact.api_key)
        contact.save()
