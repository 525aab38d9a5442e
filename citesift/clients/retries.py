"""The retry policy of all clients, and the status messages about slow and failed attempts."""

import re
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from threading import Thread
from typing import TypeVar
from urllib.parse import quote_plus

from citesift.clients.connection import ApiClient
from citesift.clients.errors import (
    RequestAttemptError,
    RequestRejectedError,
    ServiceUnavailableError,
)
from citesift.text import to_single_line

Result = TypeVar("Result")

MAX_RETRY_AFTER_FACTOR = 4  # Retry-After is capped at this multiple of the longest retry delay
MAX_REASON_CHARACTERS = 300


@dataclass
class Attempt:
    service: str
    client: ApiClient
    number: int  # 1-based
    previous_failure: str = ""  # why attempt `number - 1` failed, without the API key
    was_slow: bool = False

    def __str__(self) -> str:
        return f"attempt {self.number} of {len(self.client.settings.retry_delays_seconds) + 1}"

    def wait_for_response(self, download: Callable[[], bytes]) -> bytes:
        """Call `download` in a thread, and report every `status_interval_seconds` until it ends.

        The thread is a daemon, so that neither Ctrl+C nor a cancelled job waits for the timeout.
        """
        response: Future[bytes] = Future()

        def run_download() -> None:
            try:
                response.set_result(download())
            except Exception as error:  # noqa: BLE001 (`response.result()` raises it again)
                response.set_exception(error)

        Thread(target=run_download, daemon=True).start()
        interval_seconds, elapsed_seconds = self.client.settings.status_interval_seconds, 0.0
        while not wait([response], interval_seconds).done:
            elapsed_seconds += interval_seconds
            self.report_delay(elapsed_seconds)
        return response.result()

    def report_delay(self, elapsed_seconds: float) -> None:
        self.was_slow = True
        message = f"Waiting for {self.service}: no answer after {elapsed_seconds:g} s on {self}"
        if self.previous_failure:
            message += f". Attempt {self.number - 1} failed: {self.previous_failure}"
        self.client.report_status(message)

    def report_failure(self, reason: str, delay_seconds: float) -> None:
        self.client.report_status(
            f"{self.service} failed on {self}: {reason}. Trying again in {delay_seconds:g} s"
        )

    def report_success(self) -> None:
        """Replace the last status message, if there was one."""
        if self.was_slow or self.previous_failure:
            self.client.report_status(f"{self.service} answered on {self}")


def call_with_retries(
    service: str, client: ApiClient, make_request: Callable[[Attempt], Result]
) -> Result:
    """Call `make_request`, and after a RequestAttemptError again for each `retry_delays_seconds`.

    Raises RequestRejectedError at the first permanent error, and ServiceUnavailableError after
    the last attempt. `service` is the name that the messages use.
    """
    retry_delays, reason = client.settings.retry_delays_seconds, ""
    for attempt_number, retry_delay in enumerate((*retry_delays, None), 1):
        attempt = Attempt(service, client, attempt_number, previous_failure=reason)
        try:
            result = make_request(attempt)
        except RequestAttemptError as error:
            reason = redact_key(str(error), client.settings.api_key.strip())
            reason = to_single_line(reason)[:MAX_REASON_CHARACTERS].rstrip(". ")
            is_permanent, retry_after_seconds = error.is_permanent, error.retry_after_seconds
        else:
            attempt.report_success()
            return result
        if is_permanent or retry_delay is None:
            break
        max_delay_seconds = MAX_RETRY_AFTER_FACTOR * max(retry_delays)
        delay_seconds = max(retry_delay, min(retry_after_seconds, max_delay_seconds))
        attempt.report_failure(reason, delay_seconds)
        time.sleep(delay_seconds)
    # Raised outside the `except` block, so that the unredacted error is not its `__context__`.
    if is_permanent:
        raise RequestRejectedError(
            f"{service} refused the request: {reason}. Check the query and the service settings."
        )
    raise ServiceUnavailableError(f"{service} gave no usable answer: {reason}. Try again later.")


def redact_key(text: str, api_key: str) -> str:
    """Replace `api_key`, plain or URL-encoded, with "[key]"."""
    if not api_key:
        return text
    return re.sub(f"{re.escape(api_key)}|{re.escape(quote_plus(api_key))}", "[key]", text)
