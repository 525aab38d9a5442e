"""`citesift simulate`: replay the screening of a fully labelled file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from citesift_site.cli import CommandError
from citesift_site.cli.input_protection import check_path_overlap


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="records with a label column: 1 or 0")
    parser.add_argument("--start", required=True, metavar="ID,ID", help="the records read first")
    parser.add_argument("--output", type=Path, required=True, help="a .csv or .xlsx file")
    parser.add_argument(
        "--weights", type=Path, metavar="FILE", help="fitted weights to use in place of the shipped"
    )


def run(options: Namespace) -> None:
    from citesift.bibliography.exports import write_file
    from citesift.bibliography.isolated import read_paths

    check_path_overlap(inputs=[options.input, options.weights], outputs=[options.output])
    records = read_paths([options.input])
    if unlabelled_ids := [
        record.id for record in records if record.label not in ("include", "exclude")
    ]:
        raise CommandError(
            f"{options.input}: a simulation needs a label of 1 or 0 on every record, but "
            f"{len(unlabelled_ids):,} have none (the first is {unlabelled_ids[0]})."
        )
    rows_by_id = {record.id: row for row, record in enumerate(records)}
    start_ids = [item.strip() for item in options.start.split(",")]
    if unknown_ids := [record_id for record_id in start_ids if record_id not in rows_by_id]:
        raise CommandError(
            f"{options.input}: no record has the id {unknown_ids[0]!r} from --start."
        )

    from citesift.ml.pretrained import SHIPPED_PARAMETERS_PATH, read_pretrained_parameters
    from citesift.ml.ranking.inputs import RankerInput
    from citesift.ml.stopping.rules import build_rules, find_first_stop

    try:
        parameters = read_pretrained_parameters(options.weights or SHIPPED_PARAMETERS_PATH)
    except ValueError as error:
        raise CommandError(f"{options.weights} holds no fitted weights: {error}.") from error

    from citesift.ml.ranking.simulation import simulate_screening

    labels = [record.label == "include" for record in records]
    inputs = list(map(RankerInput.from_record, records))
    start_rows = [rows_by_id[record_id] for record_id in start_ids]
    order = simulate_screening(inputs, labels, start_rows, parameters)
    ordered_labels = [labels[row] for row in order]
    rules = build_rules(parameters.discount)
    stop_positions = {
        name: find_first_stop(rule, ordered_labels, len(set(start_ids)))
        for name, rule in rules.items()
    }
    write_file(
        options.output,
        ["position", "id", "label", *(f"stop_{name}" for name in stop_positions)],
        (
            (
                position,
                records[row].id,
                int(labels[row]),
                *(int(position >= stop_position) for stop_position in stop_positions.values()),
            )
            for position, row in enumerate(order, 1)
        ),
    )
    print(f"Replayed {len(order):,} records with {sum(labels):,} includes: {options.output}")
    for name, stop_position in stop_positions.items():
        include_count = sum(ordered_labels[:stop_position])
        outcome = f"stops after {stop_position:,} records, with {include_count:,} includes found"
        print(f"The {rules[name].label} {outcome}. {rules[name].caveat}".strip())
