"""Builds the methods paragraph for item 8 of PRISMA 2020 from the recorded history."""

from collections import defaultdict
from importlib.metadata import version

from django.db.models import Min
from django.template.defaultfilters import date
from django.utils.timezone import localtime

from screening.models import (
    SETTLED_OUTCOMES,
    VOTE_ORIGINS,
    Membership,
    PairState,
    Review,
    SourceState,
    Stage,
)
from screening.models.citation import build_canonical_id
from screening.reports.other_tools import list_tools
from screening.reports.prisma import PrismaFlow
from screening.reports.reviewers import describe_stage
from screening.reports.stopping import describe_stop_in_full
from screening.reports.wording import format_count, format_count_with_verb

RANKER_DESCRIPTION = (
    "Records were ranked by a linear support vector machine on TF-IDF weights of word stems and "
    "stem pairs, title fragments, authors, journal, keywords and publication types, and on latent "
    "topics of the search results, blended with word weights learnt from other published reviews, "
    "and retrained as decisions were made."
)


def build_methods_text(member: Membership, flow: PrismaFlow) -> str:
    review, tools = member.review, list_tools(member.review)
    sentences = [
        describe_software(tools),
        describe_duplicates(review, flow),
        describe_pilot(review),
        *describe_stage(member, Stage.ABSTRACT, has_moves=bool(tools)),
        describe_ranking(review, flow),
        describe_stop(review, flow),
        *describe_stage(member, Stage.FULL_TEXT, has_moves=bool(tools)),
        describe_remaining_work(flow),
    ]
    return " ".join(filter(None, sentences))


def describe_software(other_tools: list[str]) -> str:
    others = f"{', '.join(other_tools)} and " if other_tools else ""
    return f"Study selection was carried out in {others}CiteSift {version('citesift')}."


def describe_duplicates(review: Review, flow: PrismaFlow) -> str:
    identified = f"The searches identified {format_count(flow.search_count, 'record')}"
    if flow.other_method_count:
        identified += f" and other methods {flow.other_method_count:,}"
    if not flow.duplicates:
        return f"{identified}."
    merged_pairs = review.pairs.filter(
        state=PairState.MERGED,
        first__source__state=SourceState.DONE,
        second__source__state=SourceState.DONE,
    )
    canonical_id_pairs = merged_pairs.values_list(
        build_canonical_id("first"), build_canonical_id("second")
    )
    manual_count = sum(first_id == second_id for first_id, second_id in canonical_id_pairs)
    has_automatic_merges = review.events.filter(kind="merge", actor=None).exists()
    methods = {
        " by rule-based matching": has_automatic_merges and flow.duplicates > manual_count,
        " by hand": manual_count > 0,
    }
    method = " and".join(text for text, was_used in methods.items() if was_used)
    duplicates = format_count(flow.duplicates, "duplicate")
    return f"{identified}, from which we removed {duplicates}{method}."


def describe_pilot(review: Review) -> str:
    """Describe the pilot votes that are still current. Timing is judged by each first vote."""
    votes = review.labels.filter(stage=Stage.ABSTRACT, origin__in=VOTE_ORIGINS).exclude(verdict="")
    votes = votes.annotate(group_id=build_canonical_id("citation"))
    pilot_votes = votes.filter(in_pilot=True).values_list("group_id", "reviewer")
    first_times = {(pk, user): time for pk, user, time in pilot_votes.annotate(Min("created_at"))}
    pilot_ids = {pk for pk, _ in first_times}
    current_votes = review.votes.filter(stage=Stage.ABSTRACT, citation__in=pilot_ids).exclude(
        verdict=""
    )
    current_keys = first_times.keys() & current_votes.values_list("citation", "reviewer")
    if not current_keys:
        return ""
    voters = defaultdict(set)
    for pk, user_id in current_keys:
        voters[pk].add(user_id)
    reviewer_ids = set().union(*voters.values())

    other_votes = votes.filter(in_pilot=False).exclude(group_id__in=pilot_ids)
    other_starts = dict(other_votes.values_list("reviewer").annotate(Min("created_at")))
    pilot_start = min(first_times[key] for key in current_keys)
    began_late = any(start < pilot_start for start in other_starts.values())
    was_interleaved = any(
        user_id in other_starts and other_starts[user_id] < first_times[pk, user_id]
        for pk, user_id in current_keys
    )
    opening = "As a pilot after screening had begun" if began_late else "As a pilot"
    verb = "screened" if began_late or was_interleaved else "first screened"
    complete_count = sum(user_ids == reviewer_ids for user_ids in voters.values())
    coverage = f", of which {format_count_with_verb(complete_count)} screened by all of them"
    return (
        f"{opening}, {format_count(len(reviewer_ids), 'reviewer')} {verb} a random sample of "
        f"{format_count(len(voters), 'record')}{coverage if complete_count < len(voters) else ''}."
    )


def describe_ranking(review: Review, flow: PrismaFlow) -> str:
    draws = review.decisions.filter(
        stage=Stage.ABSTRACT, is_draw=True, outcome__in=SETTLED_OUTCOMES
    )
    if not (draw_count := draws.count()):
        return ""
    presented = "They were"
    if draw_count < flow.abstracts.settled:
        screened = format_count(flow.abstracts.settled, "screened record")
        presented = f"Of the {screened}, {format_count_with_verb(draw_count)}"
    return (
        f"{RANKER_DESCRIPTION} {presented} presented in order of predicted relevance. "
        "The ranking excluded none."
    )


def describe_stop(review: Review, flow: PrismaFlow) -> str:
    if flow.stop and flow.recorded_stop and flow.left_unread:
        day = date(localtime(review.stopped_at), "j F Y")
        stopped = (
            f"The review's owner stopped screening on {day}, "
            f"leaving {format_count(flow.left_unread, 'record')} unread."
        )
        rule_sentences = describe_stop_in_full(review, flow.recorded_stop, flow.stop)
        if flow.other_method_count:
            rule_sentences.append("The rule does not cover the records from other methods.")
        return " ".join(filter(None, [stopped, *rule_sentences]))
    is_done = flow.abstracts.total and not flow.awaiting_screening
    return "Every record was screened, so none was left out by a stopping rule." if is_done else ""


def describe_remaining_work(flow: PrismaFlow) -> str:
    counts = {"record": flow.awaiting_screening, "report": flow.awaiting_full_text}
    waiting = " and ".join(format_count(count, noun) for noun, count in counts.items() if count)
    return f"[Not finished: {waiting} to go.]" if waiting else ""
