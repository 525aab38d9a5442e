"""The periodic clean-up of files and rows, which `citesift serve` runs in a thread."""

import logging

from citesift.accounts.sign_in_attempts import delete_expired_attempts
from citesift.jobs.errors import DATABASE_ERRORS
from screening.core.stored_files import run_due_deletions
from screening.exports.actions import delete_expired_exports
from screening.reviews.deletion import retry_failed_purges

CLEANUP_INTERVAL_SECONDS = 60
CLEANUP_STEPS = (
    run_due_deletions,
    delete_expired_exports,
    retry_failed_purges,
    delete_expired_attempts,
)
log = logging.getLogger(__name__)


def run_cleanup() -> None:
    for run_step in CLEANUP_STEPS:
        try:
            run_step()
        except DATABASE_ERRORS:
            raise  # `run_periodically` reconnects
        except Exception:  # the thread must survive, as after an error of a network volume
            log.exception("The clean-up step %s failed.", run_step.__name__)
