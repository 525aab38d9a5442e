"""Creates the site's ApiClient, whose rate limit all processes share through the database."""

from dataclasses import replace
from time import sleep, time

from django.conf import settings
from django.db import transaction

from citesift.clients.connection import ApiClient
from citesift.jobs.runner import JobContext
from screening.retrieval.models import Contact, Turn

MAX_WAIT_SECONDS = 60  # a `Turn.next_at` further ahead means that the clock was set back


def create_client() -> ApiClient:
    contact = Contact.get_current()
    service_settings = replace(settings.SERVICES, email=contact.email, api_key=contact.api_key)
    return ApiClient(service_settings, wait_for_rate_limit)


def create_job_client(context: JobContext) -> ApiClient:
    """Return a client that shows its status under the job's progress bar, and raises
    LeaseLostError while waiting if the job has been cancelled."""
    return replace(create_client(), report_status=lambda text: context.renew_lease(message=text))


def wait_for_rate_limit(service: str, interval_seconds: float) -> None:
    """Reserve the next request time for `service`, and sleep until then."""
    with transaction.atomic():
        state, _ = Turn.objects.select_for_update().get_or_create(service=service)
        now = time()
        request_time = state.next_at if now < state.next_at < now + MAX_WAIT_SECONDS else now
        state.next_at = request_time + interval_seconds
        state.save()
    sleep(max(0, request_time - time()))
