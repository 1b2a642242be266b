"""What each release made, and users may have kept, works with this one. compatibility/make-release adds a release."""

import json
import os
import platform

import pytest
from conftest import ROOT, TESTS

pytestmark = pytest.mark.parametrize(
    "release", [path for path in (TESTS / "compatibility").iterdir() if path.is_dir()], ids=lambda path: path.name
)
on_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the objects are for x86-64")


@on_x86_64
@pytest.mark.parametrize("form", ["program.o", "program.cpp"])
@pytest.mark.parametrize("is_embedded_again", [False, True])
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
def test_its_symbols_are_still_exported(tool, build_dir, release):
    libraries = sorted((build_dir / "lib").glob("libcubin_*.so"))
    if len(libraries) < 3:
        pytest.skip("needs launcher_runtime, and so CUDA 12.8")
    exported = tool.shell("nm", "-D", "--defined-only", "--format=just-symbols", *libraries).decode().split()
    assert set((release / "symbols.txt").read_text().split()) - set(exported) == set()


def test_its_object_can_be_read(tool, release):
    tool("inspect", release / "kernels.o").expect(0, "add_one")


def test_its_spec_gives_the_same_data_and_report(run, tool, release):
    [case] = run(release / "spec.json", "--dump", "data").expect(0).cases
    kept = sorted((release / "data").rglob("*.npy"))
    assert len(kept) >= 8
    for path in kept:
        assert (tool.directory / path.relative_to(release)).read_bytes() == path.read_bytes(), path.name

    report = json.loads((release / "report.json").read_text())
    schema = json.loads((ROOT / "schemas" / "run-report.schema.json").read_text())
    pytest.importorskip("jsonschema").validate(report, schema)
    [before] = report["cases"]
    assert before.keys() <= case.keys()
    assert all(case[key] == before[key] for key in ("name", "status", "problems", "warnings"))


def test_its_baseline_still_gates(tool, build_dir, release):
    stand_in = build_dir / "tests" / "bin" / "libfake_hip7.so"
    if not stand_in.exists():
        pytest.skip("needs HIP's headers")
    command = ["bench", "timed.json", "--device", "hip", "--baseline", "baseline.json", "--strict"]
    tool(*command, cwd=release, env={**os.environ, "CUBIN_HIP": str(stand_in)}).expect(0, "1.00x 1.00x")
