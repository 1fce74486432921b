# Each target sets up what it needs in .venv. ARGS goes to the command: make demo ARGS="--port 8001"

PYTHON ?= $(firstword $(shell for p in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done))
BIN := .venv/bin
# Many tests wait for another process, so four workers are quicker than two even on two cores.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses=4 --dist=loadfile --no-loadscope-reorder

.PHONY: help demo test test-all lint bench browser bytecode

help:
	@echo "make demo      the dashboard, with live example agents"
	@echo "make test      the quick tests: all that run in one process, and the main story in a browser"
	@echo "make test-all  every test (TASKWAKE_TEST_DATABASE=postgresql for PostgreSQL)"
	@echo "make lint      ruff, mypy, the import rules and the migrations"
	@echo "make bench     the benchmarks (ARGS=ingest for one, ARGS=--quick for a trial)"

demo: .venv/requirements.installed
	@$(BIN)/python manage.py demo $(ARGS)

test: browser bytecode
	$(PYTEST) -m "not slow" $(ARGS)

test-all: browser bytecode
	$(PYTEST) $(ARGS)

# These load the settings, which would otherwise make the user's real data folder.
lint: export TASKWAKE_DATA_DIR = .venv/lint-data
lint: export TASKWAKE_DATABASE_URL =
lint: .venv/requirements-dev.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PYTHONPATH=reporter $(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run

bench: browser bytecode
	@$(BIN)/python -m bench $(ARGS)

# Under PYTHONDONTWRITEBYTECODE each of the many processes that these start would compile the project again.
bytecode: .venv/requirements-dev.installed
	@$(BIN)/python -m compileall -q dashboard tasks reporter

browser: .venv/requirements-dev.installed
	@command -v chromium-headless-shell >/dev/null || command -v chromium >/dev/null \
		|| command -v chromium-browser >/dev/null || command -v google-chrome >/dev/null \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -q && apt-get install -qy --no-install-recommends chromium; } \
		|| $(BIN)/playwright install chromium \
		|| echo "!!! Chromium could not be installed, so nothing will be tried in a browser." >&2

.venv/%.installed: %.txt requirements.txt | $(BIN)/pip
	@echo "Installing $< into .venv. The first time takes a minute or two." >&2
	@$(BIN)/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

$(BIN)/pip:
	$(if $(PYTHON),,$(error Taskwake needs Python 3.11 or later. Name one with: make PYTHON=/path/to/python))
	$(PYTHON) -m venv .venv
