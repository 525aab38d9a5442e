"""Describes the scores and intervals of a summary in plain sentences."""

from citesift.ml.oversampling.settings import (
    LEARNERS,
    REPRESENTATIONS,
    SAMPLERS,
    VECTOR_REPRESENTATIONS,
)
from citesift.ml.reports.results import Json, get_interval_sign

SMALL_CLASS_THRESHOLD = 10  # test texts


def format_percent(score: float) -> str:
    return f"{100 * score:.1f}"


def format_points(difference: float) -> str:
    return f"{100 * difference:+.1f}".replace("-", "−") if difference else "0.0"


def format_gain(gain: Json) -> str:
    delta, low, high = (format_points(gain[key]) for key in ("delta", "low", "high"))
    return f"{delta} [{low}, {high}]"


def format_sampling_name(cell: Json) -> str:
    return SAMPLERS[cell["sampler"]] + (f" at {cell['k']}%" if cell["k"] else "")


def format_cell_name(cell: Json) -> str:
    learner, representation = LEARNERS[cell["learner"]], REPRESENTATIONS[cell["representation"]]
    return f"{learner.label} · {representation} · {format_sampling_name(cell)}"


def build_conclusion(summary: Json) -> list[str]:
    """Return the best score, the majority-class baseline, each learner's gain and the caveats."""
    finished_cells = [cell for cell in summary["cells"] if cell["status"] == "done"]
    if not finished_cells:
        return ["No cell has finished."]
    best = max(finished_cells, key=lambda cell: cell["f1"])
    test_sizes = [row["test"] for row in summary["classes"] if row["test"]]
    majority_fraction = summary["classes"][0]["test"] / sum(test_sizes)
    baseline_f1 = 2 * majority_fraction / (1 + majority_fraction) / len(test_sizes)
    return [
        f"The best macro F1 is {format_percent(best['f1'])}%, with an accuracy of "
        f"{format_percent(best['accuracy'])}%: {format_cell_name(best)}.",
        f"Always naming the largest class would give a macro F1 of "
        f"{format_percent(baseline_f1)}% and an accuracy of "
        f"{format_percent(majority_fraction)}%.",
        *(describe_learner_gain(gain, finished_cells) for gain in summary["mean_gains"]),
        *list_caveats(summary, finished_cells, test_sizes),
    ]


def describe_learner_gain(gain: Json, finished_cells: list[Json]) -> str:
    effect = ("made no clear difference", "helped", "did harm")[get_interval_sign(gain)]
    cells = [
        cell for cell in finished_cells if cell["learner"] == gain["learner"] and "gain" in cell
    ]
    signs = [get_interval_sign(cell["gain"]["f1"]) for cell in cells]
    return (
        f"{LEARNERS[gain['learner']].label}: on average oversampling {effect}, at "
        f"{format_gain(gain)} points of macro F1. Cells clearly better: {signs.count(1)} of "
        f"{len(cells)}; clearly worse: {signs.count(-1)}."
    )


def list_caveats(summary: Json, finished_cells: list[Json], test_sizes: list[int]) -> list[str]:
    caveats = []
    if len(finished_cells) > 1:
        caveats.append(
            "The best of many cells is slightly optimistic, and about one interval in twenty "
            "excludes zero by chance."
        )
    if small_count := sum(size < SMALL_CLASS_THRESHOLD for size in test_sizes):
        caveats.append(
            f"Classes with under {SMALL_CLASS_THRESHOLD} test texts, where one text moves the "
            f"scores a long way: {small_count} of {len(test_sizes)}."
        )
    if unfinished_count := len(summary["cells"]) - len(finished_cells):
        caveats.append(
            f"Cells that have failed or not finished: {unfinished_count} "
            f"of {len(summary['cells'])}."
        )
    return caveats


def describe_vector_coverage(summary: Json) -> str:
    """Describe the source and coverage of the word vectors, or return "" if no cell used any."""
    statistics = next(
        filter(None, map(summary["representations"].get, VECTOR_REPRESENTATIONS)), None
    )
    if not statistics:
        return ""
    source = (
        "The word2vec file's vectors"
        if statistics["pretrained"]
        else "No word2vec file was given, so skip-gram vectors were trained on the training "
        "texts. Pretrained ones are usually better. These"
    )
    return (
        f"{source} cover {statistics['running_covered']:.1%} of the running words in the texts, "
        f"and {statistics['distinct_covered']:.1%} of the distinct words."
    )
