"""The commands on files. Each module has `add_arguments(parser)` and `run(options)`.

Modules import heavy libraries inside `run`, so that `--help` answers at once.
"""


class CommandError(Exception):
    """An error that is reported as one line on stderr, with exit status 1."""
