#!/usr/bin/env bash
# Installs the Python package from its repository, and runs it away from the
# checkout in a process that has also imported JAX, PyTorch and Numba.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"$root/build/venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps --target site "git+file://$root"
PYTHONPATH=site "$root/build/peers/bin/python" "$root/test/packaging/beside_peers.py"
echo "The package works beside its peers"
