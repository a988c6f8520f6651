PYTHON ?= python3
BIN := .venv/bin
USER_READY := .venv/.installed
DEV_READY := .venv/.installed-dev

.PHONY: demo test lint

demo: $(USER_READY)
	$(BIN)/whenthen demo

test: $(DEV_READY)
	$(BIN)/pytest -q -n auto --maxprocesses 4

lint: $(DEV_READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(USER_READY): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(DEV_READY): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@ $(USER_READY)
