"""Selects undecided pairs, merged copies, and the citations similar to a given one."""

from django.db.models import F, Q, QuerySet
from django.db.models.functions import Greatest, Least
from rapidfuzz import fuzz, process, utils

from citesift.db.batches import iterate_batches
from citesift.jobs.models import ACTIVE_STATES, Job, JobState
from screening.models import Citation, Membership, Pair, PairState, Review, SourceState
from screening.models.citation import build_canonical_id


def get_undecided_pairs(review: Review) -> QuerySet[Pair]:
    """Return the candidate pairs whose groups are neither merged nor marked as distinct."""
    pairs = review.pairs.annotate(
        first_canonical_id=build_canonical_id("first"),
        second_canonical_id=build_canonical_id("second"),
    )
    # One integer per pair lets the database run the subquery once, and not once per row.
    id_columns = ("first_canonical_id", "second_canonical_id")
    pairs = pairs.annotate(pair_key=Least(*id_columns) * 2**31 + Greatest(*id_columns))
    distinct_keys = pairs.filter(state=PairState.DISTINCT).values("pair_key")
    active_sources = {
        "first__source__state": SourceState.DONE,
        "second__source__state": SourceState.DONE,
    }
    undecided = pairs.filter(
        ~Q(pair_key__in=distinct_keys), state=PairState.DOUBTFUL, **active_sources
    )
    return undecided.exclude(first_canonical_id=F("second_canonical_id")).order_by("pk")


def get_last_choice(member: Membership) -> Pair | None:
    """Return the pair that `member` decided last, of those whose choice still stands."""
    pairs = member.review.pairs.filter(
        chosen_by=member.user_id,
        first__source__state=SourceState.DONE,
        second__source__state=SourceState.DONE,
    )
    return pairs.annotate(title=F("first__title")).order_by("chosen_at", "pk").last()


def get_merged_copies(review: Review) -> QuerySet[Citation]:
    copies = review.citations.filter_identified().filter(duplicate_of__isnull=False)
    return copies.select_related("source", "duplicate_of").order_by("duplicate_of", "pk")


def find_similar_citations(citation: Citation, search: str = "") -> list[Citation]:
    """Return the 5 pool citations whose titles best match `search`, or else that of `citation`."""
    others = citation.review.citations.filter_pool().exclude(pk=citation.canonical_id)
    titles = others.order_by("pk").values_list("pk", "title").iterator(10_000)
    best_titles: dict[int, str] = {}
    for batch in iterate_batches(titles, 10_000):
        matches = process.extract(
            search or citation.title,
            best_titles | dict(batch),
            scorer=fuzz.token_set_ratio if search else fuzz.ratio,
            processor=utils.default_process,
            limit=5,
        )
        best_titles = {pk: title for title, _, pk in matches}
    citations = Citation.objects.in_bulk(list(best_titles))
    return [citations[pk] for pk in best_titles]


def build_duplicate_search_key(review: Review) -> str:
    return f"duplicates:{review.pk}"


def get_duplicate_search_job(review: Review) -> Job | None:
    """Return the review's latest duplicate search job that is queued, running or failed."""
    jobs = Job.objects.filter(
        key=build_duplicate_search_key(review), state__in=[*ACTIVE_STATES, JobState.FAILED]
    )
    return jobs.order_by("pk").last()
