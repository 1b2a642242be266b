#!/bin/sh
# usage: samples/demo.sh BUILD_DIR, from the project's root and with nvcc on the PATH. `make demo` sees to both.
set -eu
build=$(cd "$1" && pwd)
out=$1/demo
mkdir -p "$out"
PATH=$build/bin:$PATH
export LD_LIBRARY_PATH="$build/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

# Exit code 3 means that this machine cannot do it, which for a demo is no failure.
show_if_possible() {
  show "$@" || [ $? -eq 3 ]
}

echo "== Embed a kernel in a program"
show nvcc -fatbin -arch=sm_75 samples/kernels/add_one.cu -o "$out/kernels.fatbin"
show cubin-tool embed kernels="$out/kernels.fatbin" -o "$out/kernels.o" --declarations "$out/kernels.h"
show nvcc samples/launch/object/main.cpp "$out/kernels.o" -o "$out/add_one" -I"$out" -Ilib/launcher/include \
  -Ilib/support/include -L"$1/lib" -lcubin_launcher
show cubin-tool inspect "$out/add_one"
show_if_possible "$out/add_one"

printf '\n== Test kernels from specs\n'
show_if_possible cubin-tool run samples/specs
