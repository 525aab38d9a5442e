"""The messages on the two pipes between a parent and its child. Each is a pickled tuple."""

import pickle
from enum import Enum, auto
from typing import IO, Any


class MessageKind(Enum):
    """The first item of a message from the child."""

    READY = auto()  # its process id
    READ = auto()  # an offset and a size; the parent replies with those bytes of the file
    CALLBACK = auto()  # a callback's name and arguments
    RESULT = auto()  # the return value
    ERROR = auto()  # an exception's class, arguments and attributes


def send_message(pipe: IO[bytes], *items: Any) -> None:
    pickle.dump(items, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def receive_message(pipe: IO[bytes]) -> tuple[Any, ...]:
    """Return the next message, or raise EOFError if the other process has exited."""
    try:
        return pickle.load(pipe)
    except pickle.UnpicklingError as error:
        raise EOFError from error
