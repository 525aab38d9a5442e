"""`citesift pubmed`: download a search, or build a training set from it."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from citesift.bibliography.record import Record
from citesift.clients.connection import (
    ApiClient,
    LocalRateLimiter,
    ProgressCallback,
    ServiceSettings,
)
from citesift.clients.errors import ServiceError
from citesift_site.cli import CommandError
from citesift_site.cli.input_protection import check_path_overlap

if TYPE_CHECKING:
    from citesift.clients.training_set import TrainingSetConfig

ENVIRONMENT_VARIABLES = {
    "eutils_url": "CITESIFT_EUTILS_URL",
    "registry_url": "CITESIFT_REGISTRY_URL",
    "api_key": "NCBI_API_KEY",  # not an option, since `ps` shows options to other users
}
TRAINING_SET_OPTIONS = ("ratio", "pool_filter", "end_date", "seed")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "An NCBI API key in NCBI_API_KEY makes downloads three times faster."
    parser.add_argument("query", nargs="?", help="a PubMed search, quoted as one argument")
    parser.add_argument(
        "--output", type=Path, help="the .csv, .xlsx, .ris, .bib or .json file to write"
    )
    parser.add_argument("--email", default="", help="where NCBI can reach you about your requests")
    parser.add_argument(
        "--check", action="store_true", help="only test PubMed and ClinicalTrials.gov"
    )
    group = parser.add_argument_group("training set")
    group.add_argument(
        "--included",
        type=Path,
        metavar="FILE",
        help="the included studies: a list of PMIDs and DOIs, or any export",
    )
    group.add_argument("--ratio", type=int, help="negatives per included study (default: 20)")
    group.add_argument(
        "--filter",
        dest="pool_filter",
        metavar="QUERY",
        help='what negatives are drawn from (default: "Clinical Trial"[pt])',
    )
    group.add_argument(
        "--end-date",
        type=parse_date,
        metavar="YYYY-MM-DD",
        help="the negatives' last publication date",
    )
    group.add_argument("--seed", type=int, help="of the random sample (default: 0)")


def parse_date(text: str) -> date:
    return date.fromisoformat(text.replace("/", "-"))


def run(options: argparse.Namespace) -> None:
    from citesift.bibliography.exports import get_export_format, write_records
    from citesift.clients.training_set import TrainingSetConfig

    overrides = {
        field: os.environ[name] for field, name in ENVIRONMENT_VARIABLES.items() if os.getenv(name)
    }
    settings = replace(ServiceSettings(email=options.email), **overrides)  # type: ignore[arg-type]
    client = ApiClient(settings, LocalRateLimiter(), report_status=print_status)
    if options.check:
        return check_services(client.copy_with_short_timeout())
    if options.query is None or not options.output:
        raise CommandError("Give a query and --output, as in: citesift pubmed gout --output a.csv")
    config_options = {name: getattr(options, name) for name in TRAINING_SET_OPTIONS}
    config_options = {name: value for name, value in config_options.items() if value is not None}
    if config_options and not options.included:
        raise CommandError("--ratio, --filter, --end-date and --seed need --included.")
    get_export_format(options.output)
    check_path_overlap(inputs=[options.included], outputs=[options.output])
    if options.included:
        records = build_training_set(
            client, TrainingSetConfig(options.query, **config_options), options.included
        )
    else:
        records = download_records(client, search_pubmed(client, options.query))
    write_records(options.output, records)
    return print(f"Wrote {len(records):,} records to {options.output}.")


def check_services(client: ApiClient) -> None:
    from citesift.clients.check import check_pubmed, check_registry

    failures = []
    for name, check_service in (("PubMed", check_pubmed), ("ClinicalTrials.gov", check_registry)):
        try:
            print(check_service(client))
        except ServiceError as error:
            failures.append(f"The check of {name} failed. {error}")
    if failures:
        raise CommandError(" ".join(failures))


def search_pubmed(client: ApiClient, query: str) -> list[str]:
    from citesift.clients.pubmed import list_hits

    with open_progress_bar("Listing") as progress:
        hits = list_hits(client, query, progress)
    print(f"Search: {hits.query}\nPubMed read it as: {hits.translation}")
    print(f"{hits.count:,} hits on {date.today()}.")
    print_warnings(*hits.warnings)
    return hits.pmids


def download_records(client: ApiClient, pmids: Sequence[str]) -> list[Record]:
    from citesift.clients.pubmed import fetch_records

    with open_progress_bar("Fetching") as progress:
        batch = fetch_records(client, pmids, progress)
    print_list_warning("PubMed has no record for these PMIDs", batch.missing)
    print_list_warning("PubMed lists these PMIDs, but did not send their records", batch.unsent)
    return batch.records


def build_training_set(
    client: ApiClient, config: TrainingSetConfig, included_path: Path
) -> list[Record]:
    from citesift.clients.training_set import draw_negatives, exclude_positives

    negative_query, studies = config.negative_query, read_studies(included_path)
    hit_pmids = set(search_pubmed(client, config.query))
    positives = find_studies(client, studies)
    missed_pmids = [
        record.pmid for record in positives if record.pmid and record.pmid not in hit_pmids
    ]
    print_list_warning(
        "The search does not find these included studies, which stay in the set", missed_pmids
    )
    print(f"Negatives: {negative_query}")
    with open_progress_bar("Sampling") as progress:
        sample = draw_negatives(client, config, positives, progress)
    print_warnings(*sample.warnings)
    negatives = exclude_positives(download_records(client, sample.pmids), positives)
    print(
        f"{len(positives):,} positives, and {len(negatives):,} negatives drawn from "
        f"{sample.candidate_count:,} candidates with seed {config.seed}."
    )
    if len(negatives) < sample.target_count:
        print_warnings(f"That is fewer than the {sample.target_count:,} negatives asked for.")
    return [
        *(replace(record, label="include") for record in positives),
        *(replace(record, label="exclude") for record in negatives),
    ]


def read_studies(path: Path) -> list[Record]:
    from citesift.bibliography.readers import MAX_FILE_BYTES
    from citesift.clients.included import read_included_studies

    with path.open("rb") as file:
        included_studies = read_included_studies(file.read(MAX_FILE_BYTES + 1), path.name)
    print_warnings(*included_studies.rejections)
    return included_studies.records


def find_studies(client: ApiClient, studies: list[Record]) -> list[Record]:
    from citesift.clients.included import lookup_studies

    with open_progress_bar("Finding the included studies") as progress:
        lookup = lookup_studies(client, studies, progress)
    print_warnings(*lookup.warnings, *lookup.omission_reasons)
    titles = [record.title for record in lookup.unchecked_records]
    print_list_warning("These studies are taken from the file, unchecked", titles)
    return [*lookup.pubmed_records, *lookup.unchecked_records]


def print_warnings(*messages: str) -> None:
    for message in messages:
        print(message, file=sys.stderr)


def print_status(message: str) -> None:
    """Print above the progress bar, which is not shown at all when stderr is redirected."""
    from tqdm import tqdm

    tqdm.write(f"{message}.", file=sys.stderr)


def print_list_warning(description: str, items: Sequence[str]) -> None:
    if items:
        print_warnings(f"{description} ({len(items):,}): {', '.join(items)}")


@contextmanager
def open_progress_bar(name: str) -> Iterator[ProgressCallback]:
    from tqdm import tqdm

    with tqdm(desc=name, unit="", disable=None, leave=False, delay=1) as bar:

        def update_bar(completed_count: int, total_count: int) -> None:
            bar.total = total_count
            bar.update(completed_count - bar.n)

        yield update_bar
