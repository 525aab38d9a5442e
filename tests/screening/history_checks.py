"""Compares the reports and downloads of a review with tests/screening/history_model.py."""

import csv
import io
import re
import zipfile
from collections import Counter, defaultdict

import openpyxl
import pytest

from screening.reports.methods import build_methods_text
from screening.reports.prisma import compute_prisma_flow
from screening.reports.reviewers import describe_stage
from screening.teams.agreement import iterate_visible_agreements
from tests.reviews import build_url, get_response_body
from tests.screening.history_model import PASSING, STAGES

STAGE_NAMES = {"abstract": "title and abstract", "full-text": "full text"}


def check_decisions(model):
    stored = model.review.decisions.values_list("stage", "citation", "outcome", "reason")
    assert set(stored) == {
        (stage, canonical_id, record.outcome, record.reason)
        for stage in STAGES
        for canonical_id, record in model.records[stage].items()
        if record.outcome
    }


def check_kappa(model, member):
    actual = {
        (pair.stage, pair.first_user.username, pair.second_user.username): pair.agreement
        for pair in iterate_visible_agreements(member)
    }
    expected = {
        (stage, *pair): values
        for stage in STAGES
        for pair, values in model.compute_agreements(stage, member.user.username).items()
    }
    assert actual.keys() == expected.keys()
    for key, agreement in actual.items():
        record_count, raw_agreement, kappa = expected[key]
        assert agreement.record_count == record_count
        assert agreement.raw == pytest.approx(raw_agreement)
        assert agreement.kappa == pytest.approx(kappa)


def extract_numbers(pattern, text):
    """Return the numbers that the groups of `pattern` match, 0 for an unused one, or None."""
    match = re.search(pattern, text)
    return match and tuple(int(group or 0) for group in match.groups())


def check_methods_text(model, member):
    text = build_methods_text(member, compute_prisma_flow(member.review))
    for stage in STAGES:
        stage_text = " ".join(filter(None, describe_stage(member, stage, has_moves=False)))
        assert stage_text in text
        check_stage_text(model, stage, stage_text, member.user.username)
    check_pilot_text(model, text)
    check_maybe_text(model, text, member.user.username)


def check_stage_text(model, stage, text, username):
    read_records = [r for r in model.records[stage].values() if r.is_settled]
    read_records = [record for record in read_records if record.outcome != "not-retrieved"]
    readers = [
        {v for v, e in r.votes.items() if e.verdict != "not-retrieved"} for r in read_records
    ]
    readers = [names for names in readers if names]
    people, single_count = set().union(*readers), sum(len(names) == 1 for names in readers)
    claimed = extract_numbers(r"In all, (\d+) reviewers? [a-z ]+ of (\d+) re", text)
    assert claimed == ((len(people), len(readers)) if readers else None)
    assert ("each by at least two" in text) == (bool(readers) and single_count == 0)
    assert ("each by one reviewer" in text) == (len(people) > 1 and single_count == len(readers))
    is_mixed = 0 < single_count < len(readers)
    assert extract_numbers(r"(\d+) by one reviewer and (\d+) by at least two", text) == (
        (single_count, len(readers) - single_count) if is_mixed else None
    )

    adjudicated = [record for record in read_records if record.decided_by == "adjudicated"]
    third_count = sum(record.adjudicator not in record.votes for record in adjudicated)
    assert extract_numbers(
        r"(\d+) \w+ in conflict and settled by adjudication(?: \((\d+))?", text
    ) == ((len(adjudicated), third_count) if adjudicated else None)
    expected_counts = {
        r"(\d+) \w+ in conflict and settled by a reviewer changing": sum(
            model.has_disagreed(record, stage)
            for record in read_records
            if record not in adjudicated
        ),
        r"Decisions on (\d+) \w+ were imported": sum(
            r.decided_by == "imported" for r in read_records
        ),
        r"(\d+) \w+ went on to full-text assessment as the presumed": sum(
            record.decided_by == "inherited" for record in read_records
        ),
    }
    for pattern, count in expected_counts.items():
        assert extract_numbers(pattern, text) == ((count,) if count else None), pattern
    check_independence_text(model, stage, text, username)


def check_independence_text(model, stage, text, username):
    shared = model.list_shared_records(stage, username)
    dependent_count = sum(not model.is_independent(record) for record in shared)
    saw_first = bool(shared) and all(
        record.votes.keys() - model.get_independent_votes(record).keys() for record in shared
    )
    assert ("could see each other's votes" in text) == saw_first
    assert ("On every re" in text) == (0 < dependent_count == len(shared) and not saw_first)
    assert extract_numbers(r"voted independently, [a-z' ]+(?:, except for (\d+))?", text) == (
        (dependent_count,) if dependent_count < len(shared) else None
    )
    agreements = list(model.compute_agreements(stage, username).values())
    assert ("Cohen's kappa" in text) == bool(agreements)
    if kappas := [kappa for *_, kappa in agreements if kappa is not None]:
        low, high = re.search(r"kappa (-?\d\.\d\d)(?: to (-?\d\.\d\d))?", text).groups()
        assert float(low) == pytest.approx(min(kappas), abs=0.0051)
        assert float(high or low) == pytest.approx(max(kappas), abs=0.0051)


def check_pilot_text(model, text):
    first_votes = {}
    for record in model.records["abstract"].values():
        for entry in record.entries:
            if entry.verdict and entry.in_pilot and entry.voter in record.votes:
                first_votes.setdefault((record.canonical_id, entry.voter), entry.sequence)
    pilot_ids = {model.find_canonical_id(e.citation_id) for e in model.entries if is_pilot_vote(e)}
    other_votes = [
        entry
        for entry in model.entries
        if entry.stage == "abstract" and entry.verdict and entry.voter == entry.author
        if model.find_canonical_id(entry.citation_id) not in pilot_ids
    ]
    claimed = extract_numbers(r"pilot[a-z ]*, (\d+) reviewers? [a-z ]+ sample of (\d+)", text)
    if not first_votes:
        assert claimed is None
        return
    record_ids, voters = (set(column) for column in zip(*first_votes, strict=True))
    assert claimed == (len(voters), len(record_ids))
    began_late = any(entry.sequence < min(first_votes.values()) for entry in other_votes)
    assert ("after screening had begun, " in text) == began_late
    came_first = not began_late and not any(
        entry.voter == voter and entry.sequence < sequence
        for (_, voter), sequence in first_votes.items()
        for entry in other_votes
    )
    assert ("first screened" in text) == came_first
    assert ("by all of them" in text) == (len(first_votes) < len(voters) * len(record_ids))


def is_pilot_vote(entry):
    return entry.in_pilot and entry.verdict and entry.voter == entry.author


def check_maybe_text(model, text, username):
    shared = model.list_shared_records("abstract", username)
    outcomes = [
        record.outcome
        for record in model.records["abstract"].values()
        if record.is_settled
        if "maybe" in [record.outcome, *(entry.verdict for entry in record.votes.values())]
        or (record in shared and "maybe" in model.get_independent_votes(record).values())
    ]
    excluded_count = outcomes.count("exclude")
    assert ("marked Maybe went on" in text) == (bool(outcomes) and not excluded_count)
    assert extract_numbers(r"Of (\d+) records? marked Maybe by a reviewer, (\d+)", text) == (
        (len(outcomes), excluded_count) if excluded_count else None
    )


def build_expected_rows(model, stage, member):
    """Map each listed citation id to the cells that depend on the history."""
    rows, username = {}, member.user.username
    for canonical_id, abstract in model.records["abstract"].items():
        if stage == "full-text" and abstract.outcome not in PASSING:
            continue
        reached = {
            s: model.records[s][canonical_id] for s in STAGES if canonical_id in model.records[s]
        }
        settled = {s: record for s, record in reached.items() if record.is_settled}
        exported_stage = stage or max(settled, default="")
        exported, votes = settled.get(exported_stage), set()
        for name, record in reached.items():
            if model.is_visible(record, username, member.is_adjudicator):
                votes |= {(v, STAGE_NAMES[name], e.verdict) for v, e in record.votes.items()}
            if record.decided_by == "adjudicated":
                voter = f"{record.adjudicator} (adjudicating)"
                votes.add((voter, STAGE_NAMES[name], record.outcome))
        rows[canonical_id] = {
            "decision": settled["abstract"].outcome if "abstract" in settled else "",
            "full_text_decision": settled["full-text"].outcome if "full-text" in settled else "",
            "full_text_reason": settled["full-text"].reason if "full-text" in settled else "",
            "my_vote": abstract.votes[username].verdict if username in abstract.votes else "",
            "stage": exported_stage if exported else "",
            "stage_decision": exported.outcome if exported else "",
            "stage_reason": exported.reason if exported else "",
            "votes": votes,
        }
    return rows


def parse_votes(text):
    return set(re.findall(r"(\w+(?: \(adjudicating\))?), ([a-z ]+): (?!reason)([a-z-]+)", text))


def parse_ris(content):
    records = []
    for block in content.decode().split("ER  - ")[:-1]:
        tags = defaultdict(list)
        for tag, value in re.findall(r"^(\w\w)  - (.*?)\r\n(?=\w\w  - |\Z)", block, re.M | re.S):
            tags[tag].append(value)
        records.append(tags)
    return records


def summarize_ris(content):
    def find_note(tags, heading):
        return "".join(n.removeprefix(heading) for n in tags["N1"] if n.startswith(heading))

    return Counter(
        (
            "".join(tags["LB"]),
            find_note(tags, "Reason: "),
            frozenset(parse_votes(find_note(tags, "Votes: "))),
        )
        for tags in parse_ris(content)
    )


def summarize_rows(rows):
    return Counter((r["stage_decision"], r["stage_reason"], frozenset(r["votes"])) for r in rows)


def check_exports(model, member, client, stage):
    expected = build_expected_rows(model, stage, member)

    def download_content(name, *arguments, **query):
        return get_response_body(
            client.get(build_url(name, member, *arguments), {"stage": stage, **query})
        )

    header, *sheet_rows = openpyxl.load_workbook(
        io.BytesIO(download_content("export", "xlsx"))
    ).active.values
    tables = [
        csv.DictReader(
            io.StringIO(download_content("export", "csv").decode("utf-8-sig"), newline="")
        ),
        (dict(zip(header, (cell or "" for cell in row), strict=True)) for row in sheet_rows),
    ]
    for table in tables:
        actual = {int(r["citesift_id"]): r | {"votes": parse_votes(r["votes"])} for r in table}
        assert actual.keys() == expected.keys()
        for canonical_id, cells in expected.items():
            assert {name: actual[canonical_id][name] for name in cells} == cells

    ris = download_content("export", "ris")
    assert summarize_ris(ris) == summarize_rows(expected.values())
    assert len({tags["ID"][0] for tags in parse_ris(ris)}) == len(expected)
    by_file = defaultdict(list)
    for cells in expected.values():
        by_file[f"{cells['stage_decision'] or 'undecided'}.ris"].append(cells)
    with zipfile.ZipFile(io.BytesIO(download_content("export_split"))) as archive:
        actual = {name: summarize_ris(archive.read(name)) for name in archive.namelist()}
    assert actual == {name: summarize_rows(rows) for name, rows in by_file.items()}
    excluded = summarize_ris(download_content("export", "ris", status="exclude"))
    assert excluded == summarize_rows(by_file["exclude.ris"])
