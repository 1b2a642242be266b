#!/bin/sh
# usage: build-portable.sh BUILD_DIR, from the project's root.
# Builds for glibc 2.28 with conda-forge's toolchain, and puts the wheel, the tarball and the .deb into BUILD_DIR/packages.
set -eu
mkdir -p "$1/packages" "$1/portable"
packages=$(realpath "$1/packages")
work=$(realpath "$1/portable")
toolchain=$work/toolchain
platform=manylinux_2_28_x86_64

if [ ! -d "$toolchain/include/minizip" ]; then
  installer=$(command -v micromamba mamba conda | head -n 1)
  [ -n "$installer" ] || { echo "The portable build needs micromamba or conda." >&2; exit 1; }
  "$installer" create --yes --quiet --prefix "$toolchain" --override-channels --channel conda-forge \
    gcc_linux-64=13 gxx_linux-64=13 sysroot_linux-64=2.28 llvmdev=19 cli11 fmt lz4-c=1.9.4 lz4-c-static=1.9.4 \
    nlohmann_json xxhash zlib zstd-static python=3.10 pip
  "$toolchain/bin/pip" install --quiet auditwheel wheel
  # conda-forge has no static minizip, so the system's is linked. Its other headers must stay out of the build.
  cp -r /usr/include/minizip "$toolchain/include"
fi

# That gcc would give every binary the toolchain's folder as its RPATH.
compilers=$toolchain/bin/x86_64-conda-linux-gnu
sed -i "s| *%{!static:-rpath $toolchain/lib}||; s| -rpath $toolchain/lib||" "$("$compilers-gcc" -print-file-name=specs)"

rm -f "$work"/*.whl "$packages"/cubin*
CC=$compilers-gcc CXX=$compilers-g++ "$toolchain/bin/pip" wheel . --no-deps --wheel-dir "$work" --verbose \
  --config-settings build-dir="$work/build" \
  --config-settings cmake.define.CMAKE_PREFIX_PATH="$toolchain" \
  --config-settings cmake.define.CUBIN_MINIZIP_LIBRARY="$(gcc -print-file-name=libminizip.a)" \
  --config-settings cmake.define.CUBIN_PORTABLE=ON

"$toolchain/bin/auditwheel" show "$work"/*.whl | tr '\n' ' ' | grep -E 'consistent with the following platform tag: +"manylinux_2_(1[0-9]|2[0-8])_' ||
  { "$toolchain/bin/auditwheel" show "$work"/*.whl; echo "The wheel does not fit $platform." >&2; exit 1; }
mv "$work/$("$toolchain/bin/wheel" tags --remove --platform-tag $platform "$work"/*.whl)" "$packages"
cpack --config "$work/build/CPackConfig.cmake" -B "$work/cpack"
mv "$work"/cpack/cubin-tool* "$packages"
ls -l "$packages"
