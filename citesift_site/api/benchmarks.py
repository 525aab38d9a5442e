"""Launching benchmarks, and reading their results."""

from datetime import datetime
from typing import Any, Literal

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Router, Schema, Status

from citesift.accounts.access import get_current_user
from citesift.limits import MAX_LIST_ITEMS
from experiments.actions.imbalance import launch_imbalance
from experiments.actions.oversampling import launch_oversampling
from experiments.actions.runs import cancel_run
from experiments.actions.simulation import launch_simulation
from experiments.models import Benchmark, Purpose, Upload
from experiments.queries.data import (
    DatasetOption,
    get_uploads,
    list_dataset_options,
    list_multiclass_options,
)
from experiments.queries.names import load_summary
from experiments.queries.runs import (
    RunStatus,
    get_benchmark_or_404,
    get_readable_benchmarks,
    get_run_status,
    get_run_statuses,
)

router = Router(tags=["benchmarks"])


class DataOut(Schema):
    key: str
    name: str
    kind: str = Field(description="Of the benchmark that takes it")
    classes: dict[str, int]


class VectorsOut(Schema):
    id: int
    name: str


class ImbalanceIn(Schema):
    """A setting that is left out is the paper's."""

    data: list[str] = Field(max_length=MAX_LIST_ITEMS, description="Keys from /api/benchmarks/data")
    learners: list[str] | None = Field(None, max_length=MAX_LIST_ITEMS)
    balancings: list[str] | None = Field(None, max_length=MAX_LIST_ITEMS)
    folds: int | None = None
    candidates: int | None = None
    term_share: float | None = None
    trees: int | None = None
    seed: int | None = None


class OversamplingIn(Schema):
    """By default, the whole grid runs."""

    data: str = Field(description="A key from /api/benchmarks/data")
    vectors: int | None = Field(None, ge=1, description="An id from /api/benchmarks/vectors")
    representations: list[str] | None = Field(None, max_length=MAX_LIST_ITEMS)
    learners: list[str] | None = Field(None, max_length=MAX_LIST_ITEMS)
    samplers: list[str] | None = Field(None, max_length=MAX_LIST_ITEMS)
    amounts: list[int] | None = Field(None, max_length=MAX_LIST_ITEMS)
    layers: int | None = None
    units: int | None = None
    seed: int | None = None


class SimulationIn(Schema):
    data: list[str] = Field(
        max_length=MAX_LIST_ITEMS, description="Keys of fully labelled data of the kind imbalance"
    )
    starts: int | None = None
    seed: int | None = None


class StatusOut(Schema):
    state: Literal["waiting", "running", "finished", "cancelled", "interrupted"]
    done: int
    total: int
    seconds_left: float | None
    errors: list[str]


class BenchmarkOut(Schema):
    id: int
    kind: str
    settings: dict[str, Any]
    created_at: datetime
    status: StatusOut

    @staticmethod
    def resolve_status(benchmark: Benchmark, context: dict[str, Any]) -> RunStatus:
        user = get_current_user(context["request"])
        return getattr(benchmark, "status", None) or get_run_status(benchmark, user)


class ResultsOut(BenchmarkOut):
    summary: dict[str, Any] | None = Field(description="The results so far")

    @staticmethod
    def resolve_summary(benchmark: Benchmark, context: dict[str, Any]) -> dict[str, Any] | None:
        return load_summary(get_current_user(context["request"]), benchmark)


@router.get("", response=list[BenchmarkOut])
def list_benchmarks(request: HttpRequest) -> list[Benchmark]:
    user = get_current_user(request)
    benchmarks = list(get_readable_benchmarks(user))
    for benchmark, status in zip(benchmarks, get_run_statuses(benchmarks, user), strict=True):
        benchmark.status = status  # type: ignore[attr-defined]
    return benchmarks


@router.get("/data", response=list[DataOut])
def list_data(request: HttpRequest) -> list[DatasetOption]:
    """The reviews, training sets and uploaded files that you could run a benchmark on."""
    user = get_current_user(request)
    return [*list_dataset_options(user), *list_multiclass_options(user)]


@router.get("/vectors", response=list[VectorsOut])
def list_vectors(request: HttpRequest) -> QuerySet[Upload]:
    """The word2vec files that you have uploaded on the oversampling benchmark's page."""
    return get_uploads(get_current_user(request), Purpose.VECTORS)


@router.post("/imbalance", response={202: BenchmarkOut})
def start_imbalance(request: HttpRequest, run: ImbalanceIn) -> Status[Benchmark]:
    return Status(
        202, launch_imbalance(user=get_current_user(request), **run.dict(exclude_none=True))
    )


@router.post("/oversampling", response={202: BenchmarkOut})
def start_oversampling(request: HttpRequest, run: OversamplingIn) -> Status[Benchmark]:
    return Status(
        202, launch_oversampling(user=get_current_user(request), **run.dict(exclude_none=True))
    )


@router.post("/simulation", response={202: BenchmarkOut})
def start_simulation(request: HttpRequest, run: SimulationIn) -> Status[Benchmark]:
    return Status(
        202, launch_simulation(user=get_current_user(request), **run.dict(exclude_none=True))
    )


@router.get("/{int:benchmark_id}", response=ResultsOut)
def get_benchmark(request: HttpRequest, benchmark_id: int) -> Benchmark:
    return get_benchmark_or_404(get_current_user(request), benchmark_id)


@router.post("/{int:benchmark_id}/cancel", response=BenchmarkOut)
def stop_benchmark(request: HttpRequest, benchmark_id: int) -> Benchmark:
    user = get_current_user(request)
    benchmark = get_benchmark_or_404(user, benchmark_id)
    cancel_run(user=user, benchmark=benchmark)
    return benchmark
