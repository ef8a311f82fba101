PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
# The tests start hundreds of processes, and without cached bytecode each compiles the lab again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-apps test-docker lint bench

demo: .venv/installed
	$(BIN)/simlab demo

test: .venv/installed-dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 5 --dist worksteal -m "not docker and not slow and not macos"

test-slow: .venv/installed-dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 3 -m slow --ignore tests/third_party

# Installs apps that others wrote, with npm and pip, into the user's cache. It keeps both cores busy by itself.
test-apps: .venv/installed-dev
	PYTHON=$(PYTHON) tests/third_party/install-apps
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest tests/third_party

# Builds images on the engine that DOCKER_HOST names.
test-docker: .venv/installed-dev
	$(BIN)/pytest -m docker

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# ios-mcp needs Python 3.12 or later: make bench PEER_PYTHON=python3.13
PEER_PYTHON ?= python3
MAESTRO_PEER = $(wildcard $(CURDIR)/.peer/node_modules/@devicelab/maestro-runner-*/bin/maestro-runner)
bench: .venv/installed-dev .peer/node_modules $(if $(filter-out race mutation,$(or $(ONLY),all)),.peer/installed)
	SIMLAB_PEER_PYTHON=$(CURDIR)/.peer/bin/python MAESTRO_PEER=$(MAESTRO_PEER) $(BIN)/python -m benchmarks $(ONLY)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "simlab needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -e .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -e '.[dev]'
	@touch $@ .venv/installed

.peer/installed:
	$(PEER_PYTHON) -m venv .peer
	.peer/bin/python -m pip install --quiet ios-mcp==0.6.0
	@touch $@

.peer/node_modules:
	npm install --silent --prefix .peer --ignore-scripts --no-package-lock maestro-runner@1.1.27
