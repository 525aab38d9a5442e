"""Builds reviews in the test database, through the real actions and jobs."""

import csv
import io
from dataclasses import replace

from django.core.files.base import ContentFile
from django.test import Client
from django.urls import reverse

from citesift.accounts.models import User
from citesift.bibliography.exports import EXPORTS, RECORD_COLUMNS
from citesift.jobs.leases import claim_job, get_ready_jobs
from citesift.jobs.models import Queue
from citesift.jobs.runner import run_job
from screening.decisions.labels import record_label
from screening.imports.actions import choose_decisions, upload_files
from screening.models import Membership
from screening.reviews.actions import change_review, create_review
from tests.site import PASSWORD


def run_ready_jobs(queue):
    while job := claim_job(queue):
        run_job(job)


def run_jobs():
    while get_ready_jobs().exists():
        for lane in (Queue.IMPORTS, Queue.RANKING, Queue.BENCHMARKS):
            run_ready_jobs(lane)


def make_user(username, **fields):
    return User.objects.create_user(username, password=PASSWORD, **fields)


def as_csv(records, labels=False):
    columns = ["id", *RECORD_COLUMNS, *(["label"] if labels else [])]
    rows = [[getattr(record, name) for name in columns] for record in records]
    return b"".join(EXPORTS["csv"].write(columns, rows))


def add_records(member, records, name="search.csv", keep_labels=False, database=""):
    file = ContentFile(as_csv(records, keep_labels), name=name)
    (source,) = upload_files(member=member, files=[file], database=database)
    run_jobs()
    if keep_labels:
        choose_decisions(member=member, source=source, decisions="keep")
        run_jobs()
    source.refresh_from_db()
    member.review.refresh_from_db()
    return source


def make_review(owner, records=(), keep_labels=False, **fields):
    """Create a review with `records`, and return the membership of its owner."""
    member = create_review(owner=owner, **{"title": "Falls", **fields})
    if records:
        add_records(member, records, keep_labels=keep_labels)
    return member


def add_member(member, username, role="reviewer"):
    return Membership.objects.create(review=member.review, user=make_user(username), role=role)


def get_pool_ids(member):
    return list(member.review.citations.filter_pool().order_by("pk").values_list("pk", flat=True))


def record_vote(member, citation_id, verdict, **options):
    record_label(member=member, citation_id=citation_id, verdict=verdict, **options)


def get_outcome(member, citation_id, stage="abstract"):
    decision = member.review.decisions.filter(citation=citation_id, stage=stage).first()
    return decision and decision.outcome


def build_url(name, member, *arguments):
    return reverse(f"screening:{name}", args=[member.review_id, *arguments])


def get_response_body(response):
    return b"".join(response.streaming_content) if response.streaming else response.content


def parse_csv_rows(response):
    return list(
        csv.DictReader(io.StringIO(get_response_body(response).decode("utf-8-sig"), newline=""))
    )


def make_client(member):
    client = Client()
    client.force_login(member.user)
    return client


def set_protocol(member, **fields):
    change_review(member=member, fields=fields)


def add_fuller_copy(member, citation_id):
    """Import a duplicate that becomes the canonical citation, and return its id."""
    record = member.review.citations.get(pk=citation_id).record
    source = add_records(member, [replace(record, pages="101-109", volume="7")], name="fuller.csv")
    fuller_id = source.citations.get().pk
    assert member.review.citations.get(pk=citation_id).duplicate_of_id == fuller_id
    return fuller_id


def get_prisma_counts(member):
    rows = parse_csv_rows(make_client(member).get(build_url("prisma_csv", member)))
    return {row["detail"] or row["item"]: int(row["count"]) for row in rows}


def get_pilot_ids(member):
    pilot = member.review.citations.filter(in_pilot=True).order_by("pk")
    return list(pilot.values_list("pk", flat=True))
