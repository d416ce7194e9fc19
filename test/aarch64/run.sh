#!/usr/bin/env bash
# Runs the build for AArch64 under qemu-user, beside the build for this machine.
set -euo pipefail
cd "$(dirname "$0")/../.."
export QEMU_LD_PREFIX=$PWD/build/aarch64-root
export QEMU_SET_ENV=LD_LIBRARY_PATH=$QEMU_LD_PREFIX/usr/lib/llvm-22/lib
# The default emulates pointer authentication, which is slow.
export QEMU_CPU=neoverse-n1

lit --succinct --verbose --param=emulated="qemu-aarch64-static $PWD/build/aarch64/bin/iu-run" build/test/Integration
PYTHONPATH=build/python pytest --quiet --numprocesses=auto test/aarch64 "$@"
