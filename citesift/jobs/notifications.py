"""Wakes a queue's workers, through Redis or, for embedded workers, through a semaphore.

Workers also poll the Job table, so a lost message delays a job by a few seconds at most.
"""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from django.conf import settings

log = logging.getLogger(__name__)
_notifier: Callable[[str], None] | None = None
# Messages are sent from this thread, because a call to Redis can take seconds to fail.
_sender = ThreadPoolExecutor(1, "wake")
_pending_queues: set[str] = set()
_has_warned = False


def set_notifier(notifier: Callable[[str], None]) -> None:
    global _notifier
    _notifier = notifier


def notify_workers(queue: str) -> None:
    if _notifier:
        _notifier(queue)
    elif settings.REDIS_URL and queue not in _pending_queues:
        _pending_queues.add(queue)
        _sender.submit(send_wakeup_message, queue)


def send_wakeup_message(queue: str) -> None:
    from kombu.exceptions import OperationalError
    from redis import RedisError

    from citesift.jobs.celery import WAKEUP_TASK_NAME, app

    global _has_warned
    _pending_queues.discard(queue)
    try:
        with app.producer_or_acquire() as producer:
            producer.connection.ensure_connection(max_retries=0)
            app.send_task(WAKEUP_TASK_NAME, args=[queue], queue=queue, producer=producer)
    except (OperationalError, RedisError) as error:
        if not _has_warned:
            log.warning("Redis is not answering (%s). The job waits in the database.", error)
        _has_warned = True
    else:
        _has_warned = False


def is_redis_available() -> bool:
    from kombu.exceptions import OperationalError

    from citesift.jobs.celery import app

    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
    except OperationalError:
        return False
    return True
