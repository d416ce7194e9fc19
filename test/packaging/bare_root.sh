#!/usr/bin/env bash
# Installs a wheel in a root that has only Python and the C and C++ libraries, and uses it there.
# It does so for the Python that built the wheel, and for any others that follow the wheel.
set -euo pipefail
repo=$(cd "$(dirname "$0")/../.." && pwd)
wheel=$(realpath "$1")
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

for python in "$repo/build/wheel-python/bin/python" "${@:2}"; do
  rm -rf "${root:?}"/*
  mkdir -p "$root"/{dev,tmp,wheels}
  touch "$root/dev/null"
  read -r program library < <("$python" -c '
import os, sys, sysconfig
print(os.path.realpath(sys.executable), sysconfig.get_path("stdlib"))')
  tar -c --exclude=site-packages --exclude=test --exclude=EXTERNALLY-MANAGED "$library" 2>/dev/null | tar -xC "$root"
  {
    echo "$program"
    ldd "$program" "$library"/lib-dynload/*.so | grep -o '/[^ :]*'
    # The manylinux policy lets a wheel count on these.
    /sbin/ldconfig -p | grep -E '^\s*lib(c|dl|gcc_s|m|mvec|pthread|rt|stdc\+\+|z)\.so\.' | grep -o '/.*'
  } | xargs realpath --no-symlinks | sort -u | xargs cp --dereference --parents --no-clobber --target-directory="$root"

  cp "$wheel" "$root/wheels"
  "$python" -m pip download --quiet --disable-pip-version-check --dest "$root/wheels" numpy pip
  cp "$repo/test/packaging/alone.py" "$root"
  inside=(env -i HOME=/tmp LD_LIBRARY_PATH="$(dirname "$library")" "$(command -v unshare)" --map-root-user --root="$root")
  "${inside[@]}" "$program" "/wheels/$(basename "$root"/wheels/pip-*)/pip" install --quiet \
    --root-user-action=ignore --no-warn-script-location --no-index --find-links /wheels indexed-update
  "${inside[@]}" "$program" /alone.py
  echo "The wheel works in a bare root, under $("$python" --version)"
done
