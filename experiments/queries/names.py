"""The names under which a user sees the data sets of a run.

`Dataset.name` is the only field in which a run stores a review's title. Summaries and jobs refer to
data sets by index or id, so a name reaches a page, download or API reply only through here.
"""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import Exists, OuterRef

from citesift.accounts.models import User
from citesift.ml.reports.results import Json
from experiments.models import Benchmark, Dataset
from screening.core.member_rows import get_readable_reviews

DatasetNames = dict[int, str]  # by data set id, in the run's order


def load_names(user: User, benchmarks: Sequence[Benchmark]) -> dict[int, DatasetNames]:
    """Map each run's id to its data sets' names. Those that `user` may not see are numbered."""
    readable_review = get_readable_reviews(user).filter(pk=OuterRef("review"))
    datasets = Dataset.objects.filter(benchmark__in=benchmarks)
    names_by_run: dict[int, DatasetNames] = defaultdict(dict)
    for dataset in datasets.annotate(is_member=Exists(readable_review)):
        names = names_by_run[dataset.benchmark_id]
        is_visible = dataset.is_member or dataset.is_deleted or user.is_superuser
        names[dataset.pk] = dataset.name if is_visible else f"Other data set {len(names) + 1}"
    return names_by_run


def list_name_placeholders(datasets: Sequence[Dataset]) -> list[str]:
    """Return what a stored summary holds in place of each data set's name: its index."""
    return [str(index) for index in range(len(datasets))]


def load_summary(user: User, benchmark: Benchmark) -> Json | None:
    """Return the run's summary, with the names that `user` may see for its placeholders."""
    summary = benchmark.summary
    if summary is None or "reviews" not in summary:  # an oversampling summary names no data set
        return summary
    names = list(load_names(user, [benchmark])[benchmark.pk].values())
    reviews = [review | {"name": names[int(review["name"])]} for review in summary["reviews"]]
    return summary | {"reviews": reviews}
