PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
OLDEST := .venv-oldest
OLDEST_TESTS := tests/magics tests/widgets/cards tests/test_released.py
PYTEST := $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

# Containers often set this, and then every process and kernel compiles pandas and Numba afresh.
unexport PYTHONDONTWRITEBYTECODE

# uv installs several times faster. It does not read pip's settings, such as a company's index, so pip stands in.
install = $(BIN)/uv pip install --quiet --python $(@D)/bin/python $(1) \
	|| $(BIN)/python -m pip --python $(@D)/bin/python install --quiet --no-compile $(1)

.PHONY: lab test check test-oldest warm lint bench docs

lab: $(VENV)/.lab
	$(BIN)/barb lab examples --jupyter $(LAB_FLAGS)

# The first line keeps both cores busy with work that would each use one.
test: $(VENV)/.dev
	$(MAKE) -j2 test-oldest warm lint
	$(PYTEST) --nbval-lax --nbval-current-env tests examples

check: lint
	$(PYTEST) -q -m "not slow" tests

# Little optimising, because compiling would take most of the time.
test-oldest: $(OLDEST)/.installed
	NUMBA_OPT=1 NUMBA_CACHE_DIR=$(abspath $(OLDEST))/kernels $(OLDEST)/bin/pytest -q $(OLDEST_TESTS)

# With the tests' own cache folder, or each `%load_ext` in them would start warming again.
warm: $(VENV)/.dev
	BARB_CACHE_DIR=$(abspath .barb_cache) $(BIN)/python -c "from barb_notebook.warming import warm_kernels; warm_kernels()"

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# In an environment of its own, so that the peers are installed only here.
bench:
	$(MAKE) VENV=.venv-bench .venv-bench/.bench
	for name in jobs features queries startup; do .venv-bench/bin/python benchmarks/$$name.py $(BENCH_FLAGS) || exit; done

docs: $(VENV)/.dev
	$(BIN)/python docs/write_functions.py
	$(BIN)/python docs/write_recipes.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(BIN)/uv: | $(BIN)/python
	-$(BIN)/python -m pip install --quiet --no-compile uv

# One stamp per extra, so that `make lab` does not wait for the test tools.
$(VENV)/.%: pyproject.toml | $(BIN)/uv
	$(call install,--editable ".[$*]")
	touch $@

# The lowest version of every dependency, with the kernel that Colab has.
$(OLDEST)/.installed: pyproject.toml .ci/oldest_versions.py | $(BIN)/uv
	$(PYTHON) -m venv --clear --without-pip $(OLDEST)
	$(PYTHON) .ci/oldest_versions.py > $(OLDEST)/versions.txt
	$(call install,--requirement $(OLDEST)/versions.txt --editable . pytest hypothesis)
	touch $@
