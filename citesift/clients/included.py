"""Reads a review's included studies from a file, and looks them up in PubMed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from typing import BinaryIO

from citesift.bibliography.formats.text import detect_encoding
from citesift.bibliography.isolated import read_file, run_parser
from citesift.bibliography.readers import ParseError
from citesift.bibliography.record import Record
from citesift.clients.connection import ApiClient, ProgressCallback, ignore_progress
from citesift.clients.dois import DoiResolution, resolve_dois
from citesift.clients.errors import InvalidRequestError
from citesift.clients.identifiers import parse_identifiers
from citesift.clients.identity import is_other_publication
from citesift.clients.pubmed import describe_missing, describe_unsent, fetch_records


@dataclass(frozen=True)
class IncludedStudies:
    records: list[Record]  # some may hold only a PMID or DOI
    rejections: list[str]  # why other entries of the file could not be read


@dataclass(frozen=True)
class LookupResult:
    pubmed_records: list[Record]
    unchecked_records: list[Record]  # input studies that have a title but no record in PubMed
    omission_reasons: list[str]  # a sentence for each identifier that led to no record
    warnings: list[str]  # a sentence for each PMID that belongs to another publication


def parse_study_list(text: str) -> list[Record]:
    """Return a Record with only a PMID or DOI for each identifier in `text`."""
    identifiers = parse_identifiers(text)
    return [
        *(Record(pmid=pmid) for pmid in identifiers.pmids),
        *(Record(doi=doi) for doi in identifiers.dois),
    ]


def read_included_studies(content: bytes, file_name: str) -> IncludedStudies:
    """Parse `content` as an export or, if that gives no title, as a list of identifiers."""
    try:
        parse_result = read_file(BytesIO(content), file_name)
    except ParseError as error:
        parse_error = error
    else:
        if any(record.title for record in parse_result.records):
            rejections = [
                f"{file_name}: {problem.reason}"
                for problem in parse_result.problems
                if problem.rejected
            ]
            return IncludedStudies(_select_includes(parse_result.records, file_name), rejections)
        parse_error = ParseError(f"{file_name} holds no study. Give one PMID or DOI on each line.")
    if not (encoding := detect_encoding(content)):
        raise parse_error
    parse = partial(_parse_list_file, encoding=encoding)
    try:
        return IncludedStudies(run_parser(parse, BytesIO(content), file_name), [])
    except InvalidRequestError as error:
        raise InvalidRequestError(f"{file_name}: {error}") from None


def _parse_list_file(file: BinaryIO, encoding: str) -> list[Record]:
    return parse_study_list(file.read().decode(encoding, errors="replace"))


def _select_includes(records: list[Record], file_name: str) -> list[Record]:
    """Return the `records` labelled "include", or all of them if none has a label."""
    if not any(record.label for record in records):
        return records
    if includes := [record for record in records if record.label == "include"]:
        return includes
    raise InvalidRequestError(
        f"{file_name} carries decisions, and none is an include. Give the included studies."
    )


def lookup_studies(
    client: ApiClient, input_studies: Sequence[Record], progress: ProgressCallback = ignore_progress
) -> LookupResult:
    """Find each study by its PMID, or by its DOI if it has no PMID or another publication's."""
    fetch_result = fetch_records(
        client, [study.pmid for study in input_studies if study.pmid], progress
    )
    records = {record.pmid: record for record in fetch_result.records}
    studies, warnings = [], []
    for study in input_studies:
        has_wrong_pmid = study.pmid in records and is_other_publication(study, records[study.pmid])
        if has_wrong_pmid:
            warnings.append(
                f"PMID {study.pmid} belongs to another publication than "
                f"“{study.title or study.doi}”, and was not used for it."
            )
        studies.append(replace(study, pmid="") if has_wrong_pmid else study)

    dois = [study.doi for study in studies if study.doi and not study.pmid]
    resolution = resolve_dois(client, dois, progress)
    records |= resolution.records
    studies = [
        replace(study, pmid=study.pmid or resolution.pmids.get(study.doi.lower(), ""))
        for study in studies
    ]
    matched_records = {
        study.pmid: records[study.pmid] for study in studies if study.pmid in records
    }
    absent_studies = [study for study in studies if study.pmid not in records]
    titled_studies = [study for study in absent_studies if study.title]
    return LookupResult(
        pubmed_records=list(matched_records.values()),
        unchecked_records=[
            replace(study, id=f"included-{position}")
            for position, study in enumerate(titled_studies, 1)
        ],
        omission_reasons=[
            _describe_omission(study, resolution, fetch_result.unsent)
            for study in absent_studies
            if not study.title
        ],
        warnings=warnings,
    )


def _describe_omission(record: Record, resolution: DoiResolution, unsent_pmids: list[str]) -> str:
    if record.pmid:
        return (describe_unsent if record.pmid in unsent_pmids else describe_missing)(record.pmid)
    return (
        resolution.describe_failure(record.doi)
        if record.doi
        else "A study has no title, PMID or DOI."
    )
