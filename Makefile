PYTHON ?= python3
BIN := .venv/bin
UV := .venv/uv/bin/uv
LOWEST := .venv/lowest

# Where the checkout has a network sandbox beside it and can use it, Ray runs inside.
SANDBOX ?= $(shell [ "$$(id -u)" = 0 ] && command -v ip >/dev/null && ls ../shared/bin/loopback-only 2>/dev/null)

.PHONY: demo test test-slow test-lowest lint bench peers stress power false-alarms variants setup lock wheels

demo: setup
	$(SANDBOX) $(BIN)/partysim run pam --devices 10000 --features 16

test: setup
	$(SANDBOX) $(BIN)/pytest -q -n 2 --dist loadfile -m 'not slow'

test-slow: setup
	$(SANDBOX) $(BIN)/pytest -q -m slow

# With the lowest version of each dependency that pyproject.toml allows, without torch. Not in CI.
TESTS ?= tests
test-lowest: $(UV)
	$(UV) venv --quiet --clear --python $(PYTHON) $(LOWEST)
	$(UV) pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable '.[dev]'
	$(SANDBOX) $(LOWEST)/bin/pytest -q -m 'not slow' $(TESTS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(SANDBOX) $(BIN)/python -m benchmarks $(SECTIONS)

# The libraries that the benchmarks measure against. Their pins can contradict partysim's,
# so each has an environment of its own.
peers: $(foreach peer,spu mpyc secretflow sdmetrics anonymeter,.venv/peers/$(peer)/installed)

PEER_PYTHON := python3.11
.venv/peers/spu/installed: PINS := spu==0.9.5 jax==0.4.34 jaxlib==0.4.34 numpy==1.26.4
.venv/peers/mpyc/installed: PINS := mpyc==0.11 gmpy2==2.3.2 numpy==2.4.6 uvloop==0.24.0
.venv/peers/secretflow/installed: PINS := secretflow-lite==1.13.0b0 sf-heu==0.6.0.dev20250514 numpy==1.26.4
.venv/peers/secretflow/installed: PEER_PYTHON := python3.10
.venv/peers/sdmetrics/installed: PINS := sdmetrics==0.32.0 pyarrow
.venv/peers/anonymeter/installed: PINS := anonymeter==1.1.0

.venv/peers/%/installed: Makefile
	$(PEER_PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet $(PINS)
	touch $@

stress: setup
	$(SANDBOX) $(BIN)/python -m benchmarks.stress $(if $(RUNS),--runs $(RUNS)) $(CASES)

power: setup
	$(SANDBOX) $(BIN)/python -m benchmarks.power
	$(SANDBOX) $(BIN)/python -m benchmarks.distinguish power

false-alarms: setup
	$(SANDBOX) $(BIN)/python -m benchmarks.false_alarms $(SCENARIOS)

variants: setup
	$(SANDBOX) $(BIN)/python -m benchmarks.variants
	$(SANDBOX) $(BIN)/python -m benchmarks.randomized_response

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q engine parties partysim scenarios
	touch $@

# Remakes constraints.txt from pyproject.toml, keeping each pin that still fits. To move one:
# make lock LOCK_FLAGS='--upgrade-package numpy'. CUDA packages are left out, since which of
# them torch needs, if any, depends on its build.
lock: $(UV)
	cp constraints.txt .venv/resolved.txt
	echo 'torch==2.13.0' | $(UV) pip compile --quiet pyproject.toml --constraints - \
		--all-extras --universal --python-version 3.11 --no-annotate \
		--custom-compile-command 'make lock' --output-file .venv/resolved.txt $(LOCK_FLAGS)
	grep -vE '^(cuda-|nvidia-|triton=)' .venv/resolved.txt > constraints.txt

# Fails unless each pin that a user or a cluster's node installs has a wheel for every Python and
# platform that the README names. Run it after `lock`. It asks the package index, and installs nothing.
wheels: $(UV)
	for python in 3.11 3.12 3.13 3.14; do \
		for platform in x86_64-manylinux_2_28 aarch64-manylinux_2_28 aarch64-apple-darwin; do \
			MACOSX_DEPLOYMENT_TARGET=14.0 $(UV) pip compile --quiet pyproject.toml --extra cluster \
				--constraints constraints.txt --only-binary :all: --python-version $$python \
				--python-platform $$platform >/dev/null || exit 1; \
		done; \
	done

# Apart from `setup`, which fails while constraints.txt contradicts pyproject.toml.
$(UV):
	$(PYTHON) -m pip install --quiet --target .venv/uv 'uv>=0.13'
