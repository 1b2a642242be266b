#!/bin/sh
# usage: sanitize.sh BUILD_DIR check|fuzzer
# `check` runs the unit tests under ASan and UBSan, and the threaded ones under TSan. `fuzzer` builds that.
# Both use clang and LLVM 19, and so also show that the project builds with those.
set -eu
build=$(mkdir -p "$1" && cd "$1" && pwd)
job=$2

# libstdc++ 12 uses what it has itself deprecated, and clang 19 objects.
library_noise=-Wno-deprecated-declarations

# make_programs NAME FLAGS TARGET...
make_programs() {
  directory=$build/$1
  flags=$2
  shift 2
  cmake -S . -B "$directory" -G Ninja --log-level=WARNING -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 \
    -DLLVM_DIR="$(llvm-config-19 --cmakedir)" -DCMAKE_BUILD_TYPE=None -DCUBIN_BUILD_TESTS=ON \
    -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld \
    -DCMAKE_CXX_FLAGS="$flags -gline-tables-only -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS $library_noise" \
    -DCUBIN_WERROR=ON
  cmake --build "$directory" --parallel "$(nproc)" --target "$@"
}

if [ "$job" = fuzzer ]; then
  make_programs fuzz '-O1 -fsanitize=fuzzer-no-link,address,undefined' fuzzer
  exit
fi

# The stand-in driver gives one signature to all the functions that only fail.
make_programs asan '-fsanitize=address,undefined -fno-sanitize=function' cubin-tool unit-tests thread-tests launcher-logic-tests
make_programs tsan -fsanitize=thread thread-tests launcher-logic-tests
cd tests
export TSAN_OPTIONS=suppressions=tsan.supp
"$build/asan/tests/bin/unit-tests"
for sanitizer in asan tsan; do
  programs=$build/$sanitizer/tests/bin
  # TSan cannot cope with the address randomisation of newer kernels.
  unrandomised=$(setarch -R true 2>/dev/null && echo setarch -R || true)
  $unrandomised "$programs/thread-tests"
  LD_LIBRARY_PATH=$programs/new_driver $unrandomised "$programs/launcher-logic-tests" --test-case-exclude='*old driver*'
done
