# make               install into .venv and run the pipeline
# make SOURCE=path   the same on your copy of the database (or zenodo, or demo); METADATA=csv too
# make test | test-quick | lint | bench
# make praat-references   regenerate the stored Praat results that the tests compare with
# TORCH="..."        arguments of `uv pip install` for torch, such as torch for PyPI's CUDA build

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL = $(BIN)/uv pip install --quiet --python $(BIN)/python
GET_PLATFORM = $$($(PYTHON) -c 'import platform; print(platform.system(), platform.machine())')
export SOURCE METADATA

.PHONY: all test test-quick lint bench praat-references

all: $(VENV)/.installed
	@$(BIN)/svdcurate init . $${SOURCE:+--source "$$SOURCE"} $${METADATA:+--metadata "$$METADATA"}
	@$(BIN)/svdcurate repro

test: $(VENV)/.installed-test
	$(BIN)/pytest -n 2 --dist loadgroup

test-quick: $(VENV)/.installed-test
	$(BIN)/pytest -n 2 --dist loadgroup tests/unit -m "not slow and not real_data"

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks $(BENCH)

praat-references: $(VENV)/.installed-bench
	$(BIN)/python -m tests.support.update_praat_references

# PyPI's torch is a CPU build on macOS, but a CUDA build of several GB on Linux. On Linux, try
# PyTorch's CPU index first.
define INSTALL_TORCH
case "$(GET_PLATFORM)" in \
  Linux*) \
    UV_HTTP_RETRIES=0 $(INSTALL) torch --torch-backend cpu 2>/dev/null \
    || echo "PyTorch's CPU index is unreachable. Installing PyPI's build (several GB)." >&2;; \
esac
endef

$(VENV)/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15))' \
	  || { echo "svdcurate needs Python 3.15 or later, as in: make PYTHON=python3.15" >&2; exit 1; }
	@[ -n "$(if $(TORCH),set)" ] || [ "$(GET_PLATFORM)" != "Darwin x86_64" ] \
	  || { echo "torch has no build for Intel Macs since 2.2. Use Linux, as in a container." >&2; \
	       echo "On Apple silicon, give PYTHON= a Python for arm64." >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv
	@$(if $(TORCH),$(INSTALL) $(TORCH),$(INSTALL_TORCH))
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(INSTALL) --editable ".[$*]"
	@touch $@
