import pytest

from tests.experiments.runs import make_labelled_review
from tests.reviews import make_user


@pytest.fixture
def admin(db, client):
    user = make_user("admin", is_superuser=True)
    client.force_login(user)
    return user


@pytest.fixture
def statins(admin):
    """The administrator's membership of a review with 12 includes and 40 excludes."""
    return make_labelled_review(admin, "Statins")
