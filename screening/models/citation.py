from urllib.parse import quote

from django.db import models
from django.db.models.functions import Coalesce
from django.urls import reverse

from citesift.accounts.models import User
from citesift.bibliography.record import Record
from screening.models.review import Review
from screening.models.source import Source, SourceState
from screening.registries.source_types import list_screened_kinds

# `Citation.borrowed` stores these names, so renaming one needs a data migration.
BIBLIOGRAPHIC_FIELDS = [
    *("title", "abstract", "authors", "year", "journal", "volume", "issue", "pages"),
    *("doi", "pmid", "nct_id", "url", "keywords", "publication_types", "notes"),
    *("reference_type", "language", "issn", "isbn", "publisher", "pmcid"),
    *("accession_number", "registry_ids", "extra_fields"),
]
FILE_DECISION_FIELDS = [
    "file_label",
    "file_reason",
    "file_full_text_label",
    "file_full_text_reason",
]
# Citation's columns, matched with Record's fields by position and never by name.
RECORD_FIELDS = ["original_id", *BIBLIOGRAPHIC_FIELDS, *FILE_DECISION_FIELDS, "file_history"]


def build_canonical_id(foreign_key: str, reference: type[models.F] = models.F) -> Coalesce:
    """Return the SQL expression for the canonical id of the citation that `foreign_key` names.

    In a subquery, pass `OuterRef` as `reference`.
    """
    return Coalesce(reference(f"{foreign_key}__duplicate_of"), reference(foreign_key))


class CitationQuerySet(models.QuerySet["Citation"]):
    def filter_imported(self) -> "CitationQuerySet":
        return self.filter(source__state=SourceState.DONE)

    def filter_identified(self) -> "CitationQuerySet":
        """Return the citations of finished search imports, duplicates included."""
        return self.filter(source__state=SourceState.DONE, source__kind__in=list_screened_kinds())

    def filter_pool(self) -> "CitationQuerySet":
        """Return the canonical citations that are to be screened."""
        return self.filter_identified().filter(duplicate_of=None)

    def filter_training_only(self) -> "CitationQuerySet":
        """Return the citations that only train the ranker. Their class is in `file_label`."""
        return self.filter_imported().exclude(source__kind__in=list_screened_kinds())

    def load_records(self) -> list[Record]:
        return [Record(*row) for row in self.values_list(*RECORD_FIELDS).iterator()]


class Citation(models.Model):
    review = models.ForeignKey(Review, models.CASCADE, related_name="citations", db_index=False)
    source = models.ForeignKey(Source, models.CASCADE, related_name="citations")
    duplicate_of = models.ForeignKey(
        "self", models.DO_NOTHING, null=True, related_name="copies", db_index=False
    )
    in_pilot = models.BooleanField(db_default=False)
    pilot_vote_count = models.PositiveIntegerField(
        null=True, help_text="Votes that the pilot requires; null outside it and once it is ended"
    )
    borrowed = models.TextField(db_default="", help_text="Fields filled in from its duplicates")

    original_id = models.TextField(blank=True)
    file_label = models.CharField(max_length=10, blank=True)
    file_reason = models.TextField(blank=True)
    file_full_text_label = models.CharField(max_length=15, blank=True)
    file_full_text_reason = models.TextField(blank=True)
    # Another tool's votes as it wrote them. Read it only through screening/imports/moves.
    file_history = models.TextField(blank=True, default="", db_default="")
    year = models.IntegerField(null=True)
    doi = models.TextField(blank=True)
    pmid = models.TextField(blank=True)
    nct_id = models.TextField(blank=True)
    title = models.TextField(blank=True)
    authors = models.TextField(blank=True)
    journal = models.TextField(blank=True)
    volume = models.TextField(blank=True)
    issue = models.TextField(blank=True)
    pages = models.TextField(blank=True)
    url = models.TextField(blank=True)
    publication_types = models.TextField(blank=True)
    abstract = models.TextField(blank=True)
    keywords = models.TextField(blank=True)
    notes = models.TextField(blank=True)
    reference_type = models.TextField(blank=True, default="", db_default="")
    language = models.TextField(blank=True, default="", db_default="")
    issn = models.TextField(blank=True, default="", db_default="")
    isbn = models.TextField(blank=True, default="", db_default="")
    publisher = models.TextField(blank=True, default="", db_default="")
    pmcid = models.TextField(blank=True, default="", db_default="")
    accession_number = models.TextField(blank=True, default="", db_default="")
    registry_ids = models.TextField(blank=True, default="", db_default="")
    extra_fields = models.TextField(blank=True, default="", db_default="")

    objects = CitationQuerySet.as_manager()

    class Meta:
        indexes = [
            # Lists and counts the pool without reading any abstract.
            models.Index(fields=["review", "duplicate_of", "source"]),
            models.Index(
                fields=["duplicate_of"],
                condition=models.Q(duplicate_of__isnull=False),
                name="citation_copies",
            ),
            models.Index(
                fields=["review"], condition=models.Q(in_pilot=True), name="citation_pilot"
            ),
        ]

    def __str__(self) -> str:
        return self.title or "(No title)"

    def get_absolute_url(self) -> str:
        return reverse("screening:citation", args=[self.review_id, self.pk])

    @property
    def canonical_id(self) -> int:
        """The id of the citation that represents this one's group of duplicates."""
        return self.duplicate_of_id or self.pk

    @property
    def record(self) -> Record:
        return Record(*(getattr(self, name) for name in RECORD_FIELDS))

    @property
    def is_retracted(self) -> bool:
        return "retracted publication" in self.publication_types.lower()

    @property
    def links(self) -> list[tuple[str, str]]:
        """The label and URL of each external link."""
        by_identifier = [
            ("DOI", "https://doi.org/", self.doi),
            ("PubMed", "https://pubmed.ncbi.nlm.nih.gov/", self.pmid),
            ("ClinicalTrials.gov", "https://clinicaltrials.gov/study/", self.nct_id),
        ]
        links = [
            (f"{name} {identifier}", base_url + quote(identifier))
            for name, base_url, identifier in by_identifier
            if identifier
        ]
        if not links and self.url.lower().startswith(("https://", "http://")):
            links.append(("Web page", self.url))
        return links


class PairState(models.TextChoices):
    DOUBTFUL = "doubtful"
    MERGED = "merged"  # by a person
    DISTINCT = "distinct"  # by a person; the two are never merged automatically


class Pair(models.Model):
    """Two citations that may be duplicates. `first` has the lower id."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="pairs")
    first = models.ForeignKey(Citation, models.CASCADE, related_name="+")
    second = models.ForeignKey(Citation, models.CASCADE, related_name="+")
    state = models.CharField(max_length=10, choices=PairState)
    reason = models.TextField(blank=True)
    one_side = models.JSONField(default=list, help_text="One of the merged groups, for undoing")
    chosen_by = models.ForeignKey(
        User, models.SET_NULL, null=True, related_name="+", help_text="On the Duplicates page"
    )
    chosen_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["first", "second"], name="one_pair")]

    def __str__(self) -> str:
        return f"{self.first_id} and {self.second_id} ({self.state})"
