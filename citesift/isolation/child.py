"""The child process. Its arguments name the modules to import before the first call."""

import faulthandler
import gc
import io
import os
import signal
import sys
import threading
import traceback
from functools import partial
from importlib import import_module
from queue import SimpleQueue
from typing import IO, Any

from citesift.isolation.protocol import MessageKind, receive_message, send_message

BLOCK_BYTES = 1 << 20
Inbox = SimpleQueue[tuple[Any, ...]]


class RemoteFile(io.RawIOBase):
    """Reads the parent's file of `size` bytes on demand, so that it needs no path and no copy."""

    def __init__(self, size: int, inbox: Inbox, output: IO[bytes]) -> None:
        self.size, self.inbox, self.output, self.offset = size, inbox, output, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        offset += {io.SEEK_SET: 0, io.SEEK_CUR: self.offset, io.SEEK_END: self.size}[whence]
        if offset < 0:
            raise OSError(f"Cannot seek to the negative offset {offset}.")
        self.offset = offset
        return offset

    def readinto(self, buffer: Any) -> int:
        byte_count = min(len(buffer), BLOCK_BYTES, self.size - self.offset)
        if byte_count <= 0:
            return 0
        send_message(self.output, MessageKind.READ, self.offset, byte_count)
        (block,) = self.inbox.get()
        buffer[: len(block)] = block
        self.offset += len(block)
        return len(block)

    def readall(self) -> bytes:
        return b"".join(iter(partial(self.read, BLOCK_BYTES), b""))


def forward_messages(inbox: Inbox) -> None:
    """Put the parent's messages in `inbox`, and exit the process once the parent has exited."""
    try:
        while True:
            inbox.put(receive_message(sys.stdin.buffer))
    except EOFError:
        pass
    except Exception:  # noqa: BLE001
        traceback.print_exc()
    os._exit(0)


def serve_call(inbox: Inbox, output: IO[bytes], null_file: IO[str]) -> None:
    function, file_size, callback_names, expected_errors, timeout_seconds = inbox.get()
    # This timer needs no GIL, so it also ends an orphan that is stuck in native code.
    faulthandler.dump_traceback_later(timeout_seconds, file=null_file, exit=True)
    file = io.BufferedReader(RemoteFile(file_size, inbox, output), BLOCK_BYTES)
    callbacks = {
        name: partial(send_message, output, MessageKind.CALLBACK, name) for name in callback_names
    }
    try:
        reply = [MessageKind.RESULT, function(file, **callbacks)]
    except (*expected_errors, MemoryError, RecursionError, OSError) as error:
        reply = [MessageKind.ERROR, type(error), error.args, vars(error)]
    except Exception:  # noqa: BLE001
        reply = [MessageKind.ERROR, RuntimeError, (traceback.format_exc(),), {}]
    faulthandler.cancel_dump_traceback_later()
    send_message(output, *reply)


def serve_calls(module_names: list[str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl+C
    output, sys.stdout = sys.stdout.buffer, sys.stderr  # a stray print must not reach the pipe
    gc.set_threshold(100_000)  # parsers allocate many objects, and nearly no cycles
    inbox: Inbox = SimpleQueue()
    try:
        send_message(output, MessageKind.READY, os.getpid())
        for module_name in module_names:
            import_module(module_name)
        threading.Thread(target=forward_messages, args=[inbox], daemon=True).start()
        with open(os.devnull, "w") as null_file:  # noqa: PTH123
            while True:
                serve_call(inbox, output, null_file)
    except BrokenPipeError:
        os._exit(0)


if __name__ == "__main__":
    serve_calls(sys.argv[1:])
