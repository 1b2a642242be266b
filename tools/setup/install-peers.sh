#!/bin/sh
# usage: install-peers.sh BUILD_DIR
# Fetches the tools that tests and benchmarks compare with or drive into BUILD_DIR/peers. Whatever needs one that cannot be had
# is reported as skipped.
set -eu
mkdir -p "$1/peers"
peers=$(cd "$1/peers" && pwd)

install_cuobjdump() {
  for installer in micromamba mamba conda; do
    command -v $installer >/dev/null || continue
    $installer create --yes --quiet --prefix "$peers/cuda" --override-channels --channel conda-forge cuda-cuobjdump
    return
  done
  return 1
}

install_tvm_ffi() {
  "${PYTHON:-python3}" -m venv "$peers/python" &&
    "$peers/python/bin/pip" install --quiet --no-deps --target "$peers/tvm" 'apache-tvm-ffi==0.1.*'
}

# The tests' own Python imports it, and has NumPy.
install_ml_dtypes() {
  "${PYTHON:-python3}" -m venv "$peers/python" &&
    "$peers/python/bin/pip" install --quiet --no-deps --target "$peers/ml_dtypes" 'ml_dtypes==0.5.*'
}

# Triton's compiler needs neither PyTorch nor a GPU. Its interpreter needs NumPy.
install_triton() {
  "${PYTHON:-python3}" -m venv "$peers/triton" && "$peers/triton/bin/pip" install --quiet --no-deps 'triton==3.6.*' numpy
}

command -v cuobjdump >/dev/null || [ -x "$peers/cuda/bin/cuobjdump" ] || install_cuobjdump ||
  echo "cuobjdump could not be installed from conda-forge." >&2
[ -d "$peers/tvm/tvm_ffi" ] || install_tvm_ffi || echo "apache-tvm-ffi could not be installed from PyPI." >&2
[ -d "$peers/ml_dtypes/ml_dtypes" ] || install_ml_dtypes || echo "ml_dtypes could not be installed from PyPI." >&2
"$peers/triton/bin/python" -c 'import numpy, triton' 2>/dev/null || install_triton ||
  echo "Triton could not be installed from PyPI." >&2
