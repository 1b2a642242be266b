"""What every device must do, in source that suits either vendor. Without an AMD GPU, its cases are still compiled."""

import pytest
from conftest import CASES
from specs import buffer, kernel

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu), pytest.param("hip", marks=pytest.mark.amd_gpu)]


def with_code(code, buffers, *launches):
    return {
        "module": {"code": code},
        "buffers": buffers,
        "launches": [{"grid": 1, "block": 32, **it} for it in launches],
    }


FIELDS = [{"i8": -3}, {"f64": 0.5}, "x"]
PASSING = {
    "geometry": kernel(
        "int* y",
        """const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
        y[((block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x + t] = blockIdx.z * 100 + t;""",
        {"y": buffer("i32", [4, 3, 2, 7, 6, 5], expect="i0 * 100 + i5")},
        grid=[2, 3, 4],
        block=[5, 6, 7],
    ),
    "arguments": kernel(
        "bool on, Mixed m, short s, const float* none, int64_t big, double* y",
        "y[t] = on + m.small + m.real + m.x[t] + s + (none == nullptr) + big;",
        {"x": buffer("i32", init="i"), "y": buffer("f64", expect="1 - 3 + 0.5 + i + 7 + 1 + 2 ** 40")},
        [{"bool": True}, {"struct": FIELDS}, {"i16": 7}, None, {"i64": "2 ** 40"}, "y"],
        "struct Mixed { signed char small; double real; const int* x; };",
    ),
    "shared memory": kernel(
        "int* y",
        "extern __shared__ int s[]; s[t * 300] = t; __syncthreads(); y[t] = s[(31 - t) * 300];",
        {"y": buffer("i32", expect="31 - i")},
        shared=40000,
    ),
    "pinned memory": kernel("int* y", "y[t] += 1;", {"y": buffer("i32", init="i", expect="i + 1", memory="pinned")}),
    "headers": kernel(
        "__half* y",
        """assert(t < INT_MAX && FLT_MAX < INFINITY);
        y[t] = __float2half(twice(std::sqrt(float(std::uint8_t(t * t % 256)))));""",
        {"y": buffer("f16", expect="2 * sqrt(i * i % 256)")},
        prelude="".join(
            f"#include <{name}>\n" for name in ("cassert", "cfloat", "climits", "cmath", "cstddef", "cstdint")
        )
        + "".join(f"#include <{name}>\n" for name in ("cstdio", "cstdlib", "cstring", "hip/hip_fp16.h"))
        + "float twice(float x) { return 2 * x; }",
    ),
    "variables": with_code(
        """__constant__ int taps[2]; __device__ int total = 5;
        extern "C" __global__ void k() { atomicAdd(&total, taps[threadIdx.x % 2]); }""",
        {
            "taps": buffer("i32", 2, symbol="taps", init=[1, 10]),
            "total": buffer("i32", 1, symbol="total", expect="5 + 3 * 16 * 11"),
        },
        {"kernel": "k", "repeat": 3},
    ),
    "templates in order": with_code(
        """namespace ops { template <class T, int N>
        __global__ void step(T* y) { y[threadIdx.x] = y[threadIdx.x] * N + 1; } }""",
        {"y": buffer("i64", init="i", expect="(i * 2 + 1) * 3 + 1")},
        {"kernel": "ops::step<int64_t, 1 + 1>", "args": ["y"]},
        {"kernel": "ops::step<int64_t, 3>(int64_t*)", "args": ["y"]},
    ),
    "cooperative": kernel("int* y", "y[blockIdx.x] = 1;", {"y": buffer("i32", 2, expect=1)}, grid=2, cooperative=True),
}

# Clocks differ, so this counts instead: for some seconds on a GPU.
SLOW = "volatile int* v = y; for (int n = 0; n < 30000000; ++n) *v = *v + 1;"
FAILING = {
    "mismatch": kernel("int* y", "y[t] = t;", {"y": buffer("i32", expect=1)}),
    "unwritten": kernel("int* y", "if (t) y[t] = 1;", {"y": buffer("i32", expect=1)}),
    "overrun": kernel("int* y", "y[t] = y[32] = 1;", {"y": buffer("i32", expect=1)}),
    "modified": kernel("int* x", "x[t] = 1;", {"x": buffer("i32", init=0)}),
    "fault": kernel("int* y", "y[t] = 1;", {}, [None]),
    "timeout": kernel("int* y", SLOW, {"y": buffer("i32", init=0, mutable=True)}, block=1, top={"timeout": 0.1}),
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", PASSING)
def test_a_right_kernel_passes(run, name):
    run(PASSING[name], "--repeat", 2).expect(0)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", FAILING)
def test_a_wrong_kernel_fails_and_the_next_case_runs(tool, device, kind):
    tool.write("specs/a.json", FAILING[kind])
    tool.write("specs/b.json", PASSING["pinned memory"])
    outcome = tool.reported("run", tool.directory / "specs", "--device", device).expect(1)
    assert (outcome.kinds, outcome.cases[1]["status"]) == ([kind], "pass")


@pytest.mark.parametrize("device", DEVICES)
def test_one_spec_runs_on_either_vendor(run):
    run(CASES / "pass" / "hip_source.json").expect(0)


@pytest.mark.hiprtc
@pytest.mark.parametrize("name", [*PASSING, *FAILING])
def test_each_case_compiles_for_amd(tool, name):
    tool.check({**PASSING, **FAILING}[name], "--arch", "gfx90a").expect(0)
