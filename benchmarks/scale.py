"""Times a review from import to backup at several sizes, and finds each process's peak memory.

    python -m benchmarks.scale [--sizes 5000,50000,500000] [--modes embedded server]

The pool arrives as two files, since the largest is over the limit for one. Steps that share the
machine with another are given in processor time. Use an otherwise idle Linux machine.
"""

import argparse
import csv
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import sites
from benchmarks.sites import (
    IDLE_QUERY,
    IMPORTED_QUERY,
    MODES,
    RANKED_QUERY,
    log_progress,
    wait_for_query,
)
from tests.site import Client, Site

DECISION_COUNT = 15
PAGES = [
    *("", "imports/", "imports/1/", "screen/abstract/", "duplicates/", "duplicates/merged/"),
    *("citations/", "citations/?page=50", "citations/?order=title", "citations/?search=reminder"),
    *("citations/2/", "citations/2/duplicate/", "conflicts/", "team/", "report/", "report/audit/"),
]
Measurements = Iterator[tuple[str, str]]


def time_call(step: Callable[[], object]) -> float:
    start_time = time.monotonic()
    step()
    return time.monotonic() - start_time


def split_pool(pool_path: Path, record_count: int) -> list[Path]:
    halves = [pool_path.with_name(f"half-{index}.csv") for index in (1, 2)]
    with ExitStack() as stack:
        source, *targets = (
            stack.enter_context(path.open(mode, encoding="utf-8", newline=""))
            for path, mode in zip([pool_path, *halves], "rww", strict=True)
        )
        rows, writers = csv.reader(source), [csv.writer(target) for target in targets]
        header = next(rows)
        for writer in writers:
            writer.writerow(header)
        for index, row in enumerate(rows):
            writers[index >= record_count // 2].writerow(row)
    return halves


def import_pool(site: Site, client: Client, review_path: str, files: list[Path]) -> Measurements:
    process_ids = sites.get_process_ids(site)
    get_import_seconds, get_ranking_seconds = (
        partial(sites.get_cpu_seconds, process_ids[queue]) for queue in ("imports", "ranking")
    )
    start_time, idle_seconds = time.monotonic(), (get_import_seconds(), get_ranking_seconds())
    with files[0].open("rb") as first_file, files[1].open("rb") as second_file:
        client.post(f"{review_path}imports/", files=[("files", first_file), ("files", second_file)])
    wait_for_query(site, IMPORTED_QUERY)
    imported_seconds = get_import_seconds()
    yield "import, until screening can start, s", f"{time.monotonic() - start_time:.1f}"
    wait_for_query(site, IDLE_QUERY, 0.1)
    yield "until duplicates are merged and all is ranked, s", f"{time.monotonic() - start_time:.1f}"
    yield "import, processor s", f"{imported_seconds - idle_seconds[0]:.1f}"
    yield "duplicates, processor s", f"{get_import_seconds() - imported_seconds:.1f}"
    yield "first rankings, processor s", f"{get_ranking_seconds() - idle_seconds[1]:.1f}"


def time_decisions(site: Site, client: Client, review_path: str) -> Measurements:
    citation_id = client.get_next_citation(review_path)
    next_record_seconds = []
    ranking_seconds = []
    for index in range(DECISION_COUNT):
        start_time = time.monotonic()
        citation_id = client.post_decision(review_path, citation_id, sites.VERDICTS[index % 4 == 0])
        next_record_seconds.append(time.monotonic() - start_time)
        wait_for_query(site, RANKED_QUERY)
        ranking_seconds.append(time.monotonic() - start_time)
        time.sleep(0.2)
    yield "decision to next record, ms", f"{median(next_record_seconds) * 1000:.0f}"
    yield "decision to updated ranking, s", f"{median(ranking_seconds):.2f}"


def add_second_reviewer(site: Site, owner: Client, review_path: str) -> None:
    """Add votes of a second reviewer, so that the pages compute conflicts and agreement."""
    sites.change_settings(owner, review_path, abstract_reviewers=2)
    colleague = sites.invite_reviewer(owner, review_path, "colleague")
    for index, (pk,) in enumerate(site.fetch_rows("SELECT citation_id FROM screening_label")):
        colleague.post_decision(review_path, pk, sites.VERDICTS[index % 2 == 0])
    wait_for_query(site, IDLE_QUERY)


def fetch_url(client: Client, url: str, method: str = "GET") -> None:
    with client.request(method, url, stream=True, allow_redirects=False) as response:
        if response.status_code != 200:
            raise RuntimeError(f"{url} returned status {response.status_code}")
        for _ in response.iter_content(2**20):
            pass


def time_pages(client: Client, review_path: str, formats: list[str]) -> Measurements:
    times = {page: time_call(partial(fetch_url, client, review_path + page)) for page in PAGES}
    log_progress(", ".join(f"/{page} {seconds:.2f}" for page, seconds in times.items()))
    yield f"median of {len(PAGES)} pages, s", f"{median(times.values()):.2f}"
    yield "list of citations, s", f"{times['citations/']:.2f}"
    yield "slowest page, s", f"{max(times.values()):.2f}"
    for suffix in formats:
        download = partial(fetch_url, client, f"{review_path}citations.{suffix}")
        yield f"{suffix.upper()} download, s", f"{time_call(download):.1f}"
    archive = partial(fetch_url, client, f"{review_path}report/archive/", "POST")
    yield "archive, s", f"{time_call(archive):.1f}"


def run_command(site: Site, name: str, path: Path) -> Measurements:
    start_time, log = time.monotonic(), site.directory / f"{name}.log"
    process = site.spawn_command(name, str(path), log=log)
    seconds = peak_megabytes = 0.0
    while process.poll() is None:
        seconds = time.monotonic() - start_time
        peak_megabytes = max(peak_megabytes, sites.get_peak_megabytes(process.pid))
        time.sleep(0.05)
    if process.returncode:
        raise RuntimeError(log.read_text())
    yield f"{name}, s", f"{seconds:.1f}"
    yield f"{name}, peak MB", f"{peak_megabytes:,.0f}"


def measure_site(mode: str, files: list[Path], formats: list[str]) -> Measurements:
    backup = files[0].with_name(f"{mode}.zip")
    with sites.create_site(mode) as site:
        client = sites.start_site(site).create_administrator()
        review_path = client.post("/reviews/new/", {"title": "A review"}).url.removesuffix(
            "imports/"
        )
        yield from import_pool(site, client, review_path, files)
        yield from time_decisions(site, client, review_path)
        add_second_reviewer(site, client, review_path)
        yield from time_pages(client, review_path, formats)
        process_ids = sites.get_process_ids(site)
        for role, name in (("web", "process"), ("imports", "worker"), ("ranking", "worker")):
            yield f"{role} {name}, peak MB", f"{sites.get_peak_megabytes(process_ids[role]):,.0f}"
        yield from run_command(site, "backup", backup)
    with sites.create_site(mode) as site:
        yield from run_command(site, "restore", backup)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", default="5000,50000,500000")
    parser.add_argument("--formats", default="csv", help="also ris, and xlsx, which takes minutes")
    sites.add_modes_argument(parser, ["embedded"])
    options = parser.parse_args()
    runs: dict[str, dict[str, str]] = {}
    for record_count in map(int, options.sizes.split(",")):
        with sites.generate_pool(record_count) as pool_path:
            files = split_pool(pool_path, record_count)
            for mode in options.modes:
                measurements = runs[f"{record_count:,} on {MODES[mode]}"] = {}
                for name, value in measure_site(mode, files, options.formats.split(",")):
                    measurements[name] = value
                    log_progress(f"{record_count:,}: {name}: {value}")
    columns = list(runs.values())
    sites.print_table(
        ["", *runs], ([row, *(column[row] for column in columns)] for row in columns[0])
    )


if __name__ == "__main__":
    main()
