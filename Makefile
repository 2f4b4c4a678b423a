# `make book` and `make test` need only Python 3.11 to 3.15; they set up .venv themselves.
# Pass options with ARGS, as in: make book ARGS="--corpus grid"
PYTHON ?= python3
BIN := .venv/bin

.PHONY: book grid test lint

book: .venv/book-installed
	$(BIN)/lipbook build $(ARGS)

# The edition on real lips. Without npm, its pages load Python from the network when asked to.
grid: .venv/book-installed
	$(BIN)/lipbook fetch grid
	if command -v npm >/dev/null; then $(BIN)/lipbook fetch pyodide; fi
	$(BIN)/lipbook build --corpus grid $(ARGS)

test: .venv/dev-installed
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/book-installed: pyproject.toml
	@sh install.sh "$(PYTHON)" .
	@touch $@

.venv/dev-installed: pyproject.toml
	@sh install.sh "$(PYTHON)" '.[dev]'
	@touch $@ .venv/book-installed
