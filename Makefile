PYTHON ?= python3
BIN := .venv/bin

# Where the checkout has a network sandbox beside it and can use it, Ray runs inside.
SANDBOX ?= $(shell [ "$$(id -u)" = 0 ] && command -v ip >/dev/null && ls ../shared/bin/loopback-only 2>/dev/null)

.PHONY: demo test test-slow lint bench stress variants setup

demo: setup
	$(SANDBOX) $(BIN)/partysim run pam --devices 10000 --features 16

test: setup
	$(SANDBOX) $(BIN)/pytest -q -n 2 --dist loadfile -m 'not slow'

test-slow: setup
	$(SANDBOX) $(BIN)/pytest -q -m slow

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(SANDBOX) $(BIN)/python -m benchmarks $(SECTIONS)

stress: setup
	$(SANDBOX) $(BIN)/python -m benchmarks.stress

variants: setup
	$(SANDBOX) $(BIN)/python -m benchmarks.variants

setup: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q engine parties scenarios
	touch $@
