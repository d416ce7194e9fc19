#!/usr/bin/env bash
# Installs what is missing for each of the named parts: build, python, cuda, mpi, lint, sanitizers,
# peers, frameworks, specialists, torchrec, wheel, aarch64.
# System tools come from Debian's packages; Python packages go under build/.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=()

# need <packages> <test>...: plans to install the packages unless the test passes.
need() {
  local names
  read -ra names <<<"$1"
  "${@:2}" &>/dev/null || packages+=("${names[@]}")
}

has_version_22() { "$1" --version | grep -q 'version 22\.'; }

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# Debian 12 has LLVM 22 among its security updates, which a minimal system does not list.
add_security_source() {
  local mirror list=/etc/apt/sources.list.d/bookworm-security.list
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | sed -n 1p)
  if [ -z "$mirror" ]; then
    echo "This system has no packages of LLVM 22. Please install it, and set MLIR_DIR" >&2
    exit 1
  fi
  echo "Adding Debian's security updates, which have LLVM 22, as $list"
  echo "deb ${mirror%/}-security bookworm-security main" | as_root tee "$list" >/dev/null
}

install_packages() {
  ((${#packages[@]})) || return 0
  if ! command -v apt-get >/dev/null; then
    echo "Please install your system's equivalent of: ${packages[*]}" >&2
    exit 1
  fi
  echo "Installing Debian packages: ${packages[*]}"
  local apt=(as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  "${apt[@]}" update
  if [[ ${packages[*]} == *-22* && -z $(apt-cache madison libmlir-22-dev) ]]; then
    add_security_source
    "${apt[@]}" update
  fi
  "${apt[@]}" install -y --no-install-recommends "${packages[@]}"
  packages=()
}

# install_requirements <environment> <file>: fills a virtual environment, once.
install_requirements() {
  cmp -s "$2" "$1/installed.txt" && return 0
  need 'python3 python3-venv ca-certificates' python3 -c 'import ensurepip'
  install_packages
  echo "Installing $2 into $1"
  [ -x "$1/bin/python" ] || python3 -m venv "$1"
  "$1/bin/python" -m pip install --quiet --requirement "$2"
  cp "$2" "$1/installed.txt"
}

setup_build() {
  if [ -z "${MLIR_DIR:-}" ]; then
    local prefix
    prefix=$(llvm-config-22 --prefix 2>/dev/null || echo /usr/lib/llvm-22)
    need libmlir-22-dev test -f "$prefix/lib/cmake/mlir/MLIRConfig.cmake"
    need llvm-22-dev test -f "$prefix/lib/cmake/llvm/LLVMConfig.cmake"
    need mlir-22-tools test -x "$prefix/bin/mlir-tblgen"
    need libomp-22-dev test -f "$prefix/lib/libomp.so"
  fi
  need clang-22 has_version_22 clang++
  need lld-22 command -v ld.lld
  need cmake command -v cmake
  need ninja-build command -v ninja
  need libhwy-dev test -f /usr/include/hwy/highway.h
  need libgtest-dev test -f /usr/include/gtest/gtest.h
  install_packages
}

has_python_headers() {
  test -f "$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h"
}

setup_python() {
  need python3-dev has_python_headers
  install_packages
  install_requirements build/venv requirements-dev.txt
}

# Code from the nvcc of CUDA 13 needs driver 580, and that of CUDA 12 only 525. Without
# micromamba, any nvcc will do. NVIDIA's own wheels have one only from CUDA 13 on.
setup_cuda() {
  [ ! -x build/cuda12/bin/nvcc ] || return 0
  if command -v micromamba >/dev/null; then
    need g++ command -v g++
    install_packages
    echo "Installing the compiler of CUDA 12 from conda-forge into build/cuda12"
    micromamba create --yes --quiet --prefix "$PWD/build/cuda12" --channel conda-forge \
      cuda-version=12.9 cuda-{nvcc-tools,nvvm-impl,nvcc-dev_linux-64,cudart-static,cudart-dev,cccl} &&
      return
  fi
  PATH=$PATH:${CUDA_HOME:-}/bin:${CUDA_PATH:-}/bin:/usr/local/cuda/bin:build/cuda/nvidia/cu13/bin \
    command -v nvcc >/dev/null && return
  setup_python
  need g++ command -v g++
  install_packages
  echo "Installing the CUDA compiler into build/cuda"
  build/venv/bin/python -m pip install --quiet --target build/cuda \
    nvidia-{cuda-nvcc,cuda-cccl,cuda-crt,cuda-runtime,nvvm}=='13.0.*'
}

# The wheel of mpi4py looks for MPICH under its upstream name, which Debian has changed.
setup_mpi() {
  need 'mpich libmpich-dev' command -v mpicc
  install_packages
  local library
  for library in /usr/lib/*/libmpich.so.12; do
    [ ! -e "$library" ] || ln -sf "$library" build/venv/lib/libmpi.so.12
  done
}

setup_lint() {
  need clang-format-22 has_version_22 clang-format
  need clang-tidy-22 has_version_22 clang-tidy
  install_packages
}

setup_sanitizers() {
  setup_build
  need libclang-rt-22-dev test -f "$(clang++ -print-file-name=libclang_rt.fuzzer-"$(uname -m)".a)"
  install_packages
}

setup_peers() {
  # torch.compile builds its kernels with g++.
  need g++ command -v g++
  install_packages
  if ! command -v micromamba >/dev/null; then
    install_requirements build/peers benchmarks/requirements.txt
    return
  fi
  [ ! -x build/peers/bin/python ] || return 0
  # PyPI's PyTorch brings gigabytes of CUDA libraries; conda-forge's does not.
  # The Python must be of the version that the package was built for.
  echo "Installing NumPy, JAX, PyTorch and Numba from conda-forge into build/peers"
  micromamba create --yes --quiet --prefix "$PWD/build/peers" --channel conda-forge \
    "python=$(build/venv/bin/python -c 'import sys; print(*sys.version_info[:2], sep=".")')" \
    numpy jax 'jaxlib=*=cpu*' pytorch-cpu numba
}

setup_frameworks() {
  setup_peers
  local list=test/frameworks/requirements.txt
  cmp -s $list build/peers/frameworks.txt && return 0
  echo "Installing $list into build/peers"
  build/peers/bin/python -m pip install --quiet --requirement $list
  cp $list build/peers/frameworks.txt
}

# FBGEMM and TorchRec 1.5 go with PyTorch 2.10, and each later release with the next.
install_beside_torch() {
  local minor
  minor=$(build/peers/bin/python -c 'import torch; print(torch.__version__.split(".")[1])')
  build/peers/bin/python -m pip install --quiet --no-deps "${@/%/==1.$((minor - 5)).*}"
}

setup_specialists() {
  setup_peers
  echo "Installing FBGEMM and torch_scatter into build/peers; the second takes minutes to compile"
  install_beside_torch fbgemm-gpu-cpu
  FORCE_ONLY_CPU=1 build/peers/bin/python -m pip install --quiet --no-deps --no-build-isolation \
    torch-scatter
}

setup_torchrec() {
  setup_peers
  echo "Installing TorchRec into build/peers"
  install_beside_torch fbgemm-gpu-cpu torchrec
  # Naming PyTorch's version keeps pip from replacing it.
  build/peers/bin/python -m pip install --quiet iopath pyre-extensions tensordict torchmetrics \
    "torch==$(build/peers/bin/python -c 'import torch; print(torch.__version__.split("+")[0])')"
}

# The wheel is built with the oldest Python whose stable ABI it uses.
setup_wheel() {
  [ ! -x build/wheel-python/bin/auditwheel ] || return 0
  if python3.12 -c 'import ensurepip' &>/dev/null; then
    python3.12 -m venv build/wheel-python
  elif command -v micromamba >/dev/null; then
    echo "Installing Python 3.12 from conda-forge into build/wheel-python"
    micromamba create --yes --quiet --prefix "$PWD/build/wheel-python" --channel conda-forge python=3.12 pip
  else
    echo "Please install python3.12 with its headers, or micromamba" >&2
    exit 1
  fi
  build/wheel-python/bin/python -m pip install --quiet abi3audit auditwheel patchelf
}

setup_aarch64() {
  need qemu-user-static command -v qemu-aarch64-static
  install_packages
}

for part in "$@"; do
  "setup_$part"
done
