"""Every page and API operation, as every kind of person. A new one fails until it is listed."""

import re
from copy import deepcopy

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from citesift.accounts.actions import build_reset_path, issue_token
from citesift_site.api import api
from experiments.actions.imbalance import launch_imbalance, request_transfer
from screening.exports.actions import request_export
from screening.reports.downloads import AUDIT_TRAIL
from screening.reviews.synthetic_records import generate_records
from screening.teams.actions import create_invitation
from tests.experiments.runs import make_labelled_review
from tests.reviews import (
    add_member,
    add_records,
    get_pool_ids,
    get_response_body,
    make_user,
    run_jobs,
)

# The administrator is not a member of the review.
PEOPLE = ["stranger", "non-member", "administrator", "viewer", "reviewer", "owner"]
EVERYONE, SIGNED_IN, VIEWERS, REVIEWERS, OWNERS = (tuple(PEOPLE[n:]) for n in (0, 1, 3, 4, 5))
ADMINISTRATORS = ("administrator",)

# URL names. "POST name" overrides the rule for that method.
RULES = {
    EVERYONE: """login join password_reset password_reset_done
        password_reset_confirm api:openapi-json""",
    SIGNED_IN: """home logout create_review create_example restore_archive profile tokens
        password_change benchmarks new_transfer api:list_reviews api:add_review
        api:list_benchmarks api:list_data api:list_vectors""",
    VIEWERS: """overview sources source citations citation export export_split merged team report
        prisma_svg prisma_csv audit audit_csv benchmark_data download_training_set
        citation_edits api:get_citation api:list_edits
        words api:get_stopping
        api:get_review api:list_imports api:get_import api:list_labels api:get_ranking""",
    REVIEWERS: """screen terms label duplicates flag_duplicate unmerge conflicts become_adjudicator
        edit_citation add_citation api:edit_citation api:add_citation
        stop_notice api:next_record api:add_label""",
    OWNERS: """reasons
        settings blinding stop delete_review archive invite revoke_invitation change_role
        POST:sources source_decisions source_describe source_read_again source_retry source_remove
        source_columns source_columns_apply
        source_restore search_pubmed import_identifiers search_registry check_for_new
        build_training_set preview_training_set fill_abstracts api:add_import
        source_move source_undo_move source_move_search
        api:preview_move api:move_in api:undo_move
        api:set_import_decisions revoke_token transfer transfer_csv api:stop_screening
        export_progress export_file""",
    ADMINISTRATORS: """people reset_link service_settings new_imbalance new_oversampling
        new_simulation api:start_simulation jobs retry_job dismiss_mail_failure
        cancel_benchmark resume_benchmark repeat_benchmark delete_benchmark api:start_imbalance
        api:start_oversampling api:stop_benchmark""",
    ADMINISTRATORS + VIEWERS: "benchmark benchmark_file api:get_benchmark",
    (): "setup api:api-root",
}
ALLOWED = {name: set(people) for people, names in RULES.items() for name in names.split()}


def iterate_routes(patterns=None, converters=(), namespace=""):
    """Yield each URL pattern's namespaced name and its converters by argument name."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        all_converters = {**dict(converters), **pattern.pattern.converters}
        if not isinstance(pattern, URLResolver):
            yield f"{namespace}{pattern.name}", all_converters
        elif pattern.namespace != "admin":
            inner_namespace = f"{pattern.namespace}:" if pattern.namespace else namespace
            yield from iterate_routes(pattern.url_patterns, all_converters, inner_namespace)


def get_api_methods():
    paths = api.get_openapi_schema(path_prefix="/api/")["paths"].values()
    operations = [(method, op["operationId"]) for path in paths for method, op in path.items()]
    return {name.split("_", 3)[3]: method.upper() for method, name in operations}


@pytest.fixture
def populated_site(ada):
    owner = make_labelled_review(ada, "Statins")
    source = add_records(owner, generate_records(3))
    training = add_records(
        owner, generate_records(4, seed=1, include_fraction=0.5), keep_labels=True
    )
    owner.review.sources.filter(pk=training.pk).update(kind="training")
    data = f"review:{owner.review_id}"
    ada.is_superuser = True  # in memory only, for the launch
    benchmark = launch_imbalance(user=ada, data=[data], learners=["knn"], folds=2, candidates=1)
    transfer = request_transfer(user=ada, data=data, review_id=owner.review_id, learner="knn")
    export = request_export(member=owner, export_type=AUDIT_TRAIL, options={})
    run_jobs()
    ada.refresh_from_db()
    reviewer = add_member(owner, "reviewer")
    users = {
        "non-member": make_user("eve"),
        "administrator": make_user("root", is_superuser=True, is_staff=True),
        "viewer": add_member(owner, "viewer", "viewer").user,
        "reviewer": reviewer.user,
        "owner": ada,
    }
    clients = {"stranger": Client()}
    for person, user in users.items():
        token = issue_token(user=user, name="test")
        clients[person] = Client(headers={"Authorization": f"Bearer {token}"})
        clients[person].force_login(user)
    uidb64, token = build_reset_path(make_user("forgetful")).split("/")[-3:-1]
    arguments = {
        "review_id": owner.review_id,
        "source_id": source.pk,
        "citation_id": get_pool_ids(owner)[0],
        "secret": create_invitation(member=owner, role="viewer"),
        "invitation_id": owner.review.invitations.get().pk,
        "membership_id": reviewer.pk,
        "benchmark_id": benchmark.pk,
        "dataset_id": benchmark.datasets.get().pk,
        "transfer_id": transfer.pk,
        "export_id": export.pk,
        "token_id": ada.tokens.get().pk,
        "user_id": ada.pk,
        "job_id": 0,
        **{"stage": "abstract", "suffix": "csv", "name": "cells.csv"},
        **{"uidb64": uidb64, "token": token},
    }
    return clients, arguments, {"download_training_set": {"source_id": training.pk}}


def send_request(client, method, name, url):
    """The API checks a body's shape before anything else, so each gets a well-formed one."""
    if name == "api:add_import":
        return client.post(url, {"file": SimpleUploadedFile("a.csv", b"title\nFalls\n")})
    if method == "POST" and name.startswith("api:"):
        data = "review:0" if name == "api:start_oversampling" else ["review:0"]
        body = {"title": "x", "decisions": "keep", "data": data, "citation_id": 0, "stopped": True}
        body |= {"fields": {"title": "x"}, "method": "other"}
        return client.post(url, body, content_type="application/json")
    return client.generic(method, url)


def test_every_url_admits_exactly_the_people_that_it_should(populated_site):
    clients, arguments, overrides = populated_site
    methods, violations = get_api_methods(), []
    # RULES names a page without its app's namespace, and an API operation with it.
    routes = [(re.sub(r"^(?!api:)\w+:", "", name), name, args) for name, args in iterate_routes()]
    assert {name for name, _, _ in routes} == {name for name in ALLOWED if "POST:" not in name}
    assert {f"api:{name}" for name in methods} <= set(ALLOWED)

    for name, full_name, converters in routes:
        values = {key: (arguments | overrides.get(name, {}))[key] for key in converters}
        url = reverse(full_name, kwargs=values)
        operation = methods.get(name.removeprefix("api:")) if name.startswith("api:") else None
        for person, client in clients.items():
            has_allowed_method = False
            for method in [operation] if operation else ["GET", "POST"]:
                cookies = deepcopy(client.cookies)
                with transaction.atomic():
                    response = send_request(client, method, name, url)
                    transaction.set_rollback(True)
                client.cookies = cookies
                if response.streaming:
                    get_response_body(response)  # closes a file
                if response.status_code == 405:
                    continue
                has_allowed_method = True
                is_login_redirect = response.get("Location", "").startswith(
                    f"{reverse('accounts:login')}?next="
                )
                is_admitted = response.status_code not in (401, 403, 404) and not is_login_redirect
                if is_admitted != (person in ALLOWED.get(f"{method}:{name}", ALLOWED[name])):
                    violations.append((name, method, person, response.status_code))
            assert has_allowed_method, name
    assert not violations, "\n".join(map(str, violations))


def test_only_administrators_get_into_the_administration(populated_site):
    clients, *_ = populated_site
    for url in ("/admin/", "/admin/accounts/user/", "/admin/screening/membership/add/"):
        admitted = [
            person for person, client in clients.items() if client.get(url).status_code == 200
        ]
        assert admitted == ["administrator"]
