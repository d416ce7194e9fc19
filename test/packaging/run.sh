#!/usr/bin/env bash
# Installs the Python package in each of three ways, and runs it away from the
# checkout in a process that has also imported JAX, PyTorch and Numba.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

pip=("$root/build/venv/bin/python" -m pip --quiet --disable-pip-version-check)
"${pip[@]}" wheel --no-deps "$root"
for source in ./*.whl "$root" "git+file://$root"; do
  rm -rf site
  "${pip[@]}" install --no-deps --target site "$source"
  PYTHONPATH=site "$root/build/peers/bin/python" "$root/test/packaging/beside_peers.py"
  echo "$source works"
done
