"""The wheel of `make wheel`, and one built from the last commit, in new environments that cannot see the toolkit."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from conftest import IMAGES, ROOT

SOURCE = """
#include <cooperative_groups.h>
#include <cub/block/block_reduce.cuh>
extern "C" __global__ void total(const int* x, int* y) {
  using Reduce = cub::BlockReduce<int, 64>;
  __shared__ Reduce::TempStorage storage;
  const unsigned rank = cooperative_groups::this_thread_block().thread_rank();
  const int sum = Reduce(storage).Sum(x[rank]);
  if (rank == 0) *y = sum;
}"""
SPEC = {
    "module": "total.cu",
    "buffers": {"x": {"type": "i32", "shape": 64, "init": "i"}, "y": {"type": "i32", "shape": 1, "expect": 2016}},
    "launches": [{"kernel": "total", "grid": 1, "block": 64, "args": ["x", "y"]}],
}


@pytest.fixture
def wheel(build_dir):
    return next(build_dir.glob("packages/*.whl"), None) or pytest.skip("needs `make wheel`")


@pytest.fixture
def isolated(tool):
    """Runs a shell command, which must succeed, with the toolkit's folder empty and a plain environment."""
    if tool.attempt("unshare", "--map-root-user", "--mount", "true").returncode != 0:
        pytest.skip("needs a mount namespace, to hide the toolkit")
    toolkit = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1]
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("CUDA", "CUBIN", "CONDA", "LD_"))}

    def run(command):
        script = f'mount -t tmpfs none "{toolkit}" && {command}'
        environment = {**kept, "PATH": "/usr/bin:/bin", "CUBIN_CACHE_DIR": str(tool.directory / "cache")}
        done = tool.attempt("unshare", "--map-root-user", "--mount", "sh", "-c", script, env=environment, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def check_installs_and_works(tool, isolated, requirement):
    isolated(f"{sys.executable} -m venv env && env/bin/pip install --quiet '{requirement}'")
    tool.write("total.cu", SOURCE)
    tool.write("total.json", SPEC)
    isolated(f"env/bin/cubin-tool embed {IMAGES / 'basic.sm_90.cubin'} -o kernels.o")
    assert b"basic_sm_90_cubin" in tool.shell("nm", "kernels.o")
    assert "1 passed" in isolated("env/bin/cubin-tool run --device cpu total.json")
    assert "1 ok" in isolated("env/bin/cubin-tool check --arch sm_90 total.json")
    assert "1 passed" in isolated("env/bin/python -m pip install -q pytest && env/bin/pytest --cubin-specs total.json")


@pytest.mark.parametrize("extra", ["cu12", "cu13"])
def test_one_install_gives_kernel_tests(tool, wheel, isolated, extra):
    check_installs_and_works(tool, isolated, f"{wheel}[{extra}]")
    assert "/site-packages/nvidia/" in isolated("env/bin/cubin-tool devices --json")
    isolated("env/bin/python -c 'import cubin_tool; assert cubin_tool.cmake_dir().exists()'")


def test_programs_link_with_its_libraries(tool, wheel, isolated, build_dir):
    isolated(f"{sys.executable} -m venv env && env/bin/pip install --quiet '{wheel}[cu13]'")
    tool.write("project/main.c", '#include <cubin/launcher.h>\n#include "k.h"\nint main(void) { return k_size == 0; }')
    lines = f"""cmake_minimum_required(VERSION 3.20)
        project(user C)
        find_package(cubin CONFIG REQUIRED)
        add_executable(app main.c)
        target_link_libraries(app PRIVATE cubin::c)
        cubin_add_cubin(image SOURCE "{ROOT}/samples/kernels/add_one.cu" ARCHITECTURES 90)
        cubin_embed(app NAME k IMAGE image)"""
    tool.write("project/CMakeLists.txt", lines)
    isolated('PATH="$PWD/env/bin:$PATH" cmake -S project -B out -DCMAKE_IGNORE_PATH=/usr/local/bin')
    isolated("cmake --build out && out/app")

    release = ROOT / "tests" / "compatibility" / "0.1.0"
    isolated(f"g++ {release}/program.o {release}/kernels.o -Lenv/lib -lcubin_launcher")
    assert isolated(f"LD_LIBRARY_PATH=env/lib:{build_dir}/tests/bin/new_driver ./a.out").endswith("refused\n")


@pytest.mark.slow
def test_it_builds_from_a_git_url(tool, isolated):
    # pip 23 refuses a URL without a host here.
    check_installs_and_works(tool, isolated, f"cubin-tool[cu13] @ git+file://localhost{ROOT}")


def test_it_is_small_and_whole(wheel):
    assert wheel.name.endswith("-abi3-manylinux_2_28_x86_64.whl")
    assert wheel.stat().st_size < 10e6
    names = "\n".join(zipfile.ZipFile(wheel).namelist())
    for part in ["bin/cubin-tool", "recorder.so", "libcubin_launcher.a", "cubin/launcher.h", "cubin-config.cmake"]:
        assert part in names
    for part in ["launch-spec.schema.json", "man1/cubin-tool.1", "notices/llvm/", "cubin_tool/py.typed"]:
        assert part in names


def test_it_runs_under_glibc_2_28(tool, wheel, build_dir):
    libraries = next((build_dir / "portable" / "toolchain").glob("*/sysroot/lib64"))
    loader = [libraries / "ld-linux-x86-64.so.2", "--inhibit-cache", "--library-path", libraries]
    assert b"version 2.28" in tool.shell(*loader, libraries / "libc.so.6")
    zipfile.ZipFile(wheel).extractall(tool.directory)
    [root] = tool.directory.glob("*.data/data")
    spec = ROOT / "tests" / "cases" / "pass" / "ptx.json"
    assert b"passed" in tool.shell(*loader, root / "bin" / "cubin-tool", "run", "--device", "cpu", spec)
    for library in [*root.glob("lib/*.so.1"), *root.glob("lib/*/*.so"), *tool.directory.glob("cubin_tool/*.so")]:
        versions = subprocess.check_output(["objdump", "-p", library], text=True).split()
        assert max(int(word.split(".")[1]) for word in versions if word.startswith("GLIBC_2.")) <= 28
        assert not [word for word in versions if word.startswith(("GLIBCXX", "/"))][1:], library
