PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: lab test lint bench docs

# Jupyter refuses to start as root, as in a container, unless it is told to.
lab: $(VENV)/.lab
	$(BIN)/jupyter lab examples --LabApp.default_url=/lab/tree/01_tour.ipynb \
		$(if $(filter 0,$(shell id -u)),--allow-root) $(LAB_FLAGS)

test: lint
	$(BIN)/pytest -n 2 --dist loadfile --nbval-lax --nbval-current-env tests examples

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# In an environment of its own, so that the peers are installed only here.
bench:
	$(MAKE) VENV=.venv-bench .venv-bench/.bench
	for name in queries backtests loading startup; do .venv-bench/bin/python benchmarks/$$name.py || exit; done

docs: $(VENV)/.dev
	$(BIN)/python docs/write_functions.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# One stamp per extra, so that `make lab` does not wait for the test tools.
$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
