"""The exceptions that the clients raise. No ServiceError's message contains the API key."""

from citesift.bibliography.record import CitationError


class ServiceError(CitationError):
    """The base class of all client errors. Its message is written for the user."""


class ServiceUnavailableError(ServiceError):
    """No attempt got a complete response. The same request may succeed later."""


class RequestRejectedError(ServiceError):
    """The service responded with a permanent error."""


class IncompleteResultError(ServiceError):
    """The service sent fewer or other results than it counted."""


class InvalidRequestError(ServiceError):
    """The query, identifier list or setting is invalid, so that a retry cannot succeed."""


class RequestAttemptError(Exception):
    """One attempt failed. `call_with_retries` catches it, as its text may contain the API key."""

    def __init__(
        self,
        reason: str,
        *,
        is_permanent: bool = False,
        retry_after_seconds: float = 0,
        body: bytes = b"",
    ) -> None:
        super().__init__(reason)
        self.is_permanent = is_permanent
        self.retry_after_seconds = retry_after_seconds
        self.body = body  # of the response that reported the error
