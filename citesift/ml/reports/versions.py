"""The versions of the libraries that a run has used."""

import platform
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version

from citesift.ml.reports.results import Json


@cache
def get_installed_versions(*libraries: str) -> dict[str, str]:
    return {"Python": platform.python_version()} | {name: version(name) for name in libraries}


def collect_versions(results: Iterable[Json]) -> dict[str, str]:
    """Map each library to its versions in `results`. A run resumed after an upgrade has two."""
    versions = defaultdict(set)
    for result in results:
        for library, library_version in result.get("versions", {}).items():
            versions[library].add(library_version)
    return {
        library: ", ".join(sorted(versions[library])) for library in sorted(versions, key=str.lower)
    }


def format_versions(versions: dict[str, str]) -> str:
    return "; ".join(
        f"{name} {library_version}" for name, library_version in sorted(versions.items())
    )
