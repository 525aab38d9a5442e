"""Selects a member's ranking, and reports whether it is current."""

from array import array
from dataclasses import dataclass

from django.db.models import QuerySet

from citesift.jobs.models import Job, JobState
from screening.core.member_rows import filter_member_rankings
from screening.models import Membership, Review
from screening.models.ranking import ID_TYPECODE

ID_BYTES = array(ID_TYPECODE).itemsize


@dataclass(frozen=True)
class RankingStatus:
    includes: int
    excludes: int
    exists: bool
    is_current: bool
    error: str


def filter_failed_ranking_jobs(review: Review) -> QuerySet[Job]:
    return Job.objects.filter(key__startswith=f"ranking:{review.pk}:", state=JobState.FAILED)


def get_ranking_status(member: Membership) -> RankingStatus:
    row = filter_member_rankings(member).values_list("includes", "excludes", "revision").first()
    includes, excludes, revision = row or (0, 0, None)
    is_current = revision == member.review.revision
    failure = None if is_current else filter_failed_ranking_jobs(member.review).first()
    return RankingStatus(
        includes, excludes, bool(row), is_current, failure.error if failure else ""
    )
