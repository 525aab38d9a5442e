"""`citesift rank`: order a file's undecided records, best first."""

from argparse import ArgumentParser, Namespace
from operator import attrgetter
from pathlib import Path

from citesift_site.cli import CommandError
from citesift_site.cli.input_protection import check_path_overlap


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="records with a label column: 1, 0 or empty")
    parser.add_argument(
        "--output", type=Path, required=True, help="a .csv, .xlsx, .ris, .bib or .json file"
    )
    parser.add_argument("--question", default="", help="orders a file that has no include yet")


def run(options: Namespace) -> None:
    from citesift.bibliography.exports import APPENDED_COLUMNS, RECORD_COLUMNS, write_file
    from citesift.bibliography.isolated import read_paths

    check_path_overlap(inputs=[options.input], outputs=[options.output])
    records = read_paths([options.input])
    decisions = {
        row: record.label == "include"
        for row, record in enumerate(records)
        if record.label in ("include", "exclude")
    }
    if len(decisions) == len(records):
        raise CommandError(
            f"{options.input}: every record has a label, so nothing is left to rank. "
            "Leave the label empty for the records to be ranked."
        )
    if not any(decisions.values()) and not options.question:
        raise CommandError(
            f"{options.input}: no record is included, so there is nothing to learn from. "
            "Put 1 in the label column of at least one record, or give --question."
        )

    from citesift.ml.ranking.inputs import RankerInput
    from citesift.ml.ranking.ranker import build_ranker, sort_by_descending_score

    ranker = build_ranker(map(RankerInput.from_record, records), inclusion_text=options.question)
    scores = ranker.train_model(decisions).scores
    order = [row for row in sort_by_descending_score(scores).tolist() if row not in decisions]
    columns = ["id", *RECORD_COLUMNS, *APPENDED_COLUMNS]
    get_cells = attrgetter(*columns)
    rows = (
        (rank, round(float(scores[row]), 6), *get_cells(records[row]))
        for rank, row in enumerate(order, 1)
    )
    write_file(options.output, ["rank", "score", *columns], rows)
    print(f"Ranked {len(order):,} records from {len(decisions):,} labels: {options.output}")
