PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# pip is heard only when it fails.
pip = $(BIN)/python -m pip install $(1) > $(VENV)/pip.log 2>&1 || { cat $(VENV)/pip.log; exit 1; }
READERS = feed whitelist opml
SECONDS = 600
# More workers than a small machine has cores, since many tests wait on a process or a disk.
PARALLEL ?= -n 4 --dist worksteal --durations 10
# Tests sync thousands of small files, so they use a RAM disk if there is one of 4 GB that can hold programs.
RAM_DISK = $(shell findmnt -bno TARGET,AVAIL,OPTIONS /dev/shm 2>/dev/null | awk '$$2 > 4e9 && !/noexec/ { print $$1; exit }')
# Each worker would otherwise rewrite the asserts of every test file again.
PYTEST = env -u PYTHONDONTWRITEBYTECODE $(RAM_DISK:%=TMPDIR=%) $(BIN)/pytest

.PHONY: demo fleet test test-slow test-all bytecode simulate bench real-judge fuzz lint format schemas install clean

demo: install
	@$(BIN)/watchline demo

fleet: install
	@PATH="$(abspath $(BIN)):$$PATH" scripts/fleet $(WORKSPACE)

test: $(VENV)/.dev bytecode
	$(PYTEST) $(PARALLEL) -m "not slow"

test-slow: $(VENV)/.dev bytecode
	$(PYTEST) $(PARALLEL) -m slow

test-all: test test-slow

# Tests start hundreds of processes, each of which would compile the source again under PYTHONDONTWRITEBYTECODE.
bytecode: $(VENV)/.dev
	@$(BIN)/python -m compileall -q src/watchline src/watchline/*/

simulate: $(VENV)/.dev
	@PYTHONPATH=tests $(BIN)/python -m simulation $(SCHEDULES:%=--schedules %) $(FIRST:%=--first %) $(SEED:%=--seed %) $(MUTANT:%=--mutant %)

bench: install build/peers/.installed
	@$(BIN)/python benchmarks/bench.py --reader-python build/peers/bin/python $(ROUNDS:%=--rounds %) $(PARTS)

# Apart from ours, so that neither changes what the other imports.
build/peers/.installed: benchmarks/peers.txt
	$(PYTHON) -m venv build/peers
	build/peers/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@

real-judge: install build/judge/smollm2.gguf
	@$(BIN)/python scripts/real_judge/check.py build/judge/smollm2.gguf

build/judge/smollm2.gguf: scripts/real_judge/convert.py scripts/real_judge/requirements.txt
	$(PYTHON) -m venv build/judge
	build/judge/bin/python -m pip install --quiet --disable-pip-version-check -r scripts/real_judge/requirements.txt
	build/judge/bin/python $< $@.part && mv $@.part $@

fuzz: $(VENV)/.fuzz
	for reader in $(READERS); do $(BIN)/python -m fuzz $$reader -max_total_time=$(SECONDS) || exit 1; done

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p watchline -p watchline_git
	$(BIN)/lint-imports

format: $(VENV)/.dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

schemas: install
	$(BIN)/python scripts/write_schemas.py

install: $(VENV)/.installed

$(VENV)/.pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Watchline needs Python 3.11 or newer: make PYTHON=/path/to/python3.11")'
	$(PYTHON) -m venv $(VENV)
	@$(call pip,--upgrade pip "setuptools>=77")
	@touch $@

$(VENV)/.installed: pyproject.toml | $(VENV)/.pip
	@echo "Installing Watchline into $(VENV)"
	@$(call pip,-e .)
	@touch $@

$(VENV)/.dev: pyproject.toml | $(VENV)/.pip
	@echo "Installing Watchline and its development tools into $(VENV)"
	@$(call pip,-e ".[dev]")
	@touch $@ $(VENV)/.installed

# Not in the dev extra: where atheris has no wheel, it needs clang to build.
$(VENV)/.fuzz: $(VENV)/.installed
	@$(call pip,atheris)
	@touch $@

clean:
	rm -rf $(VENV) build dist src/*.egg-info .mypy_cache .ruff_cache .pytest_cache .hypothesis .import_linter_cache
