import pytest

from tests.reviews import make_review, set_protocol


@pytest.fixture
def owner(ada, client):
    """Ada's membership of an empty review with two reviewers a record at both stages."""
    client.force_login(ada)
    member = make_review(ada)
    set_protocol(member, abstract_reviewers=2, full_text_reviewers=2)
    return member
