PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: lab test lint bench docs

lab: $(VENV)/.lab
	$(BIN)/jupyter lab examples/01_tour.ipynb $(LAB_FLAGS)

test: lint
	$(BIN)/pytest -n 2 --dist loadfile --nbval-lax --nbval-current-env tests examples

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev $(VENV)/.bench
	$(BIN)/python benchmarks/queries.py
	$(BIN)/python benchmarks/backtests.py
	$(BIN)/python benchmarks/loading.py
	$(BIN)/python benchmarks/startup.py

docs: $(VENV)/.dev
	$(BIN)/python docs/write_functions.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# One stamp per extra, so that `make lab` does not wait for the test tools.
$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
