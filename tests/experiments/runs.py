"""Small labelled reviews, and a grid that runs on them in a second."""

import csv
import io

from citesift.bibliography.record import Record
from experiments.models import Benchmark
from tests.citesift.ml.synthetic_reviews import generate_review
from tests.reviews import make_review

SMALL_SETTINGS = {
    "learners": ["svm", "knn"],
    "balancings": ["rus-50:50"],
    "folds": 3,
    "candidates": 2,
    "term_percent": 10,
    "trees": 20,
    "seed": 7,
}
UNITS_PER_DATASET = 2 * 2 * 3  # learners × balancings × folds
IMBALANCE_LAUNCH_URL = "/benchmarks/new/imbalance/"


def generate_labelled_records(positives=12, negatives=40, seed=0):
    texts, labels = generate_review(positives, negatives, 0.3, seed)
    return [
        Record(id=f"r{n}", title=text, label="include" if label else "exclude")
        for n, (text, label) in enumerate(zip(texts, labels, strict=True))
    ]


def make_labelled_review(user, title, **counts):
    return make_review(user, generate_labelled_records(**counts), keep_labels=True, title=title)


def get_dataset_key(member):
    return f"review:{member.review_id}"


def launch_run(client, *data, **settings):
    response = client.post(IMBALANCE_LAUNCH_URL, {"data": data, **SMALL_SETTINGS, **settings})
    assert response.status_code == 302, response.text
    return Benchmark.objects.latest("pk")


def parse_csv(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def download_csv(client, url):
    return parse_csv(client.get(url).getvalue().decode())


def strip_timings(cells):
    return [cell | {"seconds": ""} for cell in cells]


def download_cells(client, run):
    return strip_timings(download_csv(client, f"/benchmarks/{run.pk}/files/cells.csv"))
