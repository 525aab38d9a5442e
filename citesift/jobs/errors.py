"""Infrastructure errors: an unavailable database, a missing upload, or a full disk."""

import errno
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import InterfaceError, OperationalError, close_old_connections, connection

DATABASE_ERRORS = (OperationalError, InterfaceError)
DISK_FULL = "The site’s disk is full. Ask your administrator to make room, and then try again."
DATABASE_UNAVAILABLE = (
    "The database is not answering. Try again in a minute, and tell your administrator if this "
    "goes on."
)
UPLOAD_MISSING = (
    "The stored file cannot be found. Ask your administrator to check that the site and its "
    "workers share one uploads folder, and then try again."
)
log = logging.getLogger(__name__)


def explain_outage(error: BaseException | None) -> str:
    """Return the message for users, or "" if `error` is not an infrastructure error."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return DISK_FULL
    if isinstance(error, FileNotFoundError) and str(settings.MEDIA_ROOT) in str(error.filename):
        return UPLOAD_MISSING
    if not isinstance(error, DATABASE_ERRORS):
        return ""
    code = getattr(error.__cause__, "sqlite_errorname", getattr(error.__cause__, "sqlstate", ""))
    return (
        DISK_FULL
        if code in ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "53100")
        else DATABASE_UNAVAILABLE
    )


@contextmanager
def suppress_database_errors() -> Iterator[None]:
    """Log and suppress a database error in one iteration of a loop, and close the connection."""
    try:
        close_old_connections()
        yield
    except DATABASE_ERRORS as error:
        log.warning("The database failed (%s). Trying again shortly.", " ".join(str(error).split()))
        connection.close()
