"""The Celery application. Its one task is `citesift.jobs.tasks.process_queue`."""

from celery import Celery

WAKEUP_TASK_NAME = "jobs.tasks.work"  # it is in broker messages, so no rename may change it

app = Celery("citesift", include=["citesift.jobs.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
