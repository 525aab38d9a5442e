"""Describes a stop for the diagram and the methods text, claiming only what still holds."""

from django.template.defaultfilters import pluralize

from screening.models import Review
from screening.stopping.queries import StoppingStatistics, filter_draws
from screening.stopping.text import append_caveat, format_statistics, format_stopping_protocol

RULE_REFERENCE = "Callaghan and Müller-Hansen, Systematic Reviews 2020;9:273"
CORRECTION = "a weighted Bonferroni correction for repeated looks"


def summarize_stop(recorded: StoppingStatistics, current: StoppingStatistics) -> str:
    state = "met" if current.is_met else "not yet confirmed" if current.in_progress else "not met"
    if recorded.is_met and not current.is_met and current.is_stricter_than(recorded):
        state = f"met at the stop, but {state} by the current version of the rule"
    return append_caveat(
        f"Stopping rule {state}: {format_stopping_protocol(current)}.", current.rule
    )


def describe_stop_in_full(
    review: Review, recorded: StoppingStatistics, current: StoppingStatistics
) -> list[str]:
    rule = f"The stopping rule was {format_stopping_protocol(current)}"
    if current.rule == "hypergeometric":
        variant = f"with {CORRECTION}" if recorded.is_corrected else "as published"
        rule += f" ({RULE_REFERENCE}), {variant}"
    return [
        append_caveat(f"{rule}.", current.rule),
        "It was chosen or changed after screening had begun." if has_rule_changed(review) else "",
        describe_stop_result(recorded, current)
        if recorded.is_corrected
        else describe_uncorrected_stop(recorded, current),
        describe_outside_includes(current),
        "" if current.in_progress else format_recall_bound(current),
    ]


def has_rule_changed(review: Review) -> bool:
    first_draw_time = filter_draws(review).values_list("read_at", flat=True).first()
    return (
        bool(first_draw_time)
        and review.events.filter(kind="stopping rule", created_at__gt=first_draw_time).exists()
    )


def describe_stop_result(recorded: StoppingStatistics, current: StoppingStatistics) -> str:
    if current.in_progress:
        return "[Whether it is met is known once the records in progress are settled.]"
    if recorded == current:
        state = "It was met" if current.is_met else "Screening was stopped early, before it was met"
        return f"{state} ({format_statistics(current)})."
    before = f"At the stop it was {format_result(recorded)}"
    if recorded.in_progress:
        before = f"At the stop, {recorded.in_progress:,} of the records had yet to be settled"
    after = f"it was {format_result(current)}"
    return f"{before}. With the decisions and changes made since, {after}."


def describe_uncorrected_stop(recorded: StoppingStatistics, current: StoppingStatistics) -> str:
    """Describe a stop of release 0.1.0, whose statistics always differ from `current`."""
    if recorded.in_progress:
        before = f"At the stop, {recorded.in_progress:,} of the records had yet to be settled."
    elif recorded.is_met:
        before = f"At the stop it was met ({format_statistics(recorded)})."
    else:
        before = f"Screening was stopped early, before it was met ({format_statistics(recorded)})."
    if current.in_progress:
        return f"{before} {describe_stop_result(recorded, current)}"
    changes = [f"adds {CORRECTION}"] if current.rule == "hypergeometric" else []
    if current.outside_includes:
        changes.append("no longer counts imported includes")
    basis = "On the decisions as they stand"
    if changes:
        basis += f", and by the current version of the rule, which {' and '.join(changes)}"
    return f"{before} {basis}, it is {format_result(current)}."


def format_result(statistics: StoppingStatistics) -> str:
    return f"{'met' if statistics.is_met else 'not met'} ({format_statistics(statistics)})"


def describe_outside_includes(current: StoppingStatistics) -> str:
    if not current.outside_includes:
        return ""
    records = f"{current.outside_includes:,} record{pluralize(current.outside_includes)}"
    return f"Recall is assessed without the {records} imported as already included."


def format_recall_bound(current: StoppingStatistics) -> str:
    if not current.least_recall:
        return ""
    records = "other records" if current.outside_includes else "records"
    return (
        f"By the corrected hypergeometric test, with {current.confidence}% confidence, screening "
        f"found at least {current.least_recall}% of the {records} that would have passed it."
    )
