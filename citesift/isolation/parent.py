"""Starts, reuses and monitors the child processes.

They are started with `subprocess`, because a daemon of `multiprocessing` may have no children, and
monitored with psutil, because only Linux enforces RLIMIT_AS.
"""

import atexit
import io
import os
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any, TypeVar, cast

import psutil

from citesift.isolation.protocol import MessageKind, receive_message, send_message

POLL_SECONDS = 0.02
TIMEOUT_FACTOR = 20  # the wall-clock timeout, as a multiple of the limit on processor time
MAX_IDLE_MEMORY_BYTES = 150 * 2**20  # a child that retains more after a call is replaced
Result = TypeVar("Result")


@dataclass(frozen=True)
class ResourceLimits:
    memory_bytes: int  # resident
    processor_seconds: float


class ResourceLimitError(Exception):
    """The child exceeded a limit or crashed. The message completes "Reading the file …"."""


class ChildProcess:
    def __init__(self, module_names: Sequence[str] = ()) -> None:
        self.module_names = module_names
        self.popen = subprocess.Popen(
            [sys.executable, "-P", "-m", "citesift.isolation.child", *module_names],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
        self.requests = cast(IO[bytes], self.popen.stdin)
        self.replies = cast(IO[bytes], self.popen.stdout)
        self.process: psutil.Process | None = None
        self.exceeded_limit = ""

    def wait_until_ready(self) -> psutil.Process:
        """Return the interpreter's process. On Windows, `popen` may be only its launcher."""
        if self.process is None:
            _, process_id = receive_message(self.replies)
            self.process = psutil.Process(process_id)
        return self.process

    def is_reusable(self) -> bool:
        with suppress(psutil.NoSuchProcess):
            memory_bytes = self.process.memory_info().rss if self.process else 0
            is_alive = self.popen.poll() is None and not self.exceeded_limit
            return is_alive and memory_bytes < MAX_IDLE_MEMORY_BYTES
        return False

    def kill(self) -> None:
        with suppress(psutil.NoSuchProcess):
            (self.process or self.popen).kill()
        with suppress(OSError):  # closing flushes into a broken pipe
            self.requests.close()
        self.replies.close()
        self.popen.wait()

    @contextmanager
    def enforce_limits(self, limits: ResourceLimits) -> Iterator[None]:
        """Kill the child and set `exceeded_limit` if it exceeds `limits` during the block."""
        process, has_finished = self.wait_until_ready(), threading.Event()

        def monitor_usage() -> None:
            with suppress(psutil.NoSuchProcess):
                last_second = sum(process.cpu_times()[:2]) + limits.processor_seconds
                while not self.exceeded_limit:
                    if has_finished.wait(POLL_SECONDS):
                        return
                    if process.memory_info().rss > limits.memory_bytes:
                        self.exceeded_limit = f"{limits.memory_bytes >> 20:,} MB of memory"
                    elif sum(process.cpu_times()[:2]) > last_second:
                        self.exceeded_limit = f"{limits.processor_seconds:.0f} processor seconds"
                process.kill()

        monitor = threading.Thread(target=monitor_usage, daemon=True)
        monitor.start()
        try:
            yield
        finally:
            has_finished.set()
            monitor.join()

    def send_request(self, *items: Any) -> None:
        with suppress(OSError):  # the child has exited, which the next read reports
            send_message(self.requests, *items)

    def receive_outcome(
        self, file: IO[bytes], callbacks: Mapping[str, Callable[..., object]]
    ) -> tuple[MessageKind, list[Any]]:
        """Serve the child's reads and callbacks until it sends its result or error."""
        while True:
            kind, *items = receive_message(self.replies)
            if kind is MessageKind.READ:
                file.seek(items[0])
                self.send_request(file.read(items[1]))
            elif kind is MessageKind.CALLBACK:
                callbacks[items[0]](*items[1:])
            else:
                return kind, items


_idle_children: deque[ChildProcess] = deque()  # `append` and `pop` are atomic


def start_idle_child(*module_names: str) -> None:
    """Start a child that imports `module_names` now, so that the next call does not wait for it."""
    _idle_children.append(ChildProcess(module_names))


def acquire_child() -> ChildProcess:
    with suppress(IndexError):
        while not (child := _idle_children.pop()).is_reusable():
            child.kill()
        return child
    return ChildProcess()


def release_child(child: ChildProcess, *, is_between_calls: bool) -> None:
    """Keep one idle child: `child` if it is reusable, or a successor if it was started ahead."""
    if is_between_calls and child.is_reusable() and (child.module_names or not _idle_children):
        _idle_children.append(child)
        return
    child.kill()
    if child.module_names:
        start_idle_child(*child.module_names)


@atexit.register
def kill_idle_children() -> None:
    with suppress(IndexError):
        while True:
            _idle_children.pop().kill()


def run_isolated(
    function: Callable[..., Result],
    file: IO[bytes],
    limits: ResourceLimits,
    expected_errors: tuple[type[Exception], ...] = (),
    **callbacks: Callable[..., object],
) -> Result:
    """Return `function(file, **callbacks)`, computed in a child process. This is thread-safe.

    `function` and its result must be picklable, and `file` seekable. The callbacks run in the
    calling thread, and return None to `function`. `expected_errors` and OSError are raised again
    here, and any other exception becomes a RuntimeError with the child's traceback.
    """
    file_size = file.seek(0, io.SEEK_END)
    timeout_seconds = limits.processor_seconds * TIMEOUT_FACTOR
    child, kind = acquire_child(), None
    try:
        with child.enforce_limits(limits), suppress(EOFError):
            child.send_request(function, file_size, [*callbacks], expected_errors, timeout_seconds)
            kind, items = child.receive_outcome(file, callbacks)
    finally:
        release_child(child, is_between_calls=kind is not None)
    if kind is MessageKind.RESULT:
        return items[0]
    if kind is MessageKind.ERROR:
        raise rebuild_error(*items)
    if child.exceeded_limit:
        raise ResourceLimitError(f"needs more than the limit of {child.exceeded_limit}")
    raise ResourceLimitError("ran out of memory or time, or crashed the reader")


def rebuild_error(
    error_class: type[Exception], arguments: tuple[Any, ...], attributes: dict[str, Any]
) -> Exception:
    if error_class is MemoryError:
        return ResourceLimitError("needs more memory than this machine allows")
    if error_class is RecursionError:
        return ResourceLimitError("exceeds the limit on nesting depth")
    error = error_class.__new__(error_class, *arguments)  # `__init__` may take other arguments
    vars(error).update(attributes)
    return error
