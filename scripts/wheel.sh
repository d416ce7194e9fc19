#!/usr/bin/env bash
# Builds a manylinux wheel into build/dist, and checks its symbols and its size.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=$PWD/build/wheel-python/bin
max_bytes=35000000

rm -rf build/dist
"$tools/python" -m pip wheel . --quiet --disable-pip-version-check --no-deps --wheel-dir build/dist/plain
PATH=$tools:$PATH auditwheel repair --zip-compression-level 9 --wheel-dir build/dist build/dist/plain/*.whl
rm -r build/dist/plain

wheel=$(echo build/dist/*.whl)
"$tools/abi3audit" --strict "$wheel"
bytes=$(stat --format=%s "$wheel")
echo "$wheel has $bytes bytes"
if ((bytes > max_bytes)); then
  echo "The limit is $max_bytes" >&2
  exit 1
fi
