"""Reads a table of texts and their classes, in any table format that citations may have."""

import io
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

from citesift.bibliography.formats.containers import read_container
from citesift.bibliography.formats.parse_result import ParseContext, ParseError, TableOptions
from citesift.bibliography.isolated import check_text_size, run_parser, shorten_message
from citesift.limits import DEFAULT_FIELD_LIMIT, describe_excess
from citesift.text import to_single_line

HEADERS = {
    "text": ("text", "sentence", "phrase", "текст", "предложение", "фраза", "title"),
    "class": ("class", "label", "category", "topic", "intent", "reason", "класс", "категория"),
    "split": ("split", "train/test", "partition", "subset", "set", "выборка"),
    "abstract": ("abstract", "аннотация"),  # appended to the text
}
IS_TEST_BY_SPLIT_NAME = {
    **dict.fromkeys(("train", "training", "dev", "val", "valid", "validation"), False),
    **dict.fromkeys(("обучение", "обучающая"), False),
    **dict.fromkeys(("test", "testing", "тест", "тестовая"), True),
}
MAX_CLASS_CHARACTERS = 400
MAX_REPORTED_PROBLEMS = 10


@dataclass(frozen=True)
class LabelledTexts:
    texts: list[str]
    classes: list[str]
    in_test: list[bool] | None  # per text; None if the table has no split column
    notices: list[str]


def read_labelled_texts(file: BinaryIO, name: str, columns: dict[str, str]) -> LabelledTexts:
    """Read `file` in a child process, or raise ParseError with a message that starts with `name`.

    `columns` may map "text", "class" or "split" to the header of that column.
    """
    return run_parser(partial(parse_labelled_texts, name=name, columns=columns), file, name)


def parse_labelled_texts(file: BinaryIO, name: str, columns: dict[str, str]) -> LabelledTexts:
    selected_headers = {field: (header,) for field, header in columns.items() if header}
    context = ParseContext(TableOptions(headers=HEADERS | selected_headers))
    try:
        read_container(file, context, lambda fraction: None)
        table = build_labelled_texts(context)
    except ParseError as error:
        error.args = (shorten_message(f"{name}: {context.location_prefix}{error}"),)
        raise
    check_text_size(sum(map(len, map(str.encode, table.texts))), file.seek(0, io.SEEK_END), name)
    return table


def build_labelled_texts(context: ParseContext) -> LabelledTexts:
    notices = [
        f"Line {problem.line}: {problem.reason}" if problem.line else problem.reason
        for problem in context.problems
    ]
    if len(notices) > MAX_REPORTED_PROBLEMS:
        notices[MAX_REPORTED_PROBLEMS:] = [
            f"And {len(notices) - MAX_REPORTED_PROBLEMS:,} more such remarks."
        ]
    rows = [(location, row) for location, row in context.rows if to_single_line(row["class"])]
    if not rows:
        advice = "No row has a class. Use a table with a column of texts and a column of classes."
        raise ParseError(" ".join([advice, *notices[:1]]))
    if skipped_count := len(context.rows) - len(rows):
        notices.append(f"Rows with no class, and so left out: {skipped_count:,}.")
    spellings: dict[str, str] = {}  # "Outcome" and "outcome" are one class
    names = [parse_class_name(location, row) for location, row in rows]
    has_split = any(to_single_line(row.get("split", "")) for _, row in rows)
    return LabelledTexts(
        [parse_text(location, row) for location, row in rows],
        [spellings.setdefault(name.casefold(), name) for name in names],
        [is_test_row(location, row) for location, row in rows] if has_split else None,
        notices,
    )


def parse_text(location: str, row: dict[str, str]) -> str:
    text = f"{row['text']} {row.get('abstract', '')}".rstrip()
    if len(text) > DEFAULT_FIELD_LIMIT:
        raise ParseError(describe_excess(location, "text", len(text), DEFAULT_FIELD_LIMIT))
    return to_single_line(text)


def parse_class_name(location: str, row: dict[str, str]) -> str:
    if len(name := to_single_line(row["class"])) > MAX_CLASS_CHARACTERS:
        raise ParseError(
            f"{location}: The class “{name[:40]}…” is longer than {MAX_CLASS_CHARACTERS} "
            "characters. Check which column holds the classes."
        )
    return name


def is_test_row(location: str, row: dict[str, str]) -> bool:
    if (split_name := to_single_line(row.get("split", "")).lower()) not in IS_TEST_BY_SPLIT_NAME:
        raise ParseError(
            f"{location}: The split column says “{split_name[:40]}”. Write train or test in "
            "every row, or remove the column."
        )
    return IS_TEST_BY_SPLIT_NAME[split_name]
