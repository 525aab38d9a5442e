"""Describes the pooled intervals of a summary in plain sentences."""

from citesift.ml.imbalance.settings import BALANCINGS, METRICS
from citesift.ml.registry import LEARNERS
from citesift.ml.reports.results import Json, get_interval_sign


def build_conclusion(summary: Json, metric: str) -> list[str]:
    """Return the overall effect on `metric`, a sentence per learner, and then the caveats."""
    comparisons = [pooled for pooled in summary["pooled"] if pooled["metric"] == metric]
    if not comparisons:
        return ["Nothing to compare: no learner has results both with and without balancing."]
    learners = dict.fromkeys(pooled["learner"] for pooled in comparisons)
    return [
        describe_overall_effect(comparisons, METRICS[metric]),
        *(
            describe_learner_effects(
                [pooled for pooled in comparisons if pooled["learner"] == name]
            )
            for name in learners
        ),
        *list_caveats(summary, comparisons),
    ]


def format_signed(value: float) -> str:
    """Format `value` with three decimals, or four if three would round it to zero."""
    digits = 3 if abs(value) >= 0.0005 else 4
    return f"{value:+.{digits}f}".replace("-", "−") if round(value, digits) else "0.000"


def format_estimate(estimate: Json) -> str:
    if estimate["low"] is None:
        return f"{format_signed(estimate['delta'])} (no interval)"
    delta, low, high = (format_signed(estimate[key]) for key in ("delta", "low", "high"))
    return f"{delta} [{low}, {high}]"


def describe_overall_effect(comparisons: list[Json], metric_label: str) -> str:
    gains = [pooled for pooled in comparisons if get_interval_sign(pooled["fixed"]) > 0]
    loss_count = sum(get_interval_sign(pooled["fixed"]) < 0 for pooled in comparisons)
    if not gains:
        return (
            f"No strategy is shown to be better than leaving the classes unbalanced: no pooled "
            f"95% interval for {metric_label} lies wholly above zero."
        )
    best = max(gains, key=lambda pooled: pooled["fixed"]["delta"])
    return (
        f"Balancing raised {metric_label} in {len(gains)} of {len(comparisons)} comparisons and "
        f"lowered it in {loss_count or 'none'}. The largest gain is for "
        f"{LEARNERS[best['learner']].label} with {BALANCINGS[best['balancing']].label}: "
        f"{format_estimate(best['fixed'])}."
    )


def describe_learner_effects(comparisons: list[Json]) -> str:
    findings = []
    for sign, adjective in ((1, "better"), (-1, "worse")):
        effects = [
            f"{BALANCINGS[pooled['balancing']].label} ({format_signed(pooled['fixed']['delta'])})"
            for pooled in comparisons
            if get_interval_sign(pooled["fixed"]) == sign
        ]
        if effects:
            findings.append(f"{adjective} with {', '.join(effects)}")
    learner = LEARNERS[comparisons[0]["learner"]]
    return f"{learner.label}: {'; '.join(findings) or 'no clear change'}."


def list_caveats(summary: Json, comparisons: list[Json]) -> list[str]:
    significant = [pooled for pooled in comparisons if get_interval_sign(pooled["fixed"])]
    model_dependent_count = sum(
        get_interval_sign(pooled["random"]) != get_interval_sign(pooled["fixed"])
        for pooled in significant
    )
    zero_variance_count = sum(pooled["fixed"]["low"] is None for pooled in comparisons)
    statuses = [cell["status"] for cell in summary["cells"]]
    caveats = []
    if model_dependent_count:
        caveats.append(
            f"Reviews disagree: with random effects, {model_dependent_count} of the "
            f"{len(significant)} differences would no longer be clear."
        )
    if zero_variance_count:
        caveats.append(
            f"In {zero_variance_count} of {len(comparisons)} comparisons no score varied between "
            "folds, so there is no interval to judge by."
        )
    if significant:
        caveats.append(
            "A narrow result may be chance: the intervals rest on a few folds, and make no "
            "allowance for the number of comparisons."
        )
    if all(len(pooled["effects"]) == 1 for pooled in comparisons):
        caveats.append("This rests on one review, and may not hold for others.")
    if "failed" in statuses:
        caveats.append(f"Failed cells are left out: {statuses.count('failed')} of {len(statuses)}.")
    if "waiting" in statuses:
        caveats.append("The run is not complete, so this may change.")
    return caveats
