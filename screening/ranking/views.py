"""Shows the terms that raised or lowered a record's score."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from citesift.ml.ranking.explanation import explain_score
from citesift.ml.ranking.inputs import RankerInput
from screening.core.access import render_review_page, require_membership
from screening.core.exceptions import ActionError
from screening.models import Membership, Stage


@require_membership()
def show_score_terms(request: HttpRequest, member: Membership, citation_id: int) -> HttpResponse:
    citation = get_object_or_404(member.review.citations.filter_pool(), pk=citation_id)
    if member.review.get_required_vote_count(Stage.ABSTRACT, citation.pilot_vote_count) > 1:
        raise ActionError(
            "The ranker's words are not shown where reviewers must judge independently."
        )
    shared = member.review.rankings.filter(reviewer=None)
    weights = shared.values_list("word_weights", flat=True).first() or b""
    reasons = explain_score(RankerInput.from_record(citation), bytes(weights))
    return render_review_page(request, member, "screening/parts/words.html", reasons=reasons)
