#!/bin/sh
# usage: install-cuda.sh BUILD_DIR
# Where there is no CUDA Toolkit, fetches the parts that the project needs from conda-forge into BUILD_DIR/cuda.
set -eu

"$(dirname "$0")/find-cuda.sh" "$1" >/dev/null && exit 0

# Code from CUDA 13 needs driver 580 or later.
driver=$(cut -d. -f1 /sys/module/nvidia/version 2>/dev/null || true)
version=13.0
[ "${driver:-580}" -ge 580 ] || version=12.9
packages="cuda-version=$version cuda-nvcc-impl cuda-nvrtc-dev cuda-cudart-dev cuda-cudart-static cuda-cccl"

for installer in micromamba mamba conda; do
  command -v $installer >/dev/null || continue
  mkdir -p "$1"
  prefix=$(cd "$1" && pwd)/cuda
  echo "There is no CUDA Toolkit 12.4 or later. Installing from conda-forge into $prefix: $packages"
  # shellcheck disable=SC2086 # The list is meant to be split.
  exec $installer create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge $packages
done

cat >&2 <<END
There is no CUDA Toolkit 12.4 or later. No GPU or driver is needed to build. Do one of these, and run make again:
  - Install micromamba or conda, and these will be fetched from conda-forge: $packages
  - Add NVIDIA's apt repository (https://developer.nvidia.com/cuda-downloads), and run:
      apt-get install cuda-nvcc-13-0 cuda-nvrtc-dev-13-0 cuda-cudart-dev-13-0 cuda-cccl-13-0
  - If a toolkit is installed somewhere unusual, set CUDA_HOME to it.
END
exit 1
