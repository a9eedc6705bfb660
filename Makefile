PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check -q -c constraints.txt

.PHONY: demo test docs

demo: .venv/installed-all
	$(BIN)/sklearn-sed demo

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --dist loadfile

docs: .venv/installed-docs
	$(BIN)/sphinx-build -W --keep-going -q docs docs/_build
	@echo "Open docs/_build/index.html"

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed-%: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[$*]'
	touch $@
