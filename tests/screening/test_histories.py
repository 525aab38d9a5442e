"""Seeded random histories: in any order of actions, every count, claim and download is exact."""

import os
import random
from contextlib import suppress
from dataclasses import replace

import pytest
from django.conf import settings
from django.core.exceptions import PermissionDenied

from citesift.jobs.models import Job, Queue
from screening.core.exceptions import ActionError
from screening.core.member_rows import filter_own_votes
from screening.decisions.blinding import filter_unvoted_in_progress
from screening.decisions.effects import describe_effects
from screening.decisions.member_settings import enable_adjudicator
from screening.decisions.recompute import delete_decisions, recompute_all_decisions
from screening.decisions.screening_page import get_card_counts
from screening.duplicates import actions as duplicates
from screening.imports import actions as sources
from screening.models import SETTLED_OUTCOMES, Citation
from screening.reports.prisma import compute_prisma_flow
from screening.reviews import actions as reviews
from screening.reviews import reasons
from screening.reviews.synthetic_records import generate_records
from screening.stopping.actions import set_stopped
from screening.stopping.queries import get_stopping_status
from screening.teams import actions as team
from tests.reviews import (
    add_member,
    add_records,
    get_pool_ids,
    make_client,
    make_review,
    record_vote,
    run_ready_jobs,
    set_protocol,
)
from tests.screening import history_checks
from tests.screening.history_model import PASSING, STAGES, HistoryModel, select_current_entries

RECORDS = generate_records(12, include_fraction=0.5)
# The further seeds add orders of actions, whose handling does not depend on the database.
SEED_COUNT = int(os.environ.get("CITESIFT_HISTORY_SEEDS", 2 if settings.ON_SERVERS else 6))
STEP_COUNT = 90


class History:
    """Performs random actions on a review, and passes the accepted ones to the model."""

    def __init__(self, owner, seed):
        self.owner, self.review, self.random = owner, owner.review, random.Random(seed)
        self.team = [owner, add_member(owner, "ben"), add_member(owner, "cy")]
        enable_adjudicator(member=owner)
        self.model = HistoryModel(self.review)
        self.imported_verdicts = {}

    def choose_id(self, rows):
        return self.random.choice(list(rows.order_by("pk").values_list("pk", flat=True)) or [0])

    def choose_citation(self):
        return self.choose_id(self.review.citations.filter_identified())

    def choose_record(self, stage, condition):
        """Prefer the records that meet `condition`. Raise ActionError if the stage has none."""
        records = sorted(self.model.records[stage].values(), key=lambda record: record.canonical_id)
        if not records:
            raise ActionError
        return self.random.choice([record for record in records if condition(record)] or records)

    def list_settled(self):
        return set(
            self.review.decisions.filter(outcome__in=SETTLED_OUTCOMES).values_list(
                "citation", "stage"
            )
        )

    def upload_records(self):
        """A copy with pages is fuller, and so replaces an earlier one as the canonical citation."""
        source_count = self.review.sources.count()
        records = [
            replace(record, pages=self.random.choice(["", "1-9"]), notes=f"Export {source_count}")
            for record in self.random.sample(RECORDS, 3)
        ]
        keep_labels = self.random.random() < 0.2
        # Each has its own database, or one whose records another holds would count as a repeat.
        add_records(self.owner, records, keep_labels=keep_labels, database=f"Index {source_count}")
        self.model.refresh_records()
        self.update_imported_verdicts()

    def update_imported_verdicts(self):
        for citation in self.review.citations.filter(source__decisions="keep").order_by("pk"):
            verdict = citation.file_label if citation.source.state == "done" else ""
            if self.imported_verdicts.get(citation.pk, "") != verdict:
                self.imported_verdicts[citation.pk] = verdict
                self.model.add_entry("imported", "abstract", citation.pk, verdict, author="file")

    def remove_or_restore(self):
        source = self.review.sources.get(pk=self.choose_id(self.review.sources))
        action = sources.remove_source if source.state == "done" else sources.restore_source
        action(member=self.owner, source=source)
        self.model.refresh_records()
        run_ready_jobs(Queue.IMPORTS)
        self.update_imported_verdicts()

    def merge_citations(self):
        first_id, second_id = self.choose_citation(), self.choose_citation()
        duplicates.merge_citations(member=self.owner, first_id=first_id, second_id=second_id)
        model = self.model
        is_new = model.find_canonical_id(first_id) != model.find_canonical_id(second_id)
        model.refresh_records()
        canonical_id = model.find_canonical_id(first_id)
        if (
            is_new
            and model.compute_record(canonical_id, "abstract", "inherited").outcome in PASSING
        ):
            model.add_entry("inherited", "abstract", canonical_id, "", author="merge")

    def unmerge_citation(self):
        model = self.model
        citation_id = self.choose_id(
            self.review.citations.filter_identified().exclude(duplicate_of=None)
        )
        duplicates.unmerge_citation(member=self.owner, citation_id=citation_id)
        canonical_id = model.find_canonical_id(citation_id)
        copy_ids, outcome = (
            model.groups[canonical_id],
            model.records["abstract"][canonical_id].outcome,
        )
        model.refresh_records()
        for pk in sorted(copy_ids & model.records["abstract"].keys()):
            has_full_text_votes = select_current_entries(model.list_entries(pk, "full-text"))
            if outcome in PASSING and has_full_text_votes and pk not in model.records["full-text"]:
                model.add_entry("inherited", "abstract", pk, outcome, author="unmerge")

    def submit_vote(self, stage, verdicts):
        member, verdict = self.random.choice(self.team), self.random.choice(verdicts)
        username = member.user.username
        is_open = self.random.random() < 0.6
        record = self.choose_record(
            stage, lambda r: is_open and r.outcome in (None, "waiting") and username not in r.votes
        )
        current_vote = record.votes.get(username)
        if verdict == (current_vote.verdict if current_vote else ""):
            return
        key = (
            self.random.choice([1, 2, 3]) if (stage, verdict) == ("full-text", "exclude") else None
        )
        reason = self.model.reason_names.get(key, "")
        record_vote(member, record.canonical_id, verdict, stage=stage, reason=reason)
        self.model.add_entry(username, stage, record.canonical_id, verdict, key)

    def screen_abstract(self):
        self.submit_vote("abstract", ["include", "include", "include", "maybe", "exclude", ""])

    def assess_full_text(self):
        self.submit_vote("full-text", ["include", "not-retrieved", "exclude", "exclude", ""])

    def undo_vote(self):
        member, stage = self.random.choice(self.team), self.random.choice(STAGES)
        record = self.choose_record(stage, lambda record: member.user.username in record.votes)
        if member.user.username in record.votes:
            record_vote(member, record.canonical_id, "", stage=stage, is_undo=True)
            self.model.undo_vote(member.user.username, stage, record.canonical_id)

    def adjudicate_conflict(self):
        stage = self.random.choice(STAGES)
        record = self.choose_record(stage, lambda record: record.outcome == "conflict")
        if record.outcome == "conflict":
            verdict, key = self.random.choice([("include", None), ("exclude", 4)])
            reason = self.model.reason_names.get(key, "")
            record_vote(
                self.owner,
                record.canonical_id,
                verdict,
                stage=stage,
                reason=reason,
                origin="adjudicated",
            )
            self.model.add_entry(
                "adjudicated", stage, record.canonical_id, verdict, key, author="ada"
            )

    def change_protocol(self):
        stage, count = self.random.choice(STAGES), self.random.choice([1, 2, 2])
        fields = {f"{stage.replace('-', '_')}_reviewers": count}
        effects, settled = describe_effects(self.review, fields), self.list_settled()
        set_protocol(self.owner, **fields)
        self.model.required_votes[stage] = count
        announced = [int(effect.split()[0]) for effect in effects if "half-screened" not in effect]
        assert sum(announced) == len(settled - self.list_settled())
        set_stopped(member=self.owner, stopped=self.random.random() < 0.3, early=True)

    def change_pilot(self):
        settled = self.list_settled()
        size = self.review.citations.filter_pool().filter(in_pilot=True).count()
        set_protocol(self.owner, pilot_size=self.random.choice([0, size + 1, size + 2]))
        assert settled <= self.list_settled()

    def change_role(self):
        colleague, settled = self.team[2], self.list_settled()
        role = "viewer" if colleague.can_screen else "reviewer"
        team.change_role(member=self.owner, colleague=colleague, role=role)
        colleague.role = role
        assert settled <= self.list_settled()

    def change_blinding(self):
        self.model.is_blinded = self.random.random() < 0.8
        reviews.set_blinding(member=self.owner, blinded=self.model.is_blinded)

    def change_reasons(self):
        model, key = self.model, self.random.choice([1, 2])
        target = {"member": self.owner, "key": key, "base_name": model.reason_names[key]}
        if self.random.random() < 0.5:
            reasons.rename_reason(**target, name=f"{model.reason_names[key]}s")
            model.reason_names[key] += "s"
        elif model.reason_merges.pop(key, None):
            reasons.separate_reason(**target)
        else:
            reasons.merge_reason(**target, target_key=3)
            model.reason_merges[key] = 3

    def run_random_action(self):
        weights = {
            self.screen_abstract: 24,
            self.assess_full_text: 12,
            self.adjudicate_conflict: 8,
            self.undo_vote: 4,
        }
        weights |= {
            self.upload_records: 3,
            self.change_protocol: 3,
            self.change_pilot: 2,
            self.unmerge_citation: 2,
        }
        weights |= {self.merge_citations: 1, self.remove_or_restore: 1, self.change_role: 1}
        weights |= {self.change_blinding: 1, self.change_reasons: 2}
        with suppress(ActionError, PermissionDenied):
            self.random.choices(list(weights), list(weights.values()))[0]()
        self.review.refresh_from_db()
        self.model.refresh_records()


def check_sums(history):
    review, flow = history.review, compute_prisma_flow(history.review)
    abstracts, full_texts, pool = flow.abstracts, flow.full_texts, get_pool_ids(history.owner)
    assert flow.identified == sum(source.imported for source in review.sources.filter(state="done"))
    assert flow.identified - flow.duplicates == abstracts.total == len(pool)
    assert min(count for _, _, count in flow.list_rows()) >= 0

    # The same boxes again, from the records one by one.
    outcomes = {(d.citation_id, d.stage): d.outcome for d in review.decisions.all()}
    assert {pk for pk, _ in outcomes} <= set(pool)
    paths = [(outcomes.get((pk, "abstract")), outcomes.get((pk, "full-text"))) for pk in pool]
    sought = [second for first, second in paths if first in ("include", "maybe")]
    excluded = sum(first == "exclude" for first, _ in paths)
    assert abstracts.excluded == excluded
    assert abstracts.settled == excluded + len(sought)
    assert abstracts.settled + flow.left_unread + flow.awaiting_screening == len(pool)
    assert full_texts.not_retrieved + flow.awaiting_full_text + flow.assessed == len(sought)
    assert full_texts.included == sought.count("include")
    assert full_texts.not_retrieved == sought.count("not-retrieved")
    assert sum(flow.reasons.values()) == full_texts.excluded == sought.count("exclude")
    assert set(flow.reasons) <= set(review.reasons)
    for member in review.memberships.all():
        for stage, progress in (("abstract", abstracts), ("full-text", full_texts)):
            user_vote_count = filter_own_votes(member).filter(review=review, stage=stage).count()
            user_counts = {
                "own_vote_count": user_vote_count,
                "awaiting_count": filter_unvoted_in_progress(member, stage).count(),
            }
            assert get_card_counts(member, stage) in (
                {"progress": progress},
                {"progress": progress, **user_counts},
            )
    status = get_stopping_status(review)
    assert status.reading.include_count + status.outside_includes == len(sought)
    assert status.reading.unread_count == len(pool) - abstracts.settled
    # Every record that was identified is screened as itself or through its canonical copy.
    assert {citation.canonical_id for citation in Citation.objects.filter_identified()} == set(pool)


@pytest.mark.parametrize("seed", range(SEED_COUNT))
def test_counts_claims_and_downloads_match_the_model_and_no_label_is_lost(ada, seed):
    owner = make_review(ada)
    add_records(owner, RECORDS[:8], database="Index 0")
    history = History(owner, seed)
    review, model, label_count = history.review, history.model, 0
    if seed % 2:
        history.change_protocol()
        set_protocol(history.owner, pilot_size=3)
        model.refresh_records()
    for step in range(STEP_COUNT):
        history.run_random_action()
        history_checks.check_decisions(model)
        history_checks.check_kappa(model, history.owner)
        history_checks.check_methods_text(model, history.owner)
        if step % 3 == 0:
            check_sums(history)
        if step % 10 == 9:
            member, stage = history.team[step % 20 // 10], ["", *STAGES][step // 10 % 3]
            history_checks.check_exports(model, member, make_client(member), stage)
        assert review.labels.count() >= label_count
        label_count = review.labels.count()
    assert label_count > 10
    assert not Job.objects.filter(state="failed").exists()

    incremental_decisions = set(
        review.decisions.values_list("citation", "stage", "outcome", "reason")
    )
    delete_decisions(list(review.citations.values_list("pk", flat=True)))
    assert not review.decisions.exists()
    recompute_all_decisions(review)
    assert (
        set(review.decisions.values_list("citation", "stage", "outcome", "reason"))
        == incremental_decisions
    )
