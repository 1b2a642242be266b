"""The hip device, against tests/fake_hip, a stand-in for the runtime; and the real one's answer with no GPU."""

import json

import pytest
from conftest import IMAGES
from specs import axpy, buffer

GFX90A = IMAGES / "axpy.gfx90a.hsaco"


class StandIn:
    def __init__(self, tool, directory, monkeypatch):
        self.tool, self.directory, self.monkeypatch = tool, directory, monkeypatch
        self.log = tool.directory / "calls.log"
        monkeypatch.setenv("FAKE_HIP_LOG", str(self.log))
        self.use_release(7)

    def use_release(self, release):
        library = self.directory / f"libfake_hip{release}.so"
        if not library.exists():
            pytest.skip("needs HIP's headers")
        self.monkeypatch.setenv("CUBIN_HIP", str(library))

    def fail(self, how):
        self.monkeypatch.setenv("FAKE_HIP_FAIL", how)

    def run(self, spec, device="hip", command="run"):
        return self.tool.reported(command, spec, "--device", device)

    def calls(self, *starts):
        return [line for line in self.log.read_text().splitlines() if line.startswith(starts)]


@pytest.fixture
def hip(tool, build_dir, monkeypatch):
    return StandIn(tool, build_dir / "tests" / "bin", monkeypatch)


@pytest.mark.parametrize("release", [5, 7])
def test_a_launch_gets_its_sizes_and_arguments_in_order(hip, release):
    hip.use_release(release)
    outcome = hip.run(axpy(GFX90A, grid=[16, 2, 3], block=[64, 4, 1], shared=96))
    outcome.expect(0, "hip:0 (Stand-in, gfx90a:sramecc+:xnack-)")
    assert hip.calls("hipInit", "hipSet", "hipStreamCreate", "hipModule") == [
        "hipInit",
        "hipSetDevice 0",
        "hipStreamCreate",
        "hipModuleLoadData",
        "hipModuleGetFunction axpy",
        "hipModuleLaunchKernel grid 16 2 3 block 64 4 1 shared 96",
        "hipModuleUnload",
    ]


def test_thorough_runs_a_case_at_most_ten_times_and_says_what_it_leaves_out(hip):
    outcome = hip.tool.reported("run", axpy(GFX90A), "--device", "hip", "--thorough", "--strict")
    outcome.expect(0, "guard pages are not supported on AMD GPUs")
    assert 1 < len(hip.calls("hipModuleLaunchKernel")) <= 10


def test_wrong_results_are_found(hip):
    assert hip.run(axpy(GFX90A, grid=15)).kinds == ["unwritten"]
    assert hip.run(axpy(GFX90A, args=[{"f32": 3}, "x", "b", "y", {"i32": 1024}])).kinds == ["mismatch"]
    assert hip.run(axpy(GFX90A, grid=17, args=[{"f32": 2}, "x", "b", "y", {"i32": 1025}])).kinds == ["overrun"]


def test_a_sweep_holds_on_to_nothing_more_for_each_case(hip):
    spec = {**axpy(GFX90A), "sweep": {"copy": list(range(20))}}
    spec["buffers"]["b"]["memory"] = "pinned"
    hip.run(spec).expect(0, "20 passed")
    counts = [len(hip.calls(name)) for name in ("hipMalloc", "hipHostMalloc", "hipModuleLoadData", "hipModuleUnload")]
    assert counts == [2, 1, 20, 20]


def test_a_cooperative_launch_needs_a_runtime_that_has_it(hip):
    hip.run(axpy(GFX90A, cooperative=True)).expect(0)
    assert hip.calls("hipModuleLaunch") == ["hipModuleLaunchCooperativeKernel grid 16 1 1 block 64 1 1 shared 0"]
    hip.use_release(5)
    hip.run(axpy(GFX90A, cooperative=True)).expect(3, "has no cooperative launches")


@pytest.mark.hiprtc
def test_source_is_compiled_for_each_gpu_and_its_variables_are_set(hip):
    buffers = {"v": buffer("i32", 4, symbol="v", init="i", expect="i")}
    code = '__device__ int v[4]; extern "C" __global__ void k() {}'
    spec = {"module": {"code": code}, "buffers": buffers, "launches": [{"kernel": "k", "grid": 1, "block": 1}]}
    cases = hip.run({**spec, "sweep": {"copy": [1, 2]}}, "hip:all").expect(0).cases
    assert {case["device"] for case in cases} == {"hip:0", "hip:1"}
    assert hip.calls("hipModuleGetGlobal") == ["hipModuleGetGlobal v"] * 2
    hip.tool("compile", hip.tool.write("k.hip", code), "-o", "k.hsaco", "-v").expect(0, "gfx90a:sramecc+:xnack-")


@pytest.mark.parametrize(
    ("failure", "code", "phrase"),
    [
        ("hipInit:100", 3, "sees no AMD GPU"),
        ("hipDeviceGetAttribute:1", 3, "cannot query the GPU"),
        ("hipStreamCreate:1", 3, "cannot create a stream"),
        ("hipMalloc:2", 3, "buffer b: the GPU has no room for 4096 bytes"),
        ("hipModuleLoadData:200", 2, "axpy.gfx90a.hsaco: cannot load the code object"),
        ("hipModuleGetFunction:500", 3, "cannot find the kernel axpy"),
        ("hipMemcpyAsync:1", 3, "cannot copy to the GPU"),
        ("hipStreamSynchronize:1", 3, "cannot copy to the GPU"),
        ("hipModuleLaunchKernel:701", 3, "cannot launch the kernel"),
        ("launch:700", 1, "axpy: the GPU stopped it: hipErrorIllegalAddress (700)"),
        ("launch:999", 1, "the GPU stopped it"),
        ("launch:abort", 1, "Memory access fault by GPU"),
        ("launch:hang", 1, "axpy was still running after 0.5 s"),
    ],
)
def test_each_failure_is_told_and_costs_one_case(hip, failure, code, phrase):
    hip.fail(failure)
    outcome = hip.run({**axpy(GFX90A), "timeout": 0.5, "sweep": {"copy": [1, 2]}}).expect(code, phrase)
    assert len(outcome.problems) == 2


def test_devices_requirements_and_limits_are_the_gpus(hip):
    devices = json.loads(hip.tool("devices", "--json").expect(0).stdout)["devices"]
    found = [(it["name"], it["arch"], it["multiprocessors"], it["memory"]) for it in devices if it["id"][:3] == "hip"]
    assert found == [("Stand-in", "gfx90a:sramecc+:xnack-", 104, 2**32), ("gfx1030", "gfx1030", 104, 2**32)]
    hip.run(axpy(GFX90A), "hip:1").expect(3, "no image runs on gfx1030")
    hip.run(axpy(GFX90A), "hip:2").expect(3, "there is no hip:2")
    hip.run(axpy(GFX90A, block=[1, 1, 257])).expect(3, "[1024, 512, 256]")
    hip.run({**axpy(GFX90A), "requires": {"sm": 50}}).expect(77, "it requires sm_50, and the device is gfx90a")
    hip.run({**axpy(GFX90A), "requires": {"device": "hip"}}).expect(0)


def test_bench_times_with_events(hip):
    [timing] = hip.run(axpy(GFX90A), command="bench").expect(0).cases[0]["timings"]
    assert (timing["cold_us"], timing["hot_us"]) == pytest.approx((250, 250 / 8))
    assert len(hip.calls("hipEventCreate")) == len(hip.calls("hipEventDestroy")) == 2


def test_bench_fails_a_kernel_that_goes_wrong_on_its_eleventh_launch(hip, monkeypatch):
    monkeypatch.setenv("FAKE_HIP_WORKS", "10")
    hip.run(axpy(GFX90A)).expect(0)
    outcome = hip.run(axpy(GFX90A), command="bench").expect(
        1, "after timing: all 1024 elements of y were never written"
    )
    assert "timings" not in outcome.cases[0]
    assert hip.run({**axpy(GFX90A), "allow": ["stateful"]}, command="bench").expect(0).cases[0]["timings"]


@pytest.mark.parametrize(("repeat", "kernels"), [(1, ["axpy"]), (3, ["axpy", "(all)"])])
def test_bench_passes_a_kernel_that_accumulates(hip, repeat, kernels):
    spec = axpy(GFX90A, args=[{"f32": 2}, "x", "y", "y", {"i32": 1024}], repeat=repeat)
    spec["buffers"]["y"].update(init=1, expect=f"{repeat} * 2 * x[i] + 1")
    assert [timing["kernel"] for timing in hip.run(spec, command="bench").expect(0).cases[0]["timings"]] == kernels


def test_only_a_run_that_passes_replaces_its_baseline(hip):
    command = ["bench", hip.tool.write("spec.json", axpy(GFX90A)).name, "--device", "hip"]
    report = json.loads(hip.tool(*command, "--json", "-").expect(0).stdout)
    for cold_us, code, afterwards in ((100, 1, 100), (1000, 0, 250)):
        report["cases"][0]["timings"][0]["cold_us"] = cold_us
        baseline = hip.tool.write("base.json", report)
        hip.tool(*command, "--baseline", "base.json", "--json", baseline).expect(code)
        assert json.loads(baseline.read_text())["cases"][0]["timings"][0]["cold_us"] == afterwards
    report["cases"].append({**report["cases"][0], "name": "another"})
    kept = hip.tool.write("base.json", report).read_text()
    hip.tool(*command, "--baseline", "base.json", "--json", baseline).expect(0, "left as it was")
    assert baseline.read_text() == kept
    hip.tool(*command, "--baseline", "base.json", "--junit", "base.json").expect(2, "would be overwritten")


@pytest.mark.hiprtc
def test_bench_keeps_each_modules_warnings_apart(hip):
    spec = {**axpy(GFX90A), "assert": ["max(sqrt(5 - final.x[k]) for k in range(9)) > 0"]}
    outcome = hip.tool.reported("bench", spec, "--device", "hip", "--against", IMAGES.parent / "kernels" / "axpy.hip")
    [warning] = outcome.expect(0).cases[0]["warnings"]
    assert warning["message"].startswith("`max(")


@pytest.mark.hiprtc
@pytest.mark.no_gpu
def test_the_real_runtime_says_that_there_is_no_gpu(tool):
    tool.reported("run", axpy(GFX90A), "--device", "hip").expect(3, "libamdhip64.so", "sees no AMD GPU: hipError")
    tool("devices").expect(0, "hip is not available", "compiles for AMD GPUs")


def test_a_missing_runtime_is_named(tool, monkeypatch):
    monkeypatch.setenv("CUBIN_HIP", "/absent")
    tool.reported("run", axpy(GFX90A), "--device", "hip").expect(3, "install ROCm", "/absent")
