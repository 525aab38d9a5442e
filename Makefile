PYTHON ?= python3
BIN = .venv/bin
# Three processes even on two cores, since the browser and fault tests spend much time waiting.
PARALLEL_OPTIONS = -n 3 --dist loadgroup
# The processes already fill the cores, so further BLAS and OpenMP threads would only spin.
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest

.PHONY: run test test-fast test-servers lint

run: .venv/installed
	$(BIN)/citesift serve $(ARGS)

test: .venv/installed-dev
	$(PYTEST) $(PARALLEL_OPTIONS) $(ARGS)

# The core of the suite, within a minute on two cores. tests/conftest.py says what is slow.
test-fast: .venv/installed-dev
	$(PYTEST) -n 2 --fast $(ARGS)

# The tests that touch the database again, on PostgreSQL, with Redis and Celery under real sites.
test-servers: .venv/installed-dev
	CITESIFT_TEST_SERVERS=1 $(PYTEST) $(PARALLEL_OPTIONS) $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.txt | $(BIN)/python
	@echo "Installing CiteSift. The first time, this takes a few minutes."
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
