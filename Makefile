PYTHON ?= python3
BIN := .venv/bin
UV := .uv/bin/uv
# requirements.txt pins every version. The extras select which of its packages are installed.
INSTALL := $(UV) pip install --quiet --python .venv --constraints requirements.txt --editable
# Each worker has one core, so more threads would only contend for it.
THREAD_LIMITS := OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
PYTEST := $(THREAD_LIMITS) $(BIN)/pytest --numprocesses 2 --dist loadfile

.PHONY: demo test test-unit lint install lock

demo: .venv/train-installed | bdi.mar
	@$(BIN)/python examples/demo.py

test: lint
	$(PYTEST)

test-unit: .venv/all-installed
	HF_HUB_OFFLINE=1 $(PYTEST) tests/unit

lint: .venv/all-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

install: .venv/all-installed

lock: | $(UV)
	$(UV) pip compile --quiet --universal --python $$(cat .python-version) --all-extras --upgrade \
		--no-annotate --custom-compile-command "make lock" --output-file requirements.txt pyproject.toml

# Built only when absent, so a model that you trained is never replaced.
bdi.mar: | .venv/train-installed
	$(BIN)/bdi train --starter --out $@

.venv/all-installed: .venv/train-installed
	$(INSTALL) ".[train,ray,dev]"
	@touch $@

.venv/train-installed: .venv/created pyproject.toml requirements.txt
	@echo "Installing into .venv; the first time takes a minute or more."
	$(INSTALL) ".[train]"
	$(BIN)/python -m bdi_archive.activation
	@touch $@

# uv finds the version in .python-version on this computer, or downloads it.
.venv/created: .python-version | $(UV)
	$(UV) venv --quiet --clear --seed .venv
	@touch $@

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet uv
