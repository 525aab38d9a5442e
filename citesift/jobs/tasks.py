"""The Celery task. Its message names only a queue, so a lost or duplicate message is harmless."""

from citesift.jobs.celery import WAKEUP_TASK_NAME, app
from citesift.jobs.models import Queue
from citesift.jobs.scheduler import JobScheduler

_schedulers = {queue: JobScheduler(queue) for queue in Queue.values}


@app.task(name=WAKEUP_TASK_NAME)
def process_queue(queue: str) -> None:
    _schedulers[queue].start_ready_jobs()
