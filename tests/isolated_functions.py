"""Functions for `run_isolated`, in a module that a child process imports quickly."""

import os
import time

from citesift.isolation import ResourceLimits, run_isolated

LIMITS = ResourceLimits(memory_bytes=100 * 2**20, processor_seconds=30)


class DetailedError(Exception):
    def __init__(self, message, details):
        super().__init__(message)
        self.details = details


def read_content(file):
    return file.read()


def get_process_id(file):
    return os.getpid()


def allocate_forever(file):
    blocks = []
    while len(blocks) < 1000:  # 1 GB, in case the limit fails
        blocks.append(b"x" * 2**20)
        time.sleep(0.001)


def compute_forever(file):
    while True:
        pass


def exit_abruptly(file):
    os._exit(1)


def raise_detailed_error(file):
    raise DetailedError("Wrong.", ["a"])


def report_and_sleep(file, report):
    report(os.getpid())
    time.sleep(60)


def run_sleeping_child(pipe):
    with open(os.devnull, "rb") as file:  # noqa: PTH123
        run_isolated(report_and_sleep, file, LIMITS, report=pipe.send)
