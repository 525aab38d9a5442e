"""Runs a study's units in a process pool, for the command line."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from citesift.ml.registry import StudyError

Result = TypeVar("Result")


def run_in_processes(
    function: Callable[..., Result], argument_tuples: Sequence[tuple[Any, ...]], worker_count: int
) -> Iterator[Result]:
    """Yield `function(*arguments)` for each of `argument_tuples`, in order of completion.

    With a `worker_count` of 1, the calls run in this process.
    """
    if worker_count == 1:
        yield from (function(*arguments) for arguments in argument_tuples)
        return
    pool = ProcessPoolExecutor(
        worker_count, multiprocessing.get_context("spawn"), initialize_worker_process
    )
    try:
        for future in as_completed(
            [pool.submit(function, *arguments) for arguments in argument_tuples]
        ):
            yield future.result()
    except BrokenProcessPool:
        raise StudyError(
            "A worker was stopped, perhaps for lack of memory. Try again with fewer workers."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def initialize_worker_process() -> None:
    """Make this process exit immediately on Ctrl-C, or when its parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    def wait_for_parent_exit() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait_for_parent_exit, daemon=True).start()
