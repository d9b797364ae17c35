PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# A strict editable install links each file, so it is redone when the list of files changes.
FILES := $(shell find golden training rtl_gen sim boards cli -type f ! -name '*.pyc' | sort | cksum)
INSTALLED := $(VENV)/installed-$(firstword $(FILES))

# The tests start Python hundreds of times, and each would compile our sources again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo lint pytest test benchmark-setup

setup: $(INSTALLED)
	$(BIN)/bayesrtl tools install

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# The importers are tested against the real libraries, whose layers use none of their dependencies.
$(INSTALLED): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable '.[dev,text,onnx]' --config-settings editable_mode=strict
	$(BIN)/pip install --quiet --no-deps bayesian-torch==0.5.0 torchbnn==1.2 blitz-bayesian-pytorch==0.2.8
	$(BIN)/python -m compileall -q build/__editable__.bayesrtl-*
	rm -f $(VENV)/installed-*
	touch $@

demo: setup
	$(BIN)/bayesrtl build digits -o out/digits
	$(BIN)/python examples/sure_and_unsure.py out/digits

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --dist loadgroup

# Side by side, since mypy keeps only one core busy.
test:
	$(MAKE) -j2 --no-print-directory lint pytest

benchmark-setup: setup
	$(BIN)/pip install --quiet --editable '.[benchmarks,ecp5]' --config-settings editable_mode=strict
