PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt
# PyPI's torch for Linux brings several gigabytes of CUDA, which only a GPU can use.
TORCH_INDEX := $(if $(shell command -v nvidia-smi),,--extra-index-url https://download.pytorch.org/whl/cpu)

.PHONY: help demo test lint install develop wheel

help:  ## List these tasks
	@grep -E '^[a-z]+:.*##' Makefile | sed -E 's/:.*## /\t/'

demo: install  ## Run both jobs and write muslin-out/demo.png
	$(BIN)/muslin demo

test: develop  ## Run the tests; set MUSLIN_TEST_DATA to include those on real data
	$(BIN)/pytest

lint: develop  ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: develop  ## Build dist/muslin-*.whl
	$(BIN)/python -m build --wheel

install: $(VENV)/installed  ## Install Muslin alone, with no torch

develop: $(VENV)/developing  ## Install Muslin with every extra that the tests need

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable .
	touch $@

$(VENV)/developing: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --retries 1 --no-deps torch $(TORCH_INDEX)
	$(PIP) --editable '.[dev]'
	touch $@
