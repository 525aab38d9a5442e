import multiprocessing
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from io import BytesIO

import psutil
import pytest

from citesift.isolation import ResourceLimitError, run_isolated, start_idle_child
from citesift.isolation.parent import kill_idle_children
from tests import isolated_functions as functions
from tests.isolated_functions import LIMITS, DetailedError


@pytest.fixture(autouse=True)
def _no_idle_children():
    kill_idle_children()
    yield
    kill_idle_children()


def run_function(function, content=b"", limits=LIMITS, expected_errors=(), **callbacks):
    return run_isolated(function, BytesIO(content), limits, expected_errors, **callbacks)


def is_running(process_id):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(process_id).status() != psutil.STATUS_ZOMBIE
    return False


def test_threads_each_get_their_own_file():
    contents = [random.Random(seed).randbytes(3_000_000) for seed in range(6)]
    with ThreadPoolExecutor(3) as pool:
        results = pool.map(lambda content: run_function(functions.read_content, content), contents)
        assert list(results) == contents


def test_a_child_that_was_started_ahead_is_reused_and_replaced_if_it_dies():
    initial_children = set(psutil.Process().children())
    start_idle_child("tests.isolated_functions")
    (child,) = set(psutil.Process().children()) - initial_children
    assert [run_function(functions.get_process_id) for _ in range(2)] == [child.pid] * 2
    child.kill()
    child.wait()
    assert run_function(functions.get_process_id) != child.pid


@pytest.mark.parametrize(
    ("function", "seconds", "message"),
    [
        (functions.allocate_forever, 30, "more than the limit of 100 MB of memory"),
        (functions.compute_forever, 0.6, "more than the limit of 1 processor seconds"),
        (functions.exit_abruptly, 30, "crashed"),
    ],
)
def test_a_child_that_fails_is_reported_and_the_next_call_works(function, seconds, message):
    with pytest.raises(ResourceLimitError, match=message):
        run_function(function, limits=replace(LIMITS, processor_seconds=seconds))
    assert run_function(functions.read_content, b"next") == b"next"


def test_an_expected_error_keeps_its_attributes_and_another_has_the_traceback():
    with pytest.raises(DetailedError, match="Wrong") as caught:
        run_function(functions.raise_detailed_error, expected_errors=(DetailedError,))
    assert caught.value.details == ["a"]
    with pytest.raises(RuntimeError, match="in raise_detailed_error"):
        run_function(functions.raise_detailed_error)


def test_an_exception_in_a_callback_kills_the_child():
    def cancel_call(process_id):
        raise KeyError(process_id)

    with pytest.raises(KeyError) as caught:
        run_function(functions.report_and_sleep, report=cancel_call)
    assert not is_running(caught.value.args[0])


def test_the_child_of_a_multiprocessing_daemon_exits_when_that_is_killed():
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    worker = context.Process(target=functions.run_sleeping_child, args=[sender], daemon=True)
    worker.start()
    assert receiver.poll(30)
    process_id = receiver.recv()
    assert is_running(process_id)
    worker.kill()
    worker.join()
    deadline = time.monotonic() + 10
    while is_running(process_id) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not is_running(process_id)
