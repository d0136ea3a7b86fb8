PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PACKAGES := app consumers curation events producers projections schemas
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check

.PHONY: demo test test-all lint format install link clean

demo: install
	@$(BIN)/watchline demo

test: $(VENV)/.dev link
	$(BIN)/pytest -n auto -m "not slow"

test-all: $(VENV)/.dev link
	$(BIN)/pytest -n auto

lint: $(VENV)/.dev link
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p watchline
	$(BIN)/lint-imports

format: $(VENV)/.dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

install: $(VENV)/.installed link

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Watchline needs Python 3.11 or newer: make PYTHON=/path/to/python3.11")'
	$(PYTHON) -m venv $(VENV) || { rm -rf $(VENV); exit 1; }
	$(PIP) install --upgrade pip "setuptools>=77"

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(PIP) install -e . -C editable_mode=strict
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(PIP) install -e ".[dev]" -C editable_mode=strict
	@touch $@ $(VENV)/.installed

# A strict editable install is a tree of links, one a file, so it is remade when files come or go.
link: | $(BIN)/python
	@files=$$(find $(PACKAGES) -type f -not -path '*/__pycache__/*' | sort); \
	if [ "$$files" != "$$(cat build/.linked 2>/dev/null)" ]; then \
		$(PIP) install --no-deps --no-build-isolation -e . -C editable_mode=strict && \
		echo "$$files" > build/.linked; \
	fi

clean:
	rm -rf $(VENV) build dist *.egg-info .mypy_cache .ruff_cache .pytest_cache .hypothesis .import_linter_cache
