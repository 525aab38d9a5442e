"""Splits classified texts into fitting, validation and test subsets."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from citesift.ml.registry import StudyError

SUBSET_NAMES = ("fitting", "validation", "test")  # the first two make up the training split
TEST_FRACTION = 0.2
VALIDATION_FRACTION = 0.15  # of the training split
MIN_TRAINING_TEXTS = 2  # in each class
MAX_TEXTS = 50_000
MAX_CLASSES = 200
MAX_OVERSAMPLED_ROWS = 200_000  # with every class as large as the largest


@dataclass(frozen=True)
class TextSubset:
    texts: tuple[str, ...]
    labels: tuple[int, ...]  # indices into `SplitDataset.classes`


@dataclass(frozen=True)
class SplitDataset:
    classes: tuple[str, ...]  # by descending number of fitting texts
    fitting: TextSubset
    validation: TextSubset
    test: TextSubset
    has_predefined_split: bool
    omitted_classes: tuple[tuple[str, int], ...]  # name and size of each class too small to split

    @property
    def subsets(self) -> tuple[TextSubset, TextSubset, TextSubset]:
        return self.fitting, self.validation, self.test


def split_texts(
    texts: Sequence[str], class_names: Sequence[str], in_test: Sequence[bool] | None, seed: int
) -> SplitDataset:
    """Use the test split in `in_test`, or a stratified random one if it is None.

    Raises StudyError if the data set is too small or too large for the study.
    """
    if len(texts) > MAX_TEXTS:
        raise StudyError(
            f"There are {len(texts):,} texts, and the study takes up to {MAX_TEXTS:,}. "
            "Use a sample of them."
        )
    rows_by_class = defaultdict(list)
    for row, name in enumerate(class_names):
        rows_by_class[name].append(row)
    generator = random.Random(seed)
    splits = {name: split_class(rows, in_test, generator) for name, rows in rows_by_class.items()}
    retained_classes = sorted(
        (name for name, split in splits.items() if len(split[0]) >= MIN_TRAINING_TEXTS),
        key=lambda name: (-len(splits[name][0]), name),
    )
    labels_by_class = {name: index for index, name in enumerate(retained_classes)}
    subset_rows = (
        sorted(row for name in retained_classes for row in splits[name][subset])
        for subset in range(3)
    )
    fitting, validation, test = (
        TextSubset(
            tuple(texts[row] for row in rows),
            tuple(labels_by_class[class_names[row]] for row in rows),
        )
        for rows in subset_rows
    )
    omitted_classes = tuple(
        (name, len(rows)) for name, rows in rows_by_class.items() if name not in labels_by_class
    )
    dataset = SplitDataset(
        tuple(retained_classes), fitting, validation, test, in_test is not None, omitted_classes
    )
    if error_message := find_size_error(dataset):
        raise StudyError(error_message)
    return dataset


def split_class(
    rows: list[int], in_test: Sequence[bool] | None, generator: random.Random
) -> tuple[list[int], list[int], list[int]]:
    """Return the fitting, validation and test rows of one class."""
    rows = generator.sample(rows, len(rows))
    if in_test is None:
        held_out_count = max(1, round(TEST_FRACTION * len(rows)))
        test_rows, training_rows = rows[:held_out_count], rows[held_out_count:]
    else:
        test_rows = [r for r in rows if in_test[r]]
        training_rows = [r for r in rows if not in_test[r]]
    held_out_count = round(
        VALIDATION_FRACTION * len(training_rows)
    )  # 0 for a class of three or fewer
    return training_rows[held_out_count:], training_rows[:held_out_count], test_rows


def find_size_error(dataset: SplitDataset) -> str:
    """Return why `dataset` is too small or too large for the study, or "" if it is neither."""
    class_count = len(dataset.classes)
    if class_count < 2:
        usable_classes = f"only “{dataset.classes[0]}” is" if class_count else "none is"
        return (
            f"The study needs two classes that are large enough to split, and {usable_classes}. "
            f"A class needs {MIN_TRAINING_TEXTS} training texts: add texts, or merge small classes."
        )
    if class_count > MAX_CLASSES:
        return (
            f"There are {class_count:,} classes, and the study takes up to {MAX_CLASSES}. "
            "Check the class column, or merge small classes."
        )
    if not dataset.validation.texts:
        return "No class has the 4 training texts needed to set one aside for tuning. Add texts."
    if not dataset.test.texts:
        return "No test text is in a class that can be learnt. Mark some as test, or give no split."
    if (row_count := class_count * dataset.fitting.labels.count(0)) > MAX_OVERSAMPLED_ROWS:
        return (
            f"Oversampling would make {row_count:,} rows, and the study takes up to "
            f"{MAX_OVERSAMPLED_ROWS:,}. Use a sample of the largest class, “{dataset.classes[0]}”."
        )
    return ""


def count_class_sizes(dataset: SplitDataset) -> list[dict[str, str | int]]:
    """Return each class's name, and its number of texts in each subset."""
    counts = dict(
        zip(SUBSET_NAMES, (Counter(subset.labels) for subset in dataset.subsets), strict=True)
    )
    return [
        {"name": name} | {subset: counts[subset][label] for subset in SUBSET_NAMES}
        for label, name in enumerate(dataset.classes)
    ]


def preview_notices(class_sizes: dict[str, int]) -> list[str]:
    """Return the notices for a random split of classes of these sizes. Raises StudyError."""
    names = list(Counter(class_sizes).elements())
    return list_notices(split_texts([""] * len(names), names, None, 0))


def list_notices(dataset: SplitDataset) -> list[str]:
    """Return the warnings about `dataset` that are shown before a run."""
    notices = []
    if dataset.omitted_classes:
        names = [f"“{name}” ({size:,})" for name, size in dataset.omitted_classes]
        notices.append(
            f"Too small to split, with fewer than {MIN_TRAINING_TEXTS} training texts, and so left "
            f"out: {format_class_list(names)}."
        )
    test_labels = set(dataset.test.labels)
    if names := [f"“{n}”" for label, n in enumerate(dataset.classes) if label not in test_labels]:
        notices.append(
            f"With no test texts, and so not in the macro averages: {format_class_list(names)}."
        )
    fitting_texts = set(filter(None, dataset.fitting.texts))
    if repeat_count := sum(text in fitting_texts for text in dataset.test.texts):
        notices.append(
            f"Test texts that also stand among the training texts, which flatters the scores: "
            f"{repeat_count:,} of {len(dataset.test.texts):,}."
        )
    return notices


def format_class_list(names: list[str]) -> str:
    hidden_count = len(names) - MAX_CLASSES
    return ", ".join(names[:MAX_CLASSES]) + (
        f" and {hidden_count:,} more" if hidden_count > 0 else ""
    )
