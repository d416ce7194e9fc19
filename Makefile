# Shortcuts over the CMake preset. Set MLIR_DIR to use an MLIR 22 of your own.

LLVM_PREFIX := $(if $(MLIR_DIR),$(abspath $(MLIR_DIR)/../../..),/usr/lib/llvm-22)
export PATH := $(CURDIR)/build/venv/bin:$(LLVM_PREFIX)/bin:/usr/lib/llvm-22/bin:$(PATH)
export MLIR_DIR
# Tests and benchmarks are to compile, and not to load what an earlier run has.
export IU_CACHE_DIR :=
SHELL := /bin/bash
PRESET := default
BUILD := cmake --build --preset $(PRESET)

.PHONY: all configure cuda mpi demo wheel test test-frameworks test-imperative test-sharding test-packaging test-aarch64 sanitize fuzz lint format bench bench-dense bench-frameworks bench-sweep bench-scaling bench-ragged bench-compile bench-sharding bench-threads bench-memory gpu-kit docs clean
.NOTPARALLEL:

all: configure
	$(BUILD)

configure:
	scripts/setup.sh build python
	cmake --preset $(PRESET) --log-level=WARNING $(if $(MLIR_DIR),-DMLIR_DIR=$(MLIR_DIR))

demo: all
	python examples/demo/demo.py build/bin/iu-run build/demo

wheel: cuda
	scripts/setup.sh build wheel
	scripts/wheel.sh

# The tests need the CUDA toolkit, but no GPU.
cuda:
	scripts/setup.sh cuda

mpi:
	scripts/setup.sh python mpi

test: cuda mpi all
	$(BUILD) --target check-iu

test-frameworks: all
	scripts/setup.sh frameworks
	PYTHONPATH=build/python build/peers/bin/python -m pytest --quiet --numprocesses=auto test/frameworks $(ARGS)

test-imperative: all
	IU_BUILD_DIR=build PYTHONPATH=build/python:test/python/support python test/python/differential/test_imperative.py 5000

test-sharding: mpi all
	PYTHONPATH=build/python python -m pytest --quiet test/python/mpi --cases 2500 --large

test-packaging: wheel
	scripts/setup.sh python peers
	test/packaging/bare_root.sh build/dist/*.whl
	test/packaging/run.sh

test-aarch64: all
	scripts/setup.sh aarch64
	test/aarch64/sysroot.sh build/aarch64-root
	cmake --preset aarch64 --log-level=WARNING
	cmake --build --preset aarch64
	test/aarch64/run.sh

sanitize:
	scripts/setup.sh sanitizers
	$(MAKE) PRESET=sanitize test

fuzz:
	scripts/setup.sh sanitizers
	$(MAKE) PRESET=sanitize configure
	cmake --build --preset sanitize --target iu-fuzz

lint: cuda all
	scripts/setup.sh lint
	scripts/lint.sh

format:
	scripts/setup.sh lint python
	scripts/lint.sh --fix

bench: all
	scripts/setup.sh peers
	PYTHONPATH=build/python build/peers/bin/python benchmarks/compare.py $(ARGS)

bench-dense: all
	PYTHONPATH=build/python python benchmarks/dense.py $(ARGS)

bench-frameworks: all
	scripts/setup.sh frameworks
	PYTHONPATH=build/python build/peers/bin/python benchmarks/frameworks.py $(ARGS)

bench-sweep: all
	scripts/setup.sh peers
	PYTHONPATH=build/python build/peers/bin/python benchmarks/sweep.py $(ARGS)

bench-scaling: all
	PYTHONPATH=build/python python benchmarks/scaling.py
	PYTHONPATH=build/python python benchmarks/optimizers.py

bench-ragged: all
	scripts/setup.sh peers
	PYTHONPATH=build/python build/peers/bin/python benchmarks/ragged.py $(ARGS)

bench-compile: all
	scripts/setup.sh peers
	PYTHONPATH=build/python build/peers/bin/python benchmarks/compile_time.py $(ARGS)

bench-sharding: mpi all
	scripts/setup.sh torchrec
	PYTHONPATH=build/python build/peers/bin/python benchmarks/sharding.py $(ARGS)

bench-threads: all
	PYTHONPATH=build/python python benchmarks/thread_work.py

bench-memory: all
	PYTHONPATH=build/python python benchmarks/memory.py $(ARGS)

gpu-kit: wheel all
	rm -rf build/gpu-kit
	PYTHONPATH=build/python:test/python/support python test/kit/assemble.py build/gpu-kit build/dist/*.whl $(ARGS)

docs: configure
	$(BUILD) --target iu-docs

clean:
	rm -rf build
