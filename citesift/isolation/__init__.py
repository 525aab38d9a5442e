"""Runs a function on an untrusted file in a child process, under limits on memory and time."""

from citesift.isolation.parent import (
    ResourceLimitError,
    ResourceLimits,
    run_isolated,
    start_idle_child,
)

__all__ = ["ResourceLimitError", "ResourceLimits", "run_isolated", "start_idle_child"]
