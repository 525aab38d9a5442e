"""Every number that sets a benchmark's size has an upper bound, by page, API and command."""

import os
from argparse import ArgumentParser
from dataclasses import dataclass, fields
from types import ModuleType

import pytest
from django import forms
from django.test import Client

from citesift.accounts.actions import issue_token
from citesift.ml.imbalance import settings as imbalance
from citesift.ml.oversampling import settings as oversampling
from citesift_site.api.benchmarks import ImbalanceIn, OversamplingIn
from citesift_site.cli import benchmark_imbalance, benchmark_oversampling
from citesift_site.cli.main import main
from experiments.forms import ImbalanceForm
from experiments.models import Benchmark
from experiments.oversampling_forms import OversamplingForm
from tests.experiments.runs import (
    SMALL_SETTINGS,
    generate_labelled_records,
    get_dataset_key,
    make_labelled_review,
)
from tests.experiments.test_oversampling import SMALL_GRID as SMALL_OVERSAMPLING
from tests.experiments.test_oversampling import build_class_csv, upload_file
from tests.reviews import as_csv, make_user

HUGE = 10**12


@dataclass(frozen=True)
class StudyInterfaces:
    settings_class: type
    limits: dict
    form_class: type
    api_schema: type
    command_module: ModuleType
    valid_form_values: dict


STUDY_TYPES = {
    "imbalance": StudyInterfaces(
        imbalance.ImbalanceSettings,
        imbalance.LIMITS,
        ImbalanceForm,
        ImbalanceIn,
        benchmark_imbalance,
        SMALL_SETTINGS,
    ),
    "oversampling": StudyInterfaces(
        oversampling.OversamplingSettings,
        oversampling.LIMITS,
        OversamplingForm,
        OversamplingIn,
        benchmark_oversampling,
        SMALL_OVERSAMPLING,
    ),
}
every_kind = pytest.mark.parametrize("kind", STUDY_TYPES)


@pytest.fixture
def root(db):
    return make_user("root", is_superuser=True)


@pytest.fixture
def data(kind, root, client):
    """Return the key of a data set that the study type `kind` accepts."""
    client.force_login(root)
    if kind == "imbalance":
        return get_dataset_key(make_labelled_review(root, "Statins"))
    return f"upload:{upload_file(client, build_class_csv()).pk}"


@every_kind
def test_every_number_among_the_settings_has_a_limit(kind):
    study = STUDY_TYPES[kind]
    numeric_settings = {
        field.name for field in fields(study.settings_class) if field.type in (int, float)
    }
    assert numeric_settings == study.limits.keys()


@every_kind
def test_the_page_refuses_a_huge_number(kind, data, client):
    study = STUDY_TYPES[kind]
    url, valid_values = f"/benchmarks/new/{kind}/", {"data": data, **study.valid_form_values}
    for name, field in study.form_class.base_fields.items():
        if isinstance(field, forms.IntegerField | forms.MultipleChoiceField):
            page = client.post(url, valid_values | {name: HUGE})
            assert page.context["form"].errors, name
    assert not Benchmark.objects.exists()
    assert client.post(url, valid_values).status_code == 302


@every_kind
def test_the_api_refuses_a_huge_number(kind, data, root):
    client = Client(headers={"Authorization": f"Bearer {issue_token(user=root, name='x')}"})
    valid_values = {"data": [data] if kind == "imbalance" else data}

    def post_launch(**overrides):
        return client.post(
            f"/api/benchmarks/{kind}", valid_values | overrides, "application/json"
        ).status_code

    for name in STUDY_TYPES[kind].api_schema.model_fields.keys() - {"data"}:
        for value in (HUGE, [HUGE], -HUGE, float("nan")):
            assert post_launch(**{name: value}) == 422, name
    assert post_launch(data=[f"review:{review_id}" for review_id in range(1000)]) == 422
    assert not Benchmark.objects.exists()
    assert post_launch() == 202


@every_kind
def test_the_command_refuses_a_huge_number(kind, tmp_path, monkeypatch):
    (tmp_path / "labelled.csv").write_bytes(as_csv(generate_labelled_records(), labels=True))
    STUDY_TYPES[kind].command_module.add_arguments(parser := ArgumentParser())
    options = [
        action.option_strings[0] for action in parser._actions if action.type in (int, float)
    ]
    options.remove("--workers")
    assert len(options) == len(STUDY_TYPES[kind].limits)
    command = ["citesift", "benchmark", kind, str(tmp_path / "labelled.csv")]
    for option in options:
        arguments = [*command, "--output", str(tmp_path / "results"), option, str(HUGE)]
        monkeypatch.setattr("sys.argv", arguments)
        with pytest.raises(SystemExit, match=f"{option[2:].replace('-', '.')}.* from .* to "):
            main()
        assert not (tmp_path / "results").exists()


@every_kind
def test_the_command_starts_no_more_workers_than_there_are_cores(kind, monkeypatch):
    worker_counts = []
    monkeypatch.setattr(
        STUDY_TYPES[kind].command_module,
        "run_study",
        lambda options: worker_counts.append(options.workers),
    )
    arguments = ["citesift", "benchmark", kind, "in.csv", "--output", "out", "--workers", str(HUGE)]
    monkeypatch.setattr("sys.argv", arguments)
    main()
    assert worker_counts == [os.cpu_count()]
