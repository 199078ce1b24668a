# Each target first installs msc into ./.venv, with Python 3.11 or later. Choose another with `make PYTHON=python3.13`.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/installed-msc
	$(BIN)/msc build samples/poisson.py
	$(BIN)/msc run dist/poisson solve '[[0, 0, 0], [0, 1, 0], [0, 0, 0]]'
	$(BIN)/msc verify samples/poisson.py --artifact dist/poisson
	$(BIN)/msc bench samples/poisson.py --artifact dist/poisson

# Under PYTHONDONTWRITEBYTECODE, every process that the tests start would otherwise compile msc anew.
test: .venv/installed-dev
	$(BIN)/python -m compileall -q cli compiler msc passes runtime
	$(BIN)/pytest --numprocesses auto

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	$(BIN)/python -m pip install --quiet pythran
	$(BIN)/python -m benchmarks.suite
	$(BIN)/python -m benchmarks.differentiation
	$(BIN)/python -m benchmarks.training
	$(BIN)/python -m benchmarks.sparse
	$(BIN)/python -m benchmarks.networks
	$(BIN)/python -m benchmarks.sharding
	$(BIN)/python -m benchmarks.costs

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "msc needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv .venv

.venv/installed-msc: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
