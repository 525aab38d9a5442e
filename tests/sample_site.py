"""Builds a small site that has used every feature, from synthetic data, by the real actions.

Ada is the administrator and owns both reviews, Ben is a reviewer and Cy a viewer. `mark` is a
prefix for every text that a user can enter, and `size` multiplies every row count.
"""

import csv
import io
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from django.conf import settings
from django.core.files.base import ContentFile
from django.db.models import TextField, Value
from django.db.models.functions import Concat
from django.test import Client, override_settings

from citesift.accounts.actions import build_reset_path, issue_token
from citesift.accounts.models import User
from citesift.clients.queries import TRIAL_FILTER
from citesift.jobs.models import Job
from experiments.actions.imbalance import launch_imbalance, request_transfer
from experiments.actions.oversampling import launch_oversampling, upload_table
from experiments.actions.uploads import upload_labelled_files
from screening.duplicates.actions import mark_pair_distinct
from screening.exports.actions import request_export
from screening.imports.actions import remove_source, upload_files
from screening.models import Citation, Source
from screening.models.citation import RECORD_FIELDS
from screening.reports.downloads import AUDIT_TRAIL
from screening.reviews.reasons import rename_reason
from screening.reviews.synthetic_records import generate_records
from screening.stopping.actions import set_stopped
from screening.teams.actions import create_invitation
from tests.citesift.ml.oversampling.synthetic_texts import generate_texts
from tests.experiments.runs import generate_labelled_records
from tests.fakes.pubmed import FakePubMed
from tests.reviews import (
    add_member,
    add_records,
    as_csv,
    get_pool_ids,
    make_review,
    make_user,
    record_vote,
    run_jobs,
    set_protocol,
)
from tests.screening.retrieval.steps import GOUT, TRIALS, OwnerClient

# A spreadsheet formula that also closes any attribute, title, textarea or script, and then opens
# a link, which Plotly would render too.
MARKUP = """=1+1"' injected=1 ></title></textarea></script><a href="/injected">x</a>"""
NOTE = "Zürich cohort, «ask the authors»\nSecond line"
MINIMAL_BENCHMARK_OPTIONS = {
    "learners": ["knn"],
    "balancings": ["rus-50:50"],
    "folds": 2,
    "candidates": 1,
}


def build_site(mark="", size=1):
    """Return Ada's API token, and a value for every URL parameter."""
    ada = make_user("ada", name=f"{mark}Ada", is_superuser=True, is_staff=True)
    owner = make_review(ada, title=f"{mark}Falls")
    ben, cy = add_member(owner, "ben"), add_member(owner, "cy", "viewer")
    for member in (ben, cy, *(add_member(owner, f"colleague{n}") for n in range(size - 1))):
        User.objects.filter(pk=member.user_id).update(name=f"{mark}{member.user.username.title()}")
    configure_review(owner, mark)
    source = import_searches(owner, mark, size)
    search_pubmed(owner, mark)
    screen_records(owner, ben, mark, size)
    benchmark, transfer = run_benchmarks(owner, mark, size)
    set_stopped(member=owner, stopped=True, early=True)
    mark_records(mark)
    export = request_export(member=owner, export_type=AUDIT_TRAIL, options={})
    run_jobs()
    invitations = [
        create_invitation(member=owner, role="viewer", invitee=f"{mark}Di") for _ in range(size)
    ]
    tokens = [issue_token(user=ada, name=f"{mark}script {n}") for n in range(size)]
    uidb64, token = build_reset_path(cy.user).split("/")[-3:-1]
    return tokens[0], {
        "review_id": owner.review_id,
        "source_id": source.pk,
        "citation_id": get_pool_ids(owner)[0],
        "secret": invitations[0],
        "invitation_id": owner.review.invitations.first().pk,
        "membership_id": ben.pk,
        "benchmark_id": benchmark.pk,
        "dataset_id": benchmark.datasets.first().pk,
        "transfer_id": transfer.pk,
        "export_id": export.pk,
        "token_id": ada.tokens.first().pk,
        "job_id": Job.objects.filter(state="failed").first().pk,
        "user_id": ben.user_id,
        **{"stage": "abstract", "suffix": "csv", "name": "cells.csv"},
        **{"uidb64": uidb64, "token": token},
    }


def configure_review(owner, mark):
    texts = ["question", "inclusion_criteria", "exclusion_criteria"]
    set_protocol(
        owner,
        **{name: f"{mark}Exercise and falls, in the {name}" for name in texts},
        abstract_reviewers=2,
        full_text_reviewers=2,
    )
    rename_reason(member=owner, key=4, base_name="Wrong outcome", name=f"{mark}Wrong outcome")
    owner.include_terms, owner.exclude_terms = f"{mark}, falls, href", f"{mark}, cohort, script"
    owner.save()


def import_searches(owner, mark, size):
    """Add two overlapping imports, one with a rejected row, a removed one and an unreadable one."""
    records = generate_records(30 * size, include_fraction=0.3)
    first = add_records(owner, records, f"{mark}medline.csv", database=f"{mark}MEDLINE")
    copies = [replace(record, journal="") for record in records[: 3 * size]]
    near_duplicates = [
        replace(record, year=record.year - 1, abstract="") for record in records[-4 * size :]
    ]
    add_records(owner, [*copies, *near_duplicates], f"{mark}embase.csv", database=f"{mark}Embase")
    pair = owner.review.pairs.first()
    mark_pair_distinct(member=owner, first_id=pair.first_id, second_id=pair.second_id)
    for index in range(size):
        removed_source = add_records(owner, generate_records(2, seed=index + 1), f"{mark}stray.csv")
        remove_source(member=owner, source=removed_source)
    invalid_csv = io.StringIO()
    rows = [["title", "year", f"{mark}column"], ["Tai chi in Århus", f"{mark}soon", ""]]
    csv.writer(invalid_csv).writerows([*rows, ["", "", "nothing to screen"]])
    files = {
        f"{mark}flawed.csv": invalid_csv.getvalue(),
        f"{mark}page.html": f"<html>{mark}</html>",
    }
    upload_files(
        member=owner, files=[ContentFile(text.encode(), name) for name, text in files.items()]
    )
    run_jobs()
    return first


def search_pubmed(owner, mark):
    client = Client(headers={"Host": "localhost"})
    client.force_login(owner.user)
    with (
        FakePubMed({"gout": GOUT[:4], TRIAL_FILTER: TRIALS}) as pubmed,
        override_settings(SERVICES=replace(settings.SERVICES, eutils_url=pubmed.url)),
        patch("screening.retrieval.client.sleep"),
    ):
        steps = OwnerClient(client, owner)
        steps.run_import("search_pubmed", query="gout")
        recipe = {"query": "gout", "ratio": 2, "pool_filter": TRIAL_FILTER, "seed": 0}
        steps.run_import("build_training_set", listed="1001 1002", **recipe)
    searches = Source.objects.exclude(query="")
    searches.update(**{name: build_marked_column(mark, name) for name in ("name", "query")})


def screen_records(owner, ben, mark, size):
    """Put each batch of 10 records into every state that dual screening can produce."""
    reason, note = f"{mark}Wrong outcome", f"{mark}{NOTE}"
    full_text = {"stage": "full-text"}
    ids = get_pool_ids(owner)
    for start in range(0, 10 * size, 10):
        batch = ids[start : start + 10]
        for member in (owner, ben):
            for pk in batch[:4]:
                record_vote(member, pk, "include", note=note)
            record_vote(member, batch[4], "exclude", reason=reason)
        for member in (owner, ben):
            record_vote(member, batch[0], "include", **full_text)
            record_vote(member, batch[1], "exclude", reason=reason, **full_text)
        record_vote(owner, batch[2], "not-retrieved", **full_text)
        for pk in batch[5:7]:
            record_vote(owner, pk, "include", note=note)
            record_vote(ben, pk, "exclude", reason=reason, note=note)
        record_vote(owner, batch[5], "exclude", origin="adjudicated", note=note)
        record_vote(ben, batch[7], "maybe", note="Hidden from Ada")
        record_vote(owner, batch[8], "exclude")
        record_vote(owner, batch[8], "")
        record_vote(owner, batch[9], "maybe", origin="picked")


def run_benchmarks(owner, mark, size):
    ada = owner.user
    for seed in range(size):
        labelled = make_review(
            ada, generate_labelled_records(6, 12, seed), True, title=f"{mark}Statins"
        )
    file = ContentFile(
        as_csv(generate_labelled_records(6, 12, 9), labels=True), f"{mark}labelled.csv"
    )
    (upload,) = upload_labelled_files(user=ada, files=[file])
    table = io.StringIO()
    texts, classes = generate_texts({"design": 14, "animals": 9})
    csv.writer(table).writerows(
        [
            ("text", "class"),
            *(
                (mark + text, mark + class_name)
                for text, class_name in zip(texts, classes, strict=True)
            ),
        ]
    )
    topics = upload_table(
        user=ada,
        file=ContentFile(table.getvalue().encode(), f"{mark}topics.csv"),
        columns=dict.fromkeys(["text", "class", "split"], ""),
    )
    run_jobs()
    data = [f"review:{labelled.review_id}", f"upload:{upload.pk}"]
    grid = {"representations": ["tfidf"], "samplers": ["ros"], "amounts": [100]}
    for _ in range(size):
        benchmark = launch_imbalance(
            user=ada, data=data, term_share=0.5, **MINIMAL_BENCHMARK_OPTIONS
        )
        launch_oversampling(user=ada, data=f"upload:{topics.pk}", learners=["knn"], **grid)
        transfer = request_transfer(
            user=ada, data=data[0], review_id=owner.review_id, learner="knn"
        )
    run_jobs()
    return benchmark, transfer


def build_marked_column(mark, column):
    return Concat(Value(mark), column, output_field=TextField())


def mark_records(mark):
    """Prefix the fields in the database: parsers strip some markup, but an archive can hold any."""
    texts = set(RECORD_FIELDS) - {"year", "file_label", "file_full_text_label"}
    Citation.objects.update(**{name: build_marked_column(mark, name) for name in texts})


BUILD_SCRIPT = """
import json, sys, django
django.setup()
from django.core.management import call_command
from tests.sample_site import build_site
call_command("migrate", verbosity=0, skip_checks=True)
print(json.dumps(build_site(sys.argv[1])))
"""


def build_real_site(site, mark=""):
    """Run `build_site` in the database of `site`, which must not have been started."""
    command = [sys.executable, "-c", BUILD_SCRIPT, mark]
    root = Path(__file__).parents[1]
    return json.loads(subprocess.check_output(command, env=site.environment, cwd=root, timeout=600))
