"""Parses ClinicalTrials.gov registrations: API v2 JSON (also the site's export) and legacy XML."""

import json
import re
from typing import Any, TextIO

from citesift.bibliography.formats.databases import CLINICAL_TRIALS
from citesift.bibliography.formats.fields import clean_line, remove_surrogates
from citesift.bibliography.formats.parse_result import ParseContext, ParseError
from citesift.bibliography.formats.registrations import mark_registration
from citesift.bibliography.formats.xml_records import (
    find_first_text,
    find_texts,
    iterate_xml_records,
)
from citesift.bibliography.record import Record

_MARKDOWN_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")


def parse_study(study: dict[str, Any]) -> Record:
    """Convert one API v2 `study` to a record. Any of its modules may be missing."""
    context = ParseContext()
    context.add_record(None, _extract_study_fields(study))
    if not context.records:
        raise ParseError("ClinicalTrials.gov sent a study with no number, title or summary.")
    return context.records[0]


def read_studies(text: TextIO, context: ParseContext) -> None:
    """Parse JSON that is one study, a list of studies, or a page of the API."""
    context.formats.append("ClinicalTrials.gov JSON")

    def handle_object(value: dict[str, Any]) -> dict[str, Any] | None:
        # Each study is discarded once parsed, so that its results section is freed at once.
        if "protocolSection" not in value:
            return value
        context.add_record(None, _extract_study_fields(value))
        return None

    try:
        remainder = json.load(text, object_hook=handle_object, strict=False)
    except json.JSONDecodeError as error:
        context.is_truncated = True  # nothing after the syntax error was read
        context.reject_record(
            error.lineno,
            "The JSON is damaged or cut short here, and any later studies are missing. "
            "Download it again.",
        )
        return
    remainder = remainder.get("studies") if isinstance(remainder, dict) else remainder
    for position, entry in enumerate(remainder if isinstance(remainder, list) else (), 1):
        if entry is not None:
            context.reject_record(
                None, f"Entry {position} is not a study: it has no protocolSection."
            )


def read_legacy_studies(text: TextIO, root: str, context: ParseContext) -> None:
    context.formats.append("ClinicalTrials.gov XML")
    for line_number, study in iterate_xml_records(text, root, "clinical_study|study", context):
        keywords = find_texts(study, ".//condition") + find_texts(study, "keyword")
        fields = _build_fields(
            nct_id=find_first_text(study, "id_info/nct_id", "nct_id"),
            title=find_first_text(study, "brief_title", "title"),
            official_title=find_first_text(study, "official_title"),
            summary=find_first_text(study, "brief_summary"),
            description=find_first_text(study, "detailed_description"),
            date=find_first_text(
                study, "study_first_posted", "study_first_submitted", "start_date"
            ),
            keywords=keywords,
            other_ids=find_texts(study, "id_info/*") + find_texts(study, "other_ids/other_id"),
        )
        context.add_record(line_number, fields)


def _extract_study_fields(study: dict[str, Any]) -> dict[str, str]:
    def find_strings(path: str) -> list[str]:
        values: list[Any] = [study.get("protocolSection")]
        for key in path.split("."):
            children = (value.get(key) for value in values if isinstance(value, dict))
            lists = (child if isinstance(child, list) else [child] for child in children)
            values = [item for items in lists for item in items]
        return [remove_surrogates(item) for item in values if isinstance(item, str)]

    def find_first_string(*paths: str) -> str:
        return next((string for path in paths for string in find_strings(path)), "")

    return _build_fields(
        nct_id=find_first_string("identificationModule.nctId"),
        title=find_first_string("identificationModule.briefTitle"),
        official_title=find_first_string("identificationModule.officialTitle"),
        summary=_MARKDOWN_ESCAPE.sub(r"\1", find_first_string("descriptionModule.briefSummary")),
        description=_MARKDOWN_ESCAPE.sub(
            r"\1", find_first_string("descriptionModule.detailedDescription")
        ),
        date=find_first_string(
            "statusModule.studyFirstPostDateStruct.date",
            "statusModule.studyFirstSubmitDate",
            "statusModule.startDateStruct.date",
        ),
        keywords=find_strings("conditionsModule.conditions")
        + find_strings("conditionsModule.keywords"),
        other_ids=find_strings("identificationModule.orgStudyIdInfo.id")
        + find_strings("identificationModule.secondaryIdInfos.id")
        + find_strings("identificationModule.nctIdAliases"),
    )


def _build_fields(
    *,
    nct_id: str,
    title: str,
    official_title: str,
    summary: str,
    description: str,
    date: str,
    keywords: list[str],
    other_ids: list[str],
) -> dict[str, str]:
    sections = {
        "OFFICIAL TITLE": clean_line(official_title),
        "BRIEF SUMMARY": clean_line(summary),
        "DETAILED DESCRIPTION": clean_line(description),
    }
    fields = {
        "nct_id": nct_id,
        "title": title or official_title,
        "abstract": "\n".join(f"{heading}: {text}" for heading, text in sections.items() if text),
        "year": date,
        "url": f"https://clinicaltrials.gov/study/{nct_id}" if nct_id else "",
        "keywords": "; ".join(keywords),
    }
    if nct_id:
        fields |= {"accession_number": nct_id, "publisher": CLINICAL_TRIALS}
    mark_registration(fields, nct_id, " ".join(other_ids))
    return fields
