"""Prevents a command from overwriting the files that it reads."""

from collections.abc import Iterable
from itertools import product
from os.path import realpath
from pathlib import Path

from citesift_site.cli import CommandError


def check_path_overlap(*, inputs: Iterable[Path | None], outputs: Iterable[Path]) -> None:
    """Raise CommandError if writing any of `outputs` could change any of `inputs`.

    A directory stands for everything in it. None in `inputs` is an option that was not given.
    """
    for input_path, output_path in product(filter(None, inputs), outputs):
        real_input, real_output = Path(realpath(input_path)), Path(realpath(output_path))
        if is_same_file(real_input, real_output):
            conflict = f"the output {output_path} is also an input ({input_path})"
        elif real_output.is_relative_to(real_input):
            conflict = f"the output {output_path} is inside the input {input_path}"
        elif real_input.is_relative_to(real_output):
            conflict = f"the input {input_path} is inside the output {output_path}"
        else:
            continue
        raise CommandError(f"{conflict}. Nothing was written. Use another path for one of them.")


def is_same_file(first: Path, second: Path) -> bool:
    """Compare resolved paths. `samefile` also detects hard links and case-insensitive names."""
    return first == second or (first.exists() and second.exists() and first.samefile(second))
