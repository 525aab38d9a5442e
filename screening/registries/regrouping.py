"""The context managers within which duplicate groups are merged, split and rebuilt."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

# Receives the review, and the ids of all copies in the groups that change.
RegroupWrapper = Callable[[Any, list[int]], AbstractContextManager[None]]
REGROUP_WRAPPERS: list[RegroupWrapper] = []


def register_regroup_wrapper(wrapper: RegroupWrapper) -> None:
    REGROUP_WRAPPERS.append(wrapper)
