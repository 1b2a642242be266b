"""What each release made, and users may have kept, works with this one. compatibility/make-release adds a release."""

import json
import os
import platform
import sys

import pytest
from conftest import ROOT, TESTS

HERE = TESTS / "compatibility"
on_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the objects are for x86-64")


def releases_with(name):
    releases = sorted(path.parent for path in HERE.glob(f"*/{name}"))
    return pytest.mark.parametrize("release", releases, ids=lambda path: path.name)


def assert_same_dumps(tool, release, folder):
    kept = sorted((release / folder).rglob("*.npy"))
    assert len(kept) >= 8
    for path in kept:
        assert (tool.directory / path.relative_to(release)).read_bytes() == path.read_bytes(), path.name


@on_x86_64
@pytest.mark.parametrize("form", ["program.o", "program.cpp"])
@pytest.mark.parametrize("is_embedded_again", [False, True])
@releases_with("program.o")
def test_its_program_runs(tool, build_dir, release, form, is_embedded_again):
    data = release / "kernels.o"
    if is_embedded_again:
        data = tool.directory / "kernels.o"
        tool("embed", f"kernels={release / 'basic.ptx'}", "-o", data).expect(0)
    includes = [f"-I{ROOT}/lib/{module}/include" for module in ("launcher", "support")]
    tool.shell("g++", "-std=c++17", *includes, release / form, data, f"-L{build_dir}/lib", "-lcubin_launcher")
    libraries = f"{build_dir}/lib:{build_dir}/tests/bin/new_driver"
    sizes = [(release / name).stat().st_size for name in ("basic.ptx", "axpy.gfx90a.hsaco")]
    assert tool.shell("./a.out", env={"LD_LIBRARY_PATH": libraries}).decode().splitlines() == [
        f"{sizes[0]} and {sizes[1]} bytes",
        "Older, sm_80, 10 multiprocessors",
        "k: 1024 threads, 60 blocks",
        "refused",
    ]


@on_x86_64
@pytest.mark.parametrize("form", ["program.c.o", "program.c"])
@releases_with("program.c.o")
def test_its_c_program_runs(tool, build_dir, release, form):
    includes = [f"-I{ROOT}/lib/c_api/include", f"-I{build_dir}/include"]
    tool.shell("gcc", *includes, release / form, release / "kernels.o", f"-L{build_dir}/lib", "-lcubin_c")
    printed = tool.shell("./a.out", env={"LD_LIBRARY_PATH": f"{build_dir}/lib:{build_dir}/tests/bin/new_driver"})
    assert printed.decode().splitlines() == ["Older, sm_80, 10 multiprocessors", "k: 1024 threads", "refused"]


@releases_with("python-names.txt")
def test_its_python_names_are_still_there(tool, package_environment, release):
    names = tool.shell(sys.executable, HERE / "python_names.py", env=package_environment).decode().splitlines()
    assert set((release / "python-names.txt").read_text().splitlines()) - set(names) == set()


@on_x86_64
@releases_with("symbols.txt")
def test_its_symbols_are_still_exported(tool, build_dir, release):
    libraries = sorted((build_dir / "lib").glob("libcubin_*.so"))
    if len(libraries) < 3:
        pytest.skip("needs launcher_runtime, and so CUDA 12.8")
    exported = tool.shell("nm", "-D", "--defined-only", "--format=just-symbols", *libraries).decode().split()
    assert set((release / "symbols.txt").read_text().split()) - set(exported) == set()


@releases_with("kernels.o")
def test_its_object_can_be_read(tool, release):
    tool("inspect", release / "kernels.o").expect(0, "add_one")


@releases_with("spec.json")
def test_its_spec_gives_the_same_data_and_report(run, tool, release):
    [case] = run(release / "spec.json", "--dump", "data").expect(0).cases
    assert_same_dumps(tool, release, "data")

    report = json.loads((release / "report.json").read_text())
    schema = json.loads((ROOT / "schemas" / "run-report.schema.json").read_text())
    pytest.importorskip("jsonschema").validate(report, schema)
    [before] = report["cases"]
    assert before.keys() <= case.keys()
    assert all(case[key] == before[key] for key in ("name", "status", "problems", "warnings"))


@releases_with("baseline.json")
def test_its_baseline_still_gates(tool, build_dir, release):
    stand_in = build_dir / "tests" / "bin" / "libfake_hip7.so"
    if not stand_in.exists():
        pytest.skip("needs HIP's headers")
    command = ["bench", "timed.json", "--device", "hip", "--baseline", "baseline.json", "--strict"]
    tool(*command, cwd=release, env={**os.environ, "CUBIN_HIP": str(stand_in)}).expect(0, "1.00x 1.00x")


@releases_with("arrays.json")
def test_its_lets_records_and_permutations_have_the_same_data(run, tool, release):
    run(release / "arrays.json", "--dump", "arrays").expect(0)
    assert_same_dumps(tool, release, "arrays")


@releases_with("audit.json")
def test_its_audit_baseline_still_gates(tool, release):
    gate = ["audit", "basic.fatbin", "--baseline", release / "audit.json", "--threshold", "0%"]
    assert tool(*gate, cwd=release).expect(0).stderr == ""
    tool.write("k.cu", 'extern "C" __global__ void add_one(float* y) { *y = sinf(*y); }')
    tool("compile", "k.cu", "--arch", "sm_90", "-o", "basic.fatbin").expect(0)
    tool(*gate).expect(1, "add_one: code_size grew")


@releases_with("capture")
def test_its_captures_still_replay(run, release):
    assert len(run(release / "capture", "--strict").expect(0).cases) == 4


@releases_with("records")
def test_its_records_still_give_captures(tool, release):
    tool("capture", "-o", "again", "--records", release / "records", "--device", "cpu").expect(0, "4 exact")
