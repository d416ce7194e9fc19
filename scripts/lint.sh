#!/usr/bin/env bash
# Checks format, lint and types. With --fix, reformats instead.
set -euo pipefail
cd "$(dirname "$0")/.."

mapfile -t cpp < <(find benchmarks examples include lib tools test -name '*.cpp' -o -name '*.[ch]' -o -name '*.cu')

if [ "${1:-}" = --fix ]; then
  clang-format -i "${cpp[@]}"
  ruff check --quiet --fix-only
  exec ruff format --quiet
fi

clang-format --dry-run --Werror "${cpp[@]}"
ruff format --check
ruff check
mypy
printf '%s\n' "${cpp[@]}" | grep '\.cpp$' |
  xargs -n 1 -P "$(nproc)" clang-tidy -p build --quiet
build/bin/iu-compile examples/c/table.mlir --emit=obj -o build/table.o --header build/table.h
clang-tidy --quiet examples/c/*.c -- -Iinclude -isystem build
echo "clang-format, clang-tidy, ruff and mypy found nothing"
