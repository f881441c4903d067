# onnxruntime, which the tests need, has no build for a newer Python.
PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: venv demo test test-all lint

demo: $(VENV)/installed
	$(BIN)/vit predict assets/chelsea.png

test: $(VENV)/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile

# Also the tests that download real weights, several GB.
test-all: $(VENV)/installed-dev
	$(BIN)/pytest -m ""

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

venv: $(BIN)/python

# It runs the interpreter, because a pyenv shim can be on the PATH without its version being installed.
$(BIN)/python:
	@$(PYTHON) -c "" 2>/dev/null || { \
	  echo "$(PYTHON) was not found. Install it, or name another Python 3.12 or later: make PYTHON=/path/to/python" >&2; \
	  exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e ".[dev]"
	if command -v npm >/dev/null; then npm install --silent --prefix $(VENV) --no-save --ignore-scripts onnxruntime-web; fi
	touch $@ $(VENV)/installed
