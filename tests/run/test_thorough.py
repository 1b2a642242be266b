"""run --thorough, --deterministic and --no-races; poison in a GPU's shared memory; running under compute-sanitizer."""

import re
import shlex

import numpy as np
import pytest
from specs import add_one, buffer, kernel


@pytest.fixture
def run_on_cpu(tool):
    return lambda spec, *options: tool.reported("run", spec, "--device", "cpu", *options)


@pytest.fixture(params=["host", "device"])
def any_data(request, monkeypatch):
    monkeypatch.setenv("CUBIN_TOOL_DATA", request.param)


def warnings_of(outcome):
    return [warning["kind"] for warning in outcome.cases[0]["warnings"]]


def repeat_command(outcome):
    return shlex.split(re.search(r"repeat: (.*)", outcome.stdout)[1])[1:]


def test_a_right_kernel_passes_and_prints_once(run):
    spec = kernel("int* y", r'y[t] = t; if (t == 0) printf("hello\n");', {"y": buffer("i32", expect="i")})
    case = run(spec, "--thorough", "--strict").expect(0).cases[0]
    assert (case["output"], "notes" in case) == ("hello\n", False)


def test_no_races_is_accepted_on_any_device_but_not_with_races(run, tool):
    assert "--no-races" in repeat_command(run(add_one(y={"expect": 5}), "--no-races").expect(1))
    tool("run", "spec.json", "--races", "--no-races").expect(2, "contradict")


# Orders


def tickets(top=None, **y):
    """y lists the block's warps in the order in which they ran."""
    buffers = {"next": buffer("i32", 1, init=0, mutable=True), "y": buffer("i32", **y)}
    return kernel("int* next, int* y", "if (t % 32 == 0) y[atomicAdd(next, 1)] = t / 32;", buffers, block=1024, top=top)


def test_a_kernel_that_needs_ascending_order_fails(run_on_cpu, tool):
    run_on_cpu(tickets(expect="i")).expect(0)
    outcome = run_on_cpu(tickets(expect="i"), "--thorough", "--dump", "out")
    outcome.expect(1, "--thorough found this with blocks, warps and lanes in descending order")
    assert list(np.load(tool.directory / "out" / "spec" / "y.npy")) != list(range(32))
    assert tool(*repeat_command(outcome)).stdout == outcome.stdout


def test_a_random_order_comes_from_the_seed_in_the_repeat_command(run_on_cpu, tool):
    in_order = "all(abs(final.y[j + 1] - final.y[j]) == 1 for j in range(31))"
    spec = tickets({"seed": 7, "assert": [in_order]})
    outcome = run_on_cpu(spec, "--thorough", "--dump", "a").expect(1, "in a random order", "--seed 7")
    assert tool(*repeat_command(outcome), "--dump", "b").stdout == outcome.stdout
    assert repeat_command(run_on_cpu(spec, "--thorough", "--seed", 8, "--dump", "c")).count("--seed") == 1
    a, b, c = (list(np.load(tool.directory / name / "spec" / "y.npy")) for name in "abc")
    assert a == b != c


def atomic_sum(type_name, c_type):
    buffers = {
        "x": buffer(type_name, 1024, init={"uniform": [1, 100]}),
        "y": buffer(type_name, init=0, expect="sum(x[32 * j + i] for j in range(32))"),
    }
    return kernel(f"const {c_type}* x, {c_type}* y", "atomicAdd(y + t % 32, x[t]);", buffers, block=1024)


def test_deterministic_finds_a_float_sum_by_atomics_on_the_cpu_device(run_on_cpu):
    run_on_cpu(atomic_sum("f32", "float"), "--thorough", "--strict").expect(0)
    outcome = run_on_cpu(atomic_sum("f32", "float"), "--deterministic").expect(1, "--deterministic found this with")
    assert outcome.kinds == ["nondeterministic"]


def test_deterministic_says_what_the_cpu_device_leaves_unproven(run_on_cpu):
    spec = {**atomic_sum("i32", "int"), "sweep": {"unused": [1, 2, 3]}}
    outcome = run_on_cpu(spec, "--deterministic", "--strict").expect(0, "and 2 more")
    assert outcome.stdout.count("does not prove that a GPU") == 1
    assert all("does not prove" in case["notes"][0]["message"] for case in outcome.cases)


def test_deterministic_warns_if_there_is_nothing_to_compare(run):
    spec = kernel("const int*", "", {"x": buffer("i32", init=1)})
    run(spec, "--deterministic").expect(0, "warning (vacuous): --deterministic proves nothing")


# Small poison


@pytest.mark.parametrize(
    ("body", "poison"),
    [
        ("atomicMin(y + t, 5);", "0"),
        ("y[t] = flags[t] == 1 ? 0 : 5;", "1"),
    ],
)
def test_small_poison_finds_what_large_poison_hides(run, any_data, body, poison):
    spec = kernel("unsigned* y, unsigned* flags", body, {"y": buffer("u32", expect=5), "flags": buffer("u32")})
    run(spec, "--no-races").expect(0)
    outcome = run(spec, "--no-races", "--thorough").expect(1, f"found this with {poison} in place of poison")
    assert outcome.kinds == ["mismatch"]


def test_an_output_that_equals_small_poison_is_not_unwritten(run, any_data):
    buffers = {"y": buffer("f32", expect="final.z[i]", where="i < 30"), "z": buffer("f32", expect="i % 2")}
    run(kernel("float* y, float* z", "z[t] = t % 2; if (t < 30) y[t] = t % 2;", buffers), "--thorough").expect(0)


def test_an_output_that_equals_large_poison_by_chance_is_not_unwritten(run):
    buffers = {"y": buffer("u8", 1024, expect="64 + i % 128")}
    run(kernel("unsigned char* y", "y[t] = 64 + t % 128;", buffers, block=1024), "--thorough").expect(0)


# Variables


def counting(later_runs, **buffers):
    body = f"y[t] = 1; __syncthreads(); if (t == 0 && runs++ != 0) {{ {later_runs} }}"
    buffers = {"y": buffer("i32", expect=1), **buffers}
    return kernel("int* y", body, buffers, ["y"], prelude="__device__ volatile int runs;")


@pytest.mark.parametrize(("later_runs", "kind"), [("y[0] = 2;", "mismatch"), ("__trap();", "fault")])
def test_a_kernel_that_passes_only_once_is_a_warning(run, later_runs, kind):
    assert warnings_of(run(counting(later_runs), "--repeat", 2).expect(0)) == []
    outcome = run(counting(later_runs), "--thorough").expect(0, "only the first run passes", f"{kind}: ")
    assert warnings_of(outcome) == ["stateful"]
    assert run(counting(later_runs), "--thorough", "--strict").expect(1).kinds == ["stateful"]


def test_a_kernel_that_hangs_the_second_time_is_a_warning(run_on_cpu):
    outcome = run_on_cpu(counting("while (runs != 0) runs = runs | 1, y[0] += 1;"), "--thorough", "--timeout", 1)
    assert warnings_of(outcome.expect(0)) == ["stateful"]


def test_the_other_variations_and_cases_still_run_after_a_fault_that_is_a_warning(run):
    spec = counting("__trap();")
    spec["module"]["code"] = spec["module"]["code"].replace("y[t] = 1;", "atomicMin((unsigned*)y + t, 1);")
    outcome = run({**spec, "sweep": {"unused": [1, 2]}}, "--thorough", "--no-races").expect(1, "0 in place of poison")
    assert (outcome.kinds, warnings_of(outcome)) == (["mismatch"] * 2, ["stateful"])


@pytest.mark.parametrize("keys", [{}, {"init": 0}])
def test_a_variable_that_is_a_buffer_starts_afresh(run, keys):
    run(counting("y[0] = 2;", runs=buffer("i32", 1, symbol="runs", expect=1, **keys)), "--thorough", "--strict").expect(
        0
    )


# Guard pages


def straying(access, **more):
    buffers = {"a": buffer("i32", 20, init=1), "b": buffer("i32", 20, init=1), "y": buffer("i32", expect=1), **more}
    body = f"y[t] = 1; if (t == 0) {{ {access} }}"
    return kernel("volatile int* a, volatile int* b, int* y" + ", volatile int* c" * len(more), body, buffers)


READ = "if ({} == 0x12345678) y[0] = 2;"


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("access", "name", "phrase"),
    [
        (READ.format("a[20]"), "a", "past the end of a, which has 20 elements"),
        (READ.format("b[20]"), "b", "past the end of b"),
        (READ.format("b[-1]"), "b", "before the start of b"),
        ("y[20000] = 1;", "y", "past the end of y"),
    ],
)
def test_a_stray_access_faults_and_is_traced_to_its_buffer(run_on_gpu, access, name, phrase):
    run_on_gpu(straying(access)).expect(0)
    outcome = run_on_gpu(straying(access), "--thorough").expect(1, phrase, "found this with unmapped memory")
    assert (outcome.kinds, outcome.problems[1]["buffer"]) == (["fault", "overrun"], name)


@pytest.mark.gpu
def test_an_empty_buffer_has_guard_pages_and_a_pinned_one_has_none(run_on_gpu):
    run_on_gpu(straying("", c=buffer("i32", 0, init=1)), "--thorough", "--strict").expect(0)
    run_on_gpu(straying(READ.format("c[0]"), c=buffer("i32", 0, init=1)), "--thorough").expect(1, "the end of c")
    run_on_gpu(straying("y[0] = c[0];", c=buffer("i32", 1, init=1, memory="pinned")), "--thorough").expect(0)


@pytest.mark.gpu
def test_a_kernel_may_rely_on_the_alignment_of_256_bytes(run_on_gpu):
    run_on_gpu(straying("y[0] += (size_t)a % 256;"), "--thorough", "--strict").expect(0)
    check = "if ((size_t)a % 256 != 0) __trap();"
    run_on_gpu(straying(check), "--thorough", "--strict").expect(0, "note (spec)", "only 16 bytes")
    run_on_gpu(straying(check + READ.format("b[-1]")), "--thorough").expect(1, "before the start of b")


@pytest.mark.gpu
def test_data_kernels_fill_buffers_that_end_at_guard_pages(run_on_gpu, monkeypatch):
    monkeypatch.setenv("CUBIN_TOOL_DATA", "device")
    buffers = {"x": buffer("f64", 29, init={"uniform": [1, 2]}), "y": buffer("f64", 29, expect="x[i]")}
    outcome = run_on_gpu(kernel("double* x, double* y", "y[t] = x[t];", buffers, block=29), "--thorough").expect(0)
    assert outcome.cases[0]["filled_on_device"]
    assert "notes" not in outcome.cases[0]


@pytest.mark.gpu
def test_compute_sanitizer_sees_a_read_just_past_a_buffer(tool):
    def sanitized(access):
        sanitizer = ["compute-sanitizer", "--target-processes", "all", "--padding", 256, "--error-exitcode", 1]
        spec = tool.write("spec.json", straying(access))
        return tool.attempt(*sanitizer, tool.path, "run", spec, "--device", "cuda", text=True)

    clean = sanitized("")
    if "not supported" in clean.stdout:
        pytest.skip("compute-sanitizer does not work on this machine")
    assert (clean.returncode, "no guards under compute-sanitizer" in clean.stdout) == (0, True), clean.stdout
    for index in (20, -1):
        done = sanitized(READ.format(f"b[{index}]"))
        assert (done.returncode, "Invalid __global__ read" in done.stdout) == (1, True), done.stdout


# Shared memory


@pytest.mark.gpu
@pytest.mark.parametrize("c_type", ["__half", "__nv_bfloat16", "float", "double"])
@pytest.mark.parametrize(
    ("use", "options"),
    [("1 + (t > 99) * unset", []), ("fmax(1.0, unset)", ["--thorough"]), ("fmin(1.0, unset)", ["--thorough"])],
)
def test_shared_memory_holds_poison_in_every_block(run_on_gpu, c_type, use, options):
    body = f"extern __shared__ {c_type} s[]; double unset = s[4000 + t]; y[blockIdx.x * 32 + t] = {use};"
    prelude = "#include <cuda_bf16.h>\n#include <cuda_fp16.h>"
    spec = kernel("double* y", body, {"y": buffer("f64", 32000, expect=1)}, prelude=prelude, grid=1000, shared=40000)
    assert run_on_gpu(spec, *options).expect(1).problems[0]["count"] == 32000


@pytest.mark.gpu
def test_poison_in_shared_memory_does_not_end_the_overlap_of_a_dependent_launch(run_on_gpu):
    code = """
        __global__ void first(volatile float* flag, float* y) {
          asm volatile("griddepcontrol.launch_dependents;");
          for (int tries = 0; tries < 1000 && *flag == 0; ++tries) __nanosleep(1000000);
          y[0] = *flag;
        }
        __global__ void second(volatile float* flag, float* y) {
          __shared__ volatile float s[1];
          *flag = 1;
          asm volatile("griddepcontrol.wait;");
          y[1] = s[0] != s[0];
        }"""
    launch = {"grid": 1, "block": 1, "args": ["flag", "y"]}
    spec = {
        "module": {"code": code},
        "requires": {"sm": 90},
        "buffers": {"flag": buffer("f32", 1, init=0, mutable=True), "y": buffer("f32", 2, init=0, expect=1)},
        "launches": [{"kernel": "first", **launch}, {"kernel": "second", "dependent": True, **launch}],
    }
    outcome = run_on_gpu(spec)
    assert outcome.cases[0]["status"] in ("pass", "skip"), outcome.text
