"""The errors that an action raises for a request that it cannot carry out."""

from citesift.jobs.models import Job


class ActionError(Exception):
    """The action was rejected and changed nothing. The message tells the user why."""


class StaleStateError(ActionError):
    """The state that the request was based on has changed, so the page must be reloaded."""


class ReviewRestoringError(ActionError):
    """The review's archive is still being loaded."""


class RecomputeInProgressError(Exception):
    """`job` is recomputing the review's decisions. The request can be retried when it is done."""

    def __init__(self, job: Job) -> None:
        super().__init__("A large change is being applied. Try again shortly.")
        self.job = job
