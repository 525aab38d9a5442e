"""The kinds of export. A feature registers its own in its `registration.py`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from django.db.models import QuerySet

from citesift.web.downloads import Download
from screening.exports.progress import RowCounter
from screening.models import Membership, Role

MAX_DIRECT_ROWS = 1000  # in a request thread; Excel, the slowest format, then takes 0.2 s
Options = Mapping[str, str]


@dataclass(frozen=True)
class ExportType:
    name: str  # stored in `Export.kind`
    is_large: Callable[[Membership, Options], bool]
    # Passes its rows through the counter. It can raise ActionError, also while writing.
    build_download: Callable[[Membership, Options, RowCounter], Download]
    minimum_role: Role = Role.VIEWER


EXPORT_TYPES: dict[str, ExportType] = {}


def register_export_type(export_type: ExportType) -> None:
    EXPORT_TYPES[export_type.name] = export_type


def exceeds_direct_rows(*querysets: QuerySet) -> bool:
    """Return whether any of `querysets` has more rows than a request thread should export."""
    return any(rows[MAX_DIRECT_ROWS:].exists() for rows in querysets)
