#!/usr/bin/env bash
# Unpacks Debian's arm64 packages of MLIR, and all that they need, into a folder.
# It uses this system's package sources, and installs nothing.
set -euo pipefail
root=$(realpath -m "$1")
[ ! -e "$root/complete" ] || exit 0

state=$root.apt
mkdir -p "$root" "$state"/{lists,archives}/partial
touch "$state/status"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
  -o Dir::State="$state" -o Dir::State::Status="$state/status" -o Dir::Cache="$state")
"${apt[@]}" update
"${apt[@]}" install -y --download-only --no-install-recommends \
  libmlir-22-dev llvm-22-dev mlir-22-tools libstdc++-12-dev libhwy-dev
for package in "$state"/archives/*.deb; do
  dpkg-deb --extract "$package" "$root"
done
find "$root" -lname '/*' -printf '%l\0%p\0' |
  while read -rd '' target && read -rd '' link; do ln -snfr "$root$target" "$link"; done
rm -rf "$state"
touch "$root/complete"
