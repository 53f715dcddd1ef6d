PYTHON ?= python3
BIN := .venv/bin
# Each worker starts a control plane of its own. Files go out whole and in order, so that it does so once.
WORKERS ?= 2
PYTEST := $(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder
# The tests whose outcome can depend on the release of Kubernetes.
RELEASE_TESTS := tests/differential $(patsubst %,tests/live/test_%.py,chart scale_down scheduling watches)

.PHONY: chaos churn demo seeds test test-oldest differential lint format bench docs manifests lab catalog lock servers

demo: .venv/.product
	@$(BIN)/trimtab demo

test-oldest: export TRIMTAB_TEST_KUBERNETES = 1.30.3
test-oldest: .venv/.dev
	$(BIN)/python -m tests.rig.install
	$(PYTEST) $(RELEASE_TESTS) $(ARGS)

test: servers
	@# Tests start trimtab many times, and PYTHONDONTWRITEBYTECODE would have each start compile it.
	$(BIN)/python -m compileall -q src
	$(PYTEST) $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.dev
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .

bench: .venv/.dev
	$(BIN)/python -m bench $(ARGS)

docs: .venv/.dev
	$(BIN)/python -c 'from trimtab.cli.flags.help import reference; print(reference())' > docs/reference/flags.md
	$(BIN)/python -m tests.snapshot.schema

manifests: servers
	$(BIN)/python -m tests.rig.helm

CASES ?= 20000
differential: servers
	$(BIN)/python -m tests.differential --cases $(CASES) $(ARGS)

chaos: servers
	$(BIN)/pytest tests/live/slow_faults.py $(ARGS)

churn: servers
	$(BIN)/python -m bench.churn $(ARGS)

SEEDS ?= 10000
seeds: .venv/.dev
	$(BIN)/python -m tests.simulation --seeds $(SEEDS)
	$(BIN)/python -m tests.simulation --seeds $(SEEDS) --plants

lab: servers
	$(BIN)/python -m tests.rig.lab

catalog: servers
	$(BIN)/python -m tests.rig.catalog

servers: .venv/.dev
	$(BIN)/python -m tests.rig.install

lock:
	rm -rf .tools/lock && $(PYTHON) -m venv .tools/lock
	.tools/lock/bin/pip install --quiet --upgrade pip
	.tools/lock/bin/pip install --quiet --group dev --editable '.[all]'
	echo '# The development set. Written by `make lock`.' > requirements-dev.txt
	.tools/lock/bin/pip freeze --exclude-editable >> requirements-dev.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "trimtab needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml requirements-dev.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint requirements-dev.txt --editable '.[all]'
	@touch $@

.venv/.dev: .venv/.product
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	@touch $@
