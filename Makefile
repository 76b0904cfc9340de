PYTHON ?= python3
IMAGES ?=
OUT ?= out
BENCH ?=
COMPARE ?=

VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
PIP := "$(BIN)/python" -I -m pip install --quiet
OPENCV4 := $(VENV)/opencv4
SOURCE := api backends cli common examples formats planning profiling report scheduler
# A strict install links each file under build/ as it is laid out when installed, which is what lets
# editors and type checkers resolve `topscv_sim`. It has to be redone when a file comes or goes.
EDITABLE := $(PIP) --config-settings editable_mode=strict
LINKS := build/__editable__.topscv_sim-*
LIST_FILES := find $(SOURCE) -type f ! -name '.*' ! -name '*.pyc' | sort

.PHONY: demo test test-all test-lowest compare lint install-test bench validation clean FORCE

demo: $(VENV)/.base $(VENV)/.files
	"$(BIN)/topscv-sim" demo $(IMAGES) --out "$(OUT)"
	"$(BIN)/topscv-sim" capacity examples/cameras.yaml --fleet 300 --margin 20% --spare 1 \
		--simulator compiled

# OpenCV 5 changed the warps, so what depends on its version is tested against 4 as well.
test: $(VENV)/.test $(VENV)/.files
	PYTHONPATH=$(OPENCV4) "$(BIN)/pytest" -q tests/kernels/test_warp.py \
		tests/media/test_opencv_kernels.py
	"$(BIN)/pytest" -q -n auto --maxprocesses 4

test-all: $(VENV)/.oracles
	$(MAKE) test

test-lowest:
	PYTHON=$(PYTHON) bash .ci/test-lowest

# Both simulators on 20,000 random scenarios. COMPARE="500 20000" is 500 more, from that seed.
compare: $(VENV)/.base $(VENV)/.files
	PYTHONPATH=tests "$(BIN)/python" -m support.comparing $(COMPARE)

lint: $(VENV)/.lint $(VENV)/.files
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy" --cache-dir build/mypy $(LINKS)/topscv_sim
	"$(BIN)/lint-imports" --no-cache

# A wheel, and an install from git, each run the demo outside the checkout.
install-test:
	PYTHON=$(PYTHON) bash .ci/install-test

bench: $(VENV)/.oracles $(VENV)/.files
	$(EDITABLE) --editable ".[bench]"
	"$(BIN)/python" benchmarks $(BENCH)

validation: $(VENV)/.test $(VENV)/.files
	"$(BIN)/python" benchmarks/validation all

clean:
	rm -rf $(VENV) build dist *.egg-info

$(VENV)/.base: pyproject.toml
	$(PYTHON) -I -m venv $(VENV)
	$(EDITABLE) --editable .
	$(LIST_FILES) >$(VENV)/.files
	touch $@

$(VENV)/.files: $(VENV)/.base FORCE
	@$(LIST_FILES) | cmp -s - $@ && test -d $(LINKS) || { $(EDITABLE) --no-deps --editable . && $(LIST_FILES) >$@; }

# OpenCV 4 and 5 share a module name, so 4 lives in a folder of its own.
$(VENV)/.test: $(VENV)/.base
	$(EDITABLE) --editable ".[test]"
	$(PIP) --no-deps --upgrade --target $(OPENCV4) "opencv-python-headless==4.14.*"
	touch $@

$(VENV)/.oracles: $(VENV)/.test
	$(EDITABLE) --editable ".[oracles]"
	touch $@

$(VENV)/.lint: $(VENV)/.base
	$(EDITABLE) --editable ".[lint]"
	touch $@
