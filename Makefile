# The front door: each target installs what it lacks, then calls CMake or a script.

INSTALL := scripts/install.sh
PYTHON := build/venv/bin/python

# $(call build,ON) also builds the unit tests and the Python package, which need the group `test`.
# A second argument goes to CMake.
define build
	@cmake --preset default --log-level=WARNING -DSTEPWELL_BUILD_TESTS=$(1) $(2) \
		-DSTEPWELL_BUILD_PYTHON=$(1) -DPython_EXECUTABLE=$(CURDIR)/$(PYTHON) --no-warn-unused-cli >/dev/null
	cmake --build build
endef

.PHONY: all run test test-long test-models bench bench-models package gpu-kit lint format clean help
.NOTPARALLEL:

all: ## Build stepwell, stepwell-run and stepwell-opt into build/bin (the default)
	@$(INSTALL) build
	$(call build,OFF)

run: ## Build, then compile, run, check and time a 1024x1024x1024 matmul
	@$(INSTALL) build run
	$(call build,OFF)
	@$(PYTHON) scripts/run_example.py

test: ## Build and run the tests; SUITES="lit e2e" picks some
	@$(INSTALL) build test package
	$(call build,ON)
	@$(PYTHON) scripts/run_tests.py $(SUITES)

test-long: ## The same, with the long sweeps and longer fuzzing
	@$(INSTALL) build test package long
	$(call build,ON)
	@$(PYTHON) scripts/run_tests.py --long $(SUITES)

test-models: ## Download and export real models, and hold them against ONNX Runtime
	@$(INSTALL) build test package models
	$(call build,ON)
	@$(PYTHON) -m pytest test/models/test_real_models.py -q --models

bench: all ## Measure against OpenBLAS, oneDNN and IREE, and then models; takes BENCH_FLAGS
	bench/run $(BENCH_FLAGS)
	$(if $(BENCH_FLAGS),,@$(MAKE) --no-print-directory bench-models)

bench-models: ## Measure real models against ONNX Runtime and IREE; takes MODEL_FLAGS
	@$(INSTALL) build test models peers
	$(call build,ON,-DSTEPWELL_BUILD_BENCH=ON)
	@PYTHONPATH=bench:build/python $(PYTHON) -m zoo $(MODEL_FLAGS)

package: ## Write a .deb and a wheel into build/packages
	@$(INSTALL) build test package
	$(call build,ON)
	@scripts/make_packages.sh build/packages

gpu-kit: ## Write build/gpu-kit, which checks and times the GPU code on another machine; takes KIT_FLAGS
	@$(INSTALL) build kit
	$(call build,OFF)
	@PYTHONPATH=bench $(PYTHON) scripts/make_gpu_kit.py $(KIT_FLAGS)

lint: ## Run clang-format, clang-tidy, ruff and mypy
	@$(INSTALL) build test lint
	$(call build,ON)
	@cmake --preset lint --log-level=WARNING >/dev/null
	@$(PYTHON) scripts/lint.py

format: ## Rewrite the C, C++ and Python sources in the project's format
	@$(INSTALL) lint
	@$(PYTHON) scripts/lint.py --format

clean: ## Delete build/
	rm -rf build

help: ## Print this list
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 12
