"""Formats the text about a stop for the audit trail, the diagram and the methods section."""

from citesift.ml.stopping.rules import RULES
from screening.stopping.queries import StoppingStatistics


def format_stopping_protocol(statistics: StoppingStatistics) -> str:
    levels = f"{statistics.target_recall}% recall"
    if not RULES[statistics.rule].validation:
        levels += f" at {statistics.confidence}% confidence"
    return f"the {RULES[statistics.rule].label} for {levels}"


def format_statistics(statistics: StoppingStatistics) -> str:
    include_counts = f"{statistics.found:,} kept"
    if statistics.outside_includes:
        include_counts += f" besides {statistics.outside_includes:,} imported"
    p_values = f"hypergeometric {format_p_value(statistics.p_value)}"
    if statistics.corrected_p_value is not None:
        corrected = format_p_value(
            statistics.corrected_p_value, (100 - statistics.confidence) / 100
        )
        p_values += f", corrected for repeated looks {corrected}"
    return f"{include_counts}, {statistics.draws:,} read in order since the last import; {p_values}"


def format_p_value(p_value: float, threshold: float = 0) -> str:
    """Use three decimals, or as many as it takes to show that `p_value` is below `threshold`."""
    if p_value < 0.001:
        return "p < 0.001"
    decimals = 3
    while p_value < threshold <= round(p_value, decimals) and decimals < 9:
        decimals += 1
    return f"p = {p_value:.{decimals}f}"


def append_caveat(sentence: str, rule: str) -> str:
    return f"{sentence} {RULES[rule].caveat}".strip()
