#!/bin/sh
# usage: lint.sh BUILD_DIR [--fix-format]
# Runs clang-format and clang-tidy on all C++, ruff on all Python, and mypy on what is not a test. Any finding is an error.
set -eu
build=$1

# What earlier releases made stays as it is.
cpp_files() {
  find lib samples tests tools -path 'tests/compatibility/*/*' -prune -o -type f \( -name '*.[ch]pp' -o -name '*.cu' -o -name '*.cuh' -o -name '*.[ch]' \) -print0
}

ruff=$build/lint-tools/bin/ruff
mypy=$build/lint-tools/bin/mypy
if [ ! -x "$ruff" ] || [ ! -x "$mypy" ] || [ ! -x "$build/lint-tools/bin/pytest" ]; then
  echo "Installing ruff and mypy into $build/lint-tools"
  "${PYTHON:-python3}" -m venv "$build/lint-tools"
  "$build/lint-tools/bin/pip" install --quiet 'ruff==0.14.*' 'mypy==1.*' 'pytest==8.*'
fi

if [ "${2:-}" = --fix-format ]; then
  cpp_files | xargs -0 clang-format -i
  exec "$ruff" format --quiet .
fi

echo "clang-format, ruff and mypy"
cpp_files | xargs -0 clang-format --dry-run --Werror
"$ruff" format --quiet --check .
"$ruff" check --quiet .
# PyTorch and Triton are too large to install for their types.
"$mypy" --strict --ignore-missing-imports --allow-untyped-decorators --cache-dir "$build/mypy" samples
"$mypy" --strict --ignore-missing-imports --cache-dir "$build/mypy" lib/toolchain/python lib/toolchain/triton
"$mypy" --strict --ignore-missing-imports --cache-dir "$build/mypy" lib/toolchain/python lib/reference/python
"$mypy" --strict --python-version 3.10 --cache-dir "$build/mypy" lib/python/cubin_tool

echo "clang-tidy"
# All that the build compiles, as it does: a unity build's batches take a third of the time that their files would.
# Headers are checked where they are included.
# clang cannot read a header that gcc has precompiled.
mkdir -p "$build/lint"
sed 's/ -Winvalid-pch.* -o / -o /' "$build/compile_commands.json" >"$build/lint/compile_commands.json"
sed -n '/cmake_pch/!s/^ *"file": "\(.*\)",\{0,1\}$/\1/p' "$build/compile_commands.json" | sort -u |
  xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy --quiet --config-file=.clang-tidy -p "$build/lint" \
    --extra-arg=-fno-caret-diagnostics --extra-arg=-Wno-ignored-optimization-argument
