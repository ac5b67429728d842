# Each target makes .venv, installs the extras that it needs, and rebuilds stale kernels.
# KFOREST_BOUNDSCHECK=1 gives kernels that check every array index.

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
KERNELS := kforest/_kernels
SOURCES := $(wildcard $(KERNELS)/*.pyx $(KERNELS)/*.pxd $(KERNELS)/*.h)
# Both kinds of kernel go to one place, so at most one of these stamps exists.
BUILT := build/$(if $(filter 1,$(KFOREST_BOUNDSCHECK)),checked,plain).stamp

.PHONY: demo test lint docs bench clean
.NOTPARALLEL:  # pip does not lock the environment

demo: $(BUILT) $(VENV)/pygsp.stamp $(VENV)/plot.stamp
	$(BIN)/kforest pygsp:Minnesota --exact --plot build/minnesota.png
	$(BIN)/kforest pygsp:Minnesota --exact --plot build/minnesota-roots.png --method roots

test: $(BUILT) $(VENV)/test.stamp
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 8

lint: $(BUILT) $(VENV)/lint.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PATH="$(BIN):$$PATH" cython-lint $(filter-out %.h,$(SOURCES)) benchmarks/*.pyx
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --concise --mypy-config-file pyproject.toml \
		--allowlist .ci/stubtest-allowlist kforest._kernels

docs: $(BUILT) $(VENV)/docs.stamp
	$(BIN)/python -m sphinx -W --keep-going -b html docs build/html

# A peer that cannot be installed costs only its own table.
bench: $(BUILT) $(VENV)/bench.stamp
	-for peer in imate netlsd networkit; do $(BIN)/python -m pip install --quiet $$peer; done
	$(BIN)/python -m benchmarks

clean:
	rm -rf $(VENV) build dist *.egg-info .*_cache .hypothesis docs/gallery docs/generated
	rm -f $(KERNELS)/*.so
	find . -name __pycache__ -prune -exec rm -r {} +

$(VENV)/created.stamp:
	$(PYTHON) -m venv $(VENV)
	touch $@

# The stamp bears the time at which the build began, so that an edit made meanwhile counts.
$(BUILT): $(VENV)/created.stamp pyproject.toml setup.py $(SOURCES)
	mkdir -p build && rm -f build/*.stamp && touch $@.new
	$(BIN)/python -m pip install --quiet --editable .
	mv $@.new $@

# An extra. Given the name of the installed package rather than its folder, pip compiles nothing.
$(VENV)/%.stamp: pyproject.toml | $(BUILT)
	$(BIN)/python -m pip show --quiet kforest
	$(BIN)/python -m pip install --quiet "kforest[$*]"
	touch $@
