PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
# Python compiles the few modules that it uses. Compiling them all would be half of an install's time.
PIP := $(BIN)/pip install --quiet --no-compile --constraint constraints.txt
# PyPI's torch for Linux brings several gigabytes of CUDA, which only a GPU can use.
TORCH_INDEX := $(if $(shell command -v nvidia-smi),,--extra-index-url https://download.pytorch.org/whl/cpu)

# One thread for each of the processes that share the tests out.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
LOWEST := build/lowest
# Between them, these call every library that a plain install and its extras without torch bring.
LOWEST_TESTS := tests/test_tables.py tests/pictures tests/batch/test_batch.py tests/catalogue \
	tests/library/test_products.py tests/quality/test_evaluate.py tests/web/test_api.py \
	tests/drape/test_mesh.py tests/drape/test_report.py tests/drape/scan/test_calibration.py
MINUTES ?= 60

.PHONY: help demo test test-all test-lowest lint docs gpu install develop wheel

help:  ## List these tasks
	@grep -E '^[a-z-]+:.*##' Makefile | sed -E 's/:.*## /\t/'

demo: install  ## Run both jobs and write muslin-out/demo.png
	$(BIN)/muslin demo

test: develop  ## Run the quick tests; set MUSLIN_TEST_DATA to include those on real data
	$(ONE_THREAD) $(BIN)/pytest --numprocesses auto --dist worksteal -m "not slow"

test-all: develop  ## Run every test
	$(ONE_THREAD) $(BIN)/pytest --numprocesses auto --dist worksteal

test-lowest: develop  ## Try each library, apart from training's, at the lowest version that is allowed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable '.[lab,parquet,serve]'
	$(BIN)/uv pip freeze --quiet --python $(LOWEST) --exclude-editable > $(LOWEST)/versions.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST) --constraint $(LOWEST)/versions.txt \
		hypothesis openpyxl pytest scikit-image
	$(ONE_THREAD) MUSLIN_TEST_DATA= $(LOWEST)/bin/pytest -m "not slow" --plain-install $(LOWEST_TESTS)

lint: develop  ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: develop  ## Build the manual as a site in build/site, and check its links
	$(BIN)/mkdocs build --strict

gpu: develop  ## With CUDA: test it, time it, and train both papers for MINUTES on the garment PAIRS
	@test -d "$(PAIRS)" || { echo "Name a folder of garment pairs: make gpu PAIRS=folder MINUTES=60"; exit 2; }
	@$(BIN)/python -c "import torch; exit(not torch.cuda.is_available() and 'Torch finds no CUDA GPU here.')"
	$(BIN)/pytest -rs tests/training/test_devices.py
	$(BIN)/python benchmarks/training_step.py drape-filling pix2pix pix2pixhd tiled-clothes
	$(BIN)/python benchmarks/papers.py "$(PAIRS)" --minutes $(MINUTES)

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
	$(PIP) uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable '.[dev]'
	touch $@
