#!/bin/sh
# Installs the Debian or Ubuntu packages that are missing from the given groups: build, test, bench, package, sanitize, lint.
set -eu

packages_of() {
  case $1 in
    build) echo g++ cmake ninja-build libcli11-dev libfmt-dev liblz4-dev libminizip-dev libxxhash-dev libzstd-dev \
             llvm-dev nlohmann-json3-dev zlib1g-dev ;;
    test) echo ccache clang clang-19 clang-tools-19 doctest-dev libamdhip64-dev libdlpack-dev librandom123-dev lld lld-19 \
            pkgconf python3-dev python3-jsonschema python3-numpy python3-pytest python3-pytest-xdist python3-venv \
            qemu-user rocm-device-libs ;;
    bench) echo ocl-icd-opencl-dev pocl-opencl-icd ;;
    package) echo cmake dpkg-dev file gcc libminizip-dev ninja-build ;;
    sanitize) echo clang-19 libclang-rt-19-dev lld-19 llvm-19-dev ;;
    lint) echo clang-format clang-tidy python3-venv ;;
    *) echo "unknown group of packages: $1" >&2; exit 2 ;;
  esac
}

wanted=$(for group in "$@"; do packages_of "$group"; done | tr '\n' ' ')
if ! command -v apt-get >/dev/null; then
  echo "This is not Debian or Ubuntu, so nothing is installed. You need the equivalents of: $wanted"
  exit 0
fi

missing=
for package in $wanted; do
  [ "$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
    missing="$missing $package"
done
[ -n "$missing" ] || exit 0

sudo=
if [ "$(id -u)" -ne 0 ]; then
  command -v sudo >/dev/null || { echo "Packages are missing. As root, run: apt-get install$missing" >&2; exit 1; }
  sudo=sudo
fi
echo "Installing missing packages:$missing"
# One broken third-party source fails the update, and need not stop the install.
$sudo apt-get update -qq || true
# shellcheck disable=SC2086 # The list is meant to be split.
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
