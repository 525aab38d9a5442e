"""The service URLs, timeouts, retry delays and rate limiter that every client function takes."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

# Called before every request with the service's name and the minimum interval between two
# requests to it, in seconds. It blocks until the request may be sent.
RateLimiter = Callable[[str, float], None]
# Called with the completed count and the total count. It may raise to cancel the operation.
ProgressCallback = Callable[[int, int], None]

SHORT_TIMEOUT_SECONDS = 8


def ignore_progress(completed_count: int, total_count: int) -> None:
    """Do nothing. This is the default ProgressCallback."""


@dataclass(frozen=True)
class ServiceSettings:
    eutils_url: str = "https://eutils.ncbi.nlm.nih.gov/entrez/eutils"
    registry_url: str = "https://clinicaltrials.gov/api/v2"
    email: str = ""
    api_key: str = field(default="", repr=False)
    timeout_seconds: float = 60  # for connecting, and for each read and write
    retry_delays_seconds: tuple[float, ...] = (1, 3, 9, 27)  # one for each retry
    status_interval_seconds: float = 10  # between status messages while a response is pending


@dataclass(frozen=True)
class ApiClient:
    """Settings and callbacks for requests. It has no mutable state, so threads can share it."""

    settings: ServiceSettings
    rate_limiter: RateLimiter
    # Called with a message about a slow or failed request. It may raise to cancel the request.
    report_status: Callable[[str], None] = lambda message: None

    def copy_with_short_timeout(self) -> "ApiClient":
        """Return a copy for interactive use: at most SHORT_TIMEOUT_SECONDS, and one retry."""
        settings = replace(
            self.settings,
            timeout_seconds=min(self.settings.timeout_seconds, SHORT_TIMEOUT_SECONDS),
            retry_delays_seconds=self.settings.retry_delays_seconds[:1],
        )
        return replace(self, settings=settings)


class LocalRateLimiter:
    """A RateLimiter that is shared by the threads of one process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._next_request_times: dict[str, float] = {}

    def __call__(self, service: str, interval_seconds: float) -> None:
        with self._lock:
            now = time.monotonic()
            request_time = max(now, self._next_request_times.get(service, now))
            self._next_request_times[service] = request_time + interval_seconds
        time.sleep(request_time - now)
