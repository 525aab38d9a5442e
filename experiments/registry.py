"""Every study type, by the name that `Benchmark.kind` stores."""

from experiments import imbalance, oversampling, simulation

STUDY_TYPES = {
    "imbalance": imbalance.STUDY_TYPE,
    "oversampling": oversampling.STUDY_TYPE,
    "simulation": simulation.STUDY_TYPE,
}
