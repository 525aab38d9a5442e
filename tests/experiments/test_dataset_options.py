from collections import Counter

from experiments.queries.data import list_dataset_options, list_multiclass_options
from screening.reviews.synthetic_records import generate_records
from tests.reviews import get_pool_ids, make_review, record_vote

FULL_TEXT = {"stage": "full-text"}


def assert_counts_match_tables(user):
    for option in list_dataset_options(user):
        label_counts = Counter(option.load_table()["label"])
        assert option.classes == {"included": label_counts[1], "excluded": label_counts[0]}
    for option in list_multiclass_options(user):
        assert option.classes == Counter(option.load_table()["label"])


def test_the_listed_sizes_are_those_of_the_tables_at_either_stage(ada):
    owner, other_owner = (
        make_review(ada, generate_records(7), title=title) for title in ("Falls", "Gout")
    )
    ids = get_pool_ids(owner)
    record_vote(other_owner, get_pool_ids(other_owner)[0], "exclude", reason="Animals")
    for pk, verdict in zip(ids, ["include"] * 3 + ["maybe"] * 2, strict=False):
        record_vote(owner, pk, verdict)
    record_vote(owner, ids[5], "exclude", reason="Wrong outcome")
    record_vote(owner, ids[6], "exclude")
    for pk in (ids[0], ids[3]):
        record_vote(owner, pk, "exclude", reason="Wrong outcome", **FULL_TEXT)
    assert_counts_match_tables(ada)
    assert list_multiclass_options(ada)[0].classes == {"Excluded: Wrong outcome": 3, "Included": 2}

    for pk, verdict in ((ids[1], "include"), (ids[2], "not-retrieved"), (ids[4], "include")):
        record_vote(owner, pk, verdict, **FULL_TEXT)
    assert list_dataset_options(ada)[0].label_source == "Full-text decisions"
    assert_counts_match_tables(ada)
