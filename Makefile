PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/python manage.py demo --port $(PORT)

# With TEST_DATABASE_URL and TEST_REDIS_URL, the site's tests run again on PostgreSQL and Redis.
test: lint
	$(BIN)/pytest
ifneq ($(and $(TEST_DATABASE_URL),$(TEST_REDIS_URL)),)
	TEST_PRODUCTION=1 $(BIN)/pytest tests/webapp tests/faults tests/browser/test_participant.py
else
	@echo "Skipped: the run on PostgreSQL and Redis. Set TEST_DATABASE_URL and TEST_REDIS_URL, or use .ci/run."
endif

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	TURNMARK_HOME=.mypy_cache/home $(BIN)/mypy
	$(BIN)/lint-imports --no-logo

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Turnmark needs Python 3.11 or later: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/pip install --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(BIN)/pip install --quiet --requirement requirements.txt --requirement requirements-dev.txt
	touch $@
