PYTHON ?= python3
IMAGES ?=
OUT ?= out
BENCH ?=
COMPARE ?=

VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
PIP := "$(BIN)/python" -I -m pip install --quiet
OPENCV4 := $(VENV)/opencv4
TREE := build/tree

.PHONY: demo test test-all test-lowest compare lint install-test bench validation clean

demo: $(VENV)/.base
	"$(BIN)/topscv-sim" demo $(IMAGES) --out "$(OUT)"
	"$(BIN)/topscv-sim" capacity examples/cameras.yaml --fleet 300 --margin 20% --spare 1 \
		--simulator compiled

# OpenCV 5 changed the warps, so what depends on its version is tested against 4 as well.
test: $(VENV)/.test
	PYTHONPATH=$(OPENCV4) "$(BIN)/pytest" -q tests/kernels/test_warp.py \
		tests/media/test_opencv_kernels.py
	"$(BIN)/pytest" -q -n auto --maxprocesses 4

test-all: $(VENV)/.oracles
	$(MAKE) test

test-lowest:
	PYTHON=$(PYTHON) bash .ci/test-lowest

# Both simulators on 20,000 random scenarios. COMPARE="500 20000" is 500 more, from that seed.
compare: $(VENV)/.base
	PYTHONPATH=tests "$(BIN)/python" -m support.comparing $(COMPARE)

# mypy and import-linter need the folders laid out as they install.
lint: $(VENV)/.lint
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	rm -rf $(TREE) && mkdir -p $(TREE)
	cp -Rp api $(TREE)/topscv_sim
	cp -Rp scheduler backends profiling planning cli examples $(TREE)/topscv_sim
	cd $(TREE) && "$(BIN)/mypy" --config-file ../../pyproject.toml --cache-dir ../mypy topscv_sim
	cd $(TREE) && "$(BIN)/lint-imports" ../../pyproject.toml --no-cache

# A wheel, and an install from git, each run the demo outside the checkout.
install-test:
	PYTHON=$(PYTHON) bash .ci/install-test

bench: $(VENV)/.oracles
	$(PIP) --editable ".[bench]"
	"$(BIN)/python" benchmarks $(BENCH)

validation: $(VENV)/.test
	"$(BIN)/python" benchmarks/validation all

clean:
	rm -rf $(VENV) build dist *.egg-info

$(VENV)/.base: pyproject.toml
	$(PYTHON) -I -m venv $(VENV)
	$(PIP) --editable .
	touch $@

# OpenCV 4 and 5 share a module name, so 4 lives in a folder of its own.
$(VENV)/.test: $(VENV)/.base
	$(PIP) --editable ".[test]"
	$(PIP) --no-deps --upgrade --target $(OPENCV4) "opencv-python-headless==4.14.*"
	touch $@

$(VENV)/.oracles: $(VENV)/.test
	$(PIP) --editable ".[oracles]"
	touch $@

$(VENV)/.lint: $(VENV)/.base
	$(PIP) --editable ".[lint]"
	touch $@
