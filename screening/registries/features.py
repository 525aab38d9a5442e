"""Finds the feature packages of `screening`."""

from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType


def import_feature_modules(module_name: str) -> Iterator[ModuleType]:
    """Import and yield `screening.<package>.<module_name>` for each package that has one."""
    for package in iter_modules([str(Path(__file__).parents[1])], prefix="screening."):
        if package.ispkg and find_spec(f"{package.name}.{module_name}"):
            yield import_module(f"{package.name}.{module_name}")
