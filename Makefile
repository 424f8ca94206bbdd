PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet
# The tools share the tests' catalog. tools/bigdl has no __init__.py, so `import bigdl` finds the package instead.
TOOL := PYTHONPATH=tests:tools/bigdl $(BIN)/python

BUILD_REQUIREMENTS := "setuptools>=77" "Cython>=3.1" "numpy>=2"
PACKAGE_SOURCES := pyproject.toml setup.py $(wildcard csrc/packaging/* include/*.h csrc/*/*.[ch] csrc/*/*/*.[ch] bigdl_lite/*.p[xy][dx] bigdl_lite/*/*.p[xy][ix])

# The extras that this run's goals need. One pip installs them all, while the kernels compile.
EXTRAS := $(if $(filter test test-python test-spark-3 lint format,$(MAKECMDGOALS)),test) \
	$(if $(filter lint format,$(MAKECMDGOALS)),lint) $(filter bench,$(MAKECMDGOALS))
INSTALLED := $(VENV)/.installed$(subst $() ,,$(EXTRAS:%=-%))

MAKEFLAGS += --jobs=$(shell getconf _NPROCESSORS_ONLN)
.DEFAULT_GOAL := help
.PHONY: help demo test test-python test-spark-3 lint format bench accuracy record record-cases ask-bigdl plant-faults check-bigdl fuzz-files clean

help: ## list the tasks
	@sed -n 's/^\([a-z0-9-]*\):.*## \(.*\)/\1|\2/p' $(MAKEFILE_LIST) | awk -F'|' '{printf "  %-18s %s\n", $$1, $$2}'

demo: $(VENV)/.built ## set up, and train a small VAE on handwritten digits
	$(BIN)/bigdl-lite demo

test: test-c test-python ## set up, and run the C and Python tests

test-python: $(VENV)/.built
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python -m pytest --numprocesses auto

test-spark-3: $(VENV)/.built ## run the tests of Spark and of BigDL's scripts on PySpark 3.5
	$(PIP) --upgrade --target build/pyspark-3 "pyspark==3.5.*"
	PYTHONPATH="$(abspath build/pyspark-3)" $(BIN)/python -m pytest tests/spark tests/compat

lint: $(INSTALLED) ## ruff on all Python; the allowed imports and mypy on the source
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PYTHONPATH=compat $(BIN)/lint-imports --no-cache
	$(BIN)/mypy

format: $(INSTALLED) ## format all Python
	$(BIN)/ruff format

bench: $(VENV)/.built ## time us beside PyTorch, ONNX Runtime, OpenVINO, ncnn, NumPy, JAX and, with BIGDL_RUN, BigDL
	$(BIN)/python -m benchmarks

accuracy: $(VENV)/.built ## measure the ULP errors, on every float32 (slow)
	$(BIN)/python tools/sweep_accuracy.py

record: record-cases ## after adding a layer: its cases, its model files and the docs' list (needs BIGDL_RUN)
	$(TOOL) tools/bigdl/example_files.py record $(BIGDL_RUN)
	$(BIN)/python tools/layer_table.py

record-cases: $(VENV)/.built ## record the conformance cases from the real BigDL (needs BIGDL_RUN)
	$(TOOL) tools/bigdl/record_cases.py $(BIGDL_RUN)

ask-bigdl: $(VENV)/.built ## put random arguments and shapes for every class to the real BigDL and to us (needs BIGDL_RUN)
	$(TOOL) tools/bigdl/ask_at_random.py $(BIGDL_RUN)

plant-faults: $(VENV)/.built ## measure how many faults planted in the reference the conformance cases catch
	$(TOOL) tools/mutate_reference.py

check-bigdl: $(VENV)/.built ## have the real BigDL load the model files that we write (needs BIGDL_RUN)
	$(TOOL) tools/bigdl/model_files.py check $(BIGDL_RUN)
	$(TOOL) tools/bigdl/example_files.py check $(BIGDL_RUN)
	$(TOOL) tools/bigdl/keras_files.py check $(BIGDL_RUN)
	PYTHONPATH=compat:tests $(BIN)/python tools/bigdl/record_keras.py check $(BIGDL_RUN)

fuzz-files: $(VENV)/.built ## fuzz the loader of BigDL model files
	$(TOOL) tools/fuzz_model_files.py

clean: ## remove all that was built, and the virtual environment
	rm -rf $(VENV) build dist *.egg-info bigdl_lite/_core.c bigdl_lite/_engine/*.c bigdl_lite/*.so bigdl_lite/_engine/*.so bigdl_lite/*.pyd bigdl_lite/_engine/*.pyd bigdl_lite/*.dll bigdl_lite/include bigdl_lite/lib

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(INSTALLED): pyproject.toml | $(BIN)/python
	$(PIP) $(BUILD_REQUIREMENTS) tomli
	$(BIN)/python tools/list_extra.py $(EXTRAS) > $@.txt
	$(PIP) --requirement $@.txt
	touch $@

include csrc/library.mk tools/platforms.mk

# setup.py finds the C library built, and only adds the extension.
$(VENV)/.built: $(PACKAGE_SOURCES) $(c_static) $(c_shared) | $(INSTALLED)
	$(PIP) --no-build-isolation --editable .
	touch $@
