"""Running sites for fault injection. Each test restores its site, which the next one reuses."""

import pytest

from tests.faults.harness import open_harness


@pytest.fixture(scope="package")
def embedded(tmp_path_factory):
    with open_harness(tmp_path_factory.mktemp("embedded"), on_servers=False) as harness:
        yield harness


@pytest.fixture(scope="package")
def servers(tmp_path_factory):
    with open_harness(tmp_path_factory.mktemp("servers"), on_servers=True) as harness:
        yield harness


@pytest.fixture(params=["embedded", "servers"])
def harness(request):
    return request.getfixturevalue(request.param)
