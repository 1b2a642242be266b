#!/bin/sh
# usage: find-cuda.sh BUILD_DIR
# Prints the root of the first CUDA Toolkit that has nvcc 12.4 or later and NVRTC's header. Fails if there is none.
set -eu

is_usable() {
  release=$("$1/bin/nvcc" --version 2>/dev/null | sed -n 's/.*release \([0-9.]*\),.*/\1/p')
  [ -n "$release" ] && printf '12.4\n%s\n' "$release" | sort -C -V || return 1
  for header in "$1"/include/nvrtc.h "$1"/targets/*/include/nvrtc.h; do
    [ -f "$header" ] && return 0
  done
  return 1
}

on_path=$(command -v nvcc || true)
for root in "${CUDAToolkit_ROOT:-}" "${CUDA_HOME:-}" "${CUDA_PATH:-}" "${on_path%/bin/nvcc}" /usr/local/cuda "$1/cuda"; do
  if [ -n "$root" ] && is_usable "$root"; then
    cd "$root" && pwd
    exit 0
  fi
done
exit 1
