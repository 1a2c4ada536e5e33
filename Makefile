PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint docs gallery

demo: $(VENV)/installed
	$(BIN)/skstruct demo

# Compiled code checks no bounds, so the tests turn the checks on.
test: lint docs
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q --numprocesses=auto --maxprocesses=4 --dist=loadfile

lint: $(VENV)/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The site goes to site/index.html. Any warning fails the build.
docs: $(VENV)/installed-dev
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

# The gallery's examples save their pictures in the current folder.
gallery: $(VENV)/installed-dev
	sed -n '/^```python/,/^```$$/p' docs/gallery.md | grep -v '^```' \
		| (cd docs/gallery && "$(abspath $(BIN))/python" -)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
