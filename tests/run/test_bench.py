"""`cubin-tool bench`. The kernels spin for a time that they are given, so no test depends on the GPU's speed."""

import json

import pytest
from conftest import CASES, ROOT
from specs import add_one, buffer, kernel

SPIN = """
__device__ void spin(unsigned long long microseconds) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  while (now - start < 1000 * microseconds);
}
extern "C" __global__ void set(int* value, int number) { *value = number; }
// Traps unless it finds the value that the case gives it.
extern "C" __global__ void use_up(int* value, int number) {
  if (*value != number) __trap();
  spin(FACTOR * *value);
  *value = RESULT;
}
"""


def spinning(tool, name="spin.cu", factor=1, result=0):
    tool.write(name, f"#define FACTOR {factor}\n#define RESULT {result}\n{SPIN}")
    launch = {"grid": 1, "block": 1, "args": ["value", {"i32": "n"}], "bytes": 4000, "flops": 2000}
    return {
        "module": name,
        "sweep": {"n": [200]},
        "buffers": {"value": buffer("i32", 1, init="n", expect=0)},
        "launches": [{"kernel": "use_up", **launch}],
    }


def bench(tool, spec, *options):
    return tool.reported("bench", spec, *options)


@pytest.mark.gpu
def test_every_sample_starts_from_what_the_launches_before_it_left(tool):
    spec = spinning(tool)
    [use_up] = spec["launches"]
    spec["launches"] = [use_up, {**use_up, "kernel": "set", "repeat": 2}, use_up]
    outcome = bench(tool, spec).expect(0, "Cold us", "GB/s", "Of peak", "GFLOP/s")
    timings = outcome.cases[0]["timings"]
    assert [timing["kernel"] for timing in timings] == ["use_up", "set", "use_up", "(all)"]
    for timing, least in zip(timings, [190, 0, 190, 380], strict=True):
        assert min(timing["cold_us"], timing["hot_us"]) > least
    assert timings[3]["bytes_per_second"] == pytest.approx(4 * 4000 / timings[3]["cold_us"] * 1e6, rel=1e-3)
    keys = json.loads((ROOT / "schemas" / "run-report.schema.json").read_text())["$defs"]["timing"]["properties"]
    assert set(timings[0]) <= set(keys)


@pytest.mark.gpu
def test_a_loop_is_timed_whole_and_in_its_first_iteration(tool):
    spec = spinning(tool)
    use_up = {**spec["launches"][0], "args": ["value", {"i32": "n + t"}]}
    body = [{"fill": "value", "value": "n + t"}, use_up, {"fill": "value", "value": 7}, {**use_up, "kernel": "set"}]
    spec["launches"] = [{"for": "t in range(3)", "launches": body}, {**use_up, "args": ["value", {"i32": "n + 2"}]}]
    timings = bench(tool, spec).expect(0).cases[0]["timings"]
    assert [timing["kernel"] for timing in timings] == ["use_up [t=0]", "set [t=0]", "use_up", "(all)"]
    for timing, least in zip(timings, [190, 0, 190, 760], strict=True):
        assert min(timing["cold_us"], timing["hot_us"]) > least


@pytest.mark.gpu
def test_best_names_the_quickest_case_that_passes(tool):
    spec = spinning(tool)
    spec["sweep"] = {"n": [100, 0, 400], "m": [1, 2]}
    spec["assert"] = "n != 0 and m == 1"
    bench(tool, spec, "--best", "n").expect(1, "none passed", "n=400: ")
    first, second = json.loads((tool.directory / "report.out").read_text())["best"]
    assert (first["for"], first["choice"], first["name"]) == ({"m": "1"}, {"n": "100"}, "spec[m=1,n=100]")
    assert second == {"spec": "spec.json", "for": {"m": "2"}}


@pytest.mark.parametrize(("names", "message"), [("N", "no case has a swept name `N`"), ("n,", "takes swept names")])
def test_best_takes_swept_names(tool, names, message):
    bench(tool, spinning(tool), "--best", names).expect(2, message)


@pytest.mark.gpu
def test_a_wrong_kernel_is_not_timed(tool):
    assert "timings" not in bench(tool, spinning(tool, result=1)).expect(1, "mismatch").cases[0]
    spinning(tool, "wrong.cu", result=1)
    assert (
        "timings"
        not in bench(tool, spinning(tool), "--against", "wrong.cu").expect(1, "with the other module").cases[0]
    )


@pytest.mark.gpu
def test_the_results_are_checked_again_after_timing(tool):
    buffers = {"y": buffer("i32", 1, expect=1)}
    spec = kernel("int* y", "if (++calls <= 10) *y = 1;", buffers, prelude="__device__ int calls;", block=1)
    assert "timings" not in bench(tool, spec).expect(1, "after timing", "never written").cases[0]
    bench(tool, {**spec, "allow": ["stateful"]}).expect(0)


@pytest.mark.gpu
def test_kernels_that_accumulate_in_variables_pass_after_timing(tool):
    """`total` is a buffer, so it starts afresh. `pending` is right only after as many `add`s as `take`s."""
    code = """__device__ int total = 5, pending;
        __global__ void add() { ++pending; }
        __global__ void take(int* y) { *y += pending--; ++total; }"""
    spec = {
        "module": {"code": code},
        "buffers": {"y": buffer("i32", 1, init=2, expect=3), "sum": buffer("i32", 1, symbol="total", expect=6)},
        "launches": [
            {"kernel": "add", "grid": 1, "block": 1},
            {"kernel": "take", "grid": 1, "block": 1, "args": ["y"]},
        ],
    }
    assert len(bench(tool, spec).expect(0).cases[0]["timings"]) == 3


@pytest.mark.gpu
def test_against_times_the_other_module_too(tool):
    spinning(tool, "slow.cu", factor=5)
    [timing] = bench(tool, spinning(tool), "--against", "slow.cu").expect(0, "Speed-up").cases[0]["timings"]
    assert timing["against"]["hot_us"] > 950


@pytest.mark.gpu
def test_the_baseline_is_a_gate(tool):
    tool.write("spec.json", spinning(tool))
    tool("bench", "spec.json", "--json", "base.json").expect(0)
    report = json.loads((tool.directory / "base.json").read_text())
    report["cases"][0]["timings"][0].update(cold_us=1e6, hot_us=100, noise=0)
    tool.write("base.json", report)
    assert bench(tool, spinning(tool), "--baseline", "base.json").expect(1, "us hot, and took 100.00").kinds == [
        "slower"
    ]
    bench(tool, spinning(tool), "--baseline", "base.json", "--threshold", "100000%").expect(0, "Over baseline")


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["cooperative", "cluster", "globals", "pinned", "tensor_map", "triton_matmul"])
def test_every_kind_of_launch_can_be_timed(tool, name):
    outcome = bench(tool, CASES / "pass" / f"{name}.json")
    if outcome.code == 77:
        pytest.skip("needs a later GPU")
    assert all(timing["hot_us"] > 0 for timing in outcome.expect(0).cases[0]["timings"])


@pytest.mark.parametrize(
    ("options", "code", "phrase"),
    [
        (["--device", "cpu"], 3, "needs a GPU"),
        (["--device", "cuda:all"], 2, "one GPU"),
        (["--threshold", "5"], 2, "goes with --baseline"),
        (["--baseline", "other.json", "--threshold", "fast"], 2, "a percentage"),
        (["--baseline", "spec.json"], 2, "not a report"),
        (["--baseline", "other.json"], 2, "timings for none of these cases"),
        pytest.param([], 3, "no NVIDIA driver", marks=pytest.mark.no_gpu),
    ],
)
def test_refusals(tool, options, code, phrase):
    tool.write("other.json", {"version": 1, "cases": [{"name": "spec", "spec": "elsewhere/spec.json", "timings": []}]})
    bench(tool, add_one(), *options).expect(code, phrase)
