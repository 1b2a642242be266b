"""Launches are held against the kernel's signature and constraints, and the device's limits, with no GPU."""

import pytest
from conftest import CASES
from specs import FATBIN, add_one, buffer, kernel

IMAGES = CASES / "images"
OUT = {"y": buffer("i32", expect=0)}


@pytest.mark.parametrize(
    ("parameter", "argument", "message"),
    [
        ("int", {"f32": 1}, 'is int (4 bytes), but the argument is f32 (4 bytes); write {"i32": ...}'),
        ("size_t", {"i32": 1}, 'is unsigned long (8 bytes), but the argument is i32 (4 bytes); write {"u64": ...}'),
        ("long", "y", "the argument is the pointer y"),
        ("double", None, 'write {"f64": ...}'),
        ("const int* __restrict__", {"u64": 0}, "write a buffer's name, or null"),
        ("__half", {"bf16": 1}, 'write {"f16": ...}'),
        ("float", 2.5, 'write {"f32": 2.5}'),
        ("float4", {"f32": [1, 2, 3]}, "(16 bytes), but the argument is an array of f32 (12 bytes)"),
        ("int", {"struct": [{"i32": 1}]}, "the argument is a struct"),
        ("unsigned char", {"u8": 256}, "256 does not fit u8"),
        ("int*", {"buffer": "y", "offset": 2**61}, "an offset into y must be at most"),
        ("int", {"int33": 1}, "unknown key `int33`"),
    ],
)
def test_wrong_arguments_are_refused(tool, parameter, argument, message):
    prelude = "#include <cuda_fp16.h>" if parameter == "__half" else ""
    tool.check(kernel(parameter, "", OUT, [argument], prelude)).expect(2, message)


def test_ptx_gives_the_types_of_an_extern_c_kernel(tool):
    spec = add_one(launch={"args": ["x", "y", {"f64": "n"}]})
    tool.check(spec).expect(2, "parameter 3 of add_one is an integer or a pointer")
    tool.check({**spec, "module": str(CASES / "kernels" / "basic.cu")}).expect(2, "parameter 3")
    tool.check({**spec, "module": str(IMAGES / "basic.sm_90.cubin")}).expect(0)  # Machine code has only sizes.


def test_a_variable_passed_as_a_buffer_gets_its_spelling(tool):
    tool.check(add_one(launch={"args": ["x", "y", "n"]})).expect(2, 'write {"i64": "n"}')


@pytest.mark.parametrize(
    ("attributes", "launch", "code", "message"),
    [
        ("__launch_bounds__(64)", {"block": [8, 9]}, 2, "allow 64 threads a block, but this one has 72"),
        ("__cluster_dims__(2)", {"grid": 3}, 2, "multiple of the cluster"),
        ("__cluster_dims__(2)", {"grid": 4, "cluster": 4}, 2, "cluster of exactly [2, 1, 1]"),
        ("", {"block": 1025}, 3, "allows 1024"),
        ("", {"block": [1, 1, 65]}, 3, "[1024, 1024, 64]"),
        ("", {"grid": 2**32 + 1}, 3, "too large"),
        ("", {"shared": 2**32}, 3, "shared memory"),
        ("", {"shared": "device.max_shared"}, 0, "1 ok"),
    ],
)
def test_constraints_and_limits(tool, attributes, launch, code, message):
    tool.check(kernel("int*", "", OUT, attributes=attributes, **launch)).expect(code, message)


def test_each_architecture_needs_an_image_and_has_its_own_limits(tool):
    cubin = add_one(module=str(IMAGES / "basic.sm_100a.cubin"))
    tool.check(cubin).expect(0)
    tool.check(cubin, "--arch", "sm_100").expect(0)
    tool.check(cubin, "--arch", "sm_100", "--arch", "sm_103").expect(3, "no image runs on sm_103: it has sm_100a cubin")
    tool.check(add_one(launch={"shared": 120_000}), "--arch", "sm_80").expect(0)
    tool.check(add_one(launch={"shared": 120_000}), "--arch", "sm_86").expect(3, "allows 101376")
    tool.check(add_one(launch={"cluster": 1}), "--arch", "sm_80").expect(3, "sm_80 has no clusters")


def test_images_are_told_by_content(tool):
    tool.write("größe dir/misnamed.cu", FATBIN.read_bytes())
    tool.check(add_one(module="größe dir/misnamed.cu")).expect(0)


def test_source_finds_its_headers_and_takes_options(tool):
    tool.write("src/beside.cuh", "#define A 1")
    tool.write("headers/far.cuh", "#define B 2")
    lines = [
        '#include "beside.cuh"',
        "#include <far.cuh>",
        "static_assert(A + B + C + D == 10);",
        "__global__ void k() {}",
    ]
    tool.write("src/k.cu", "\n".join(lines))
    module = {"path": "src/k.cu", "include": ["headers"], "defines": {"C": "${c}"}, "options": ["-DD=4", "-O3"]}
    spec = {"module": module, "vars": {"c": "1 + 2"}, "launches": [{"kernel": "k", "grid": 1, "block": 1}]}
    tool.check(spec).expect(0)
    tool.check(spec, "--set", "c=4").expect(2, "k.cu(3)", "static assertion failed")


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ("", "uint64_t a = sizeof(int8_t);"),
        ("cstdint stdint.h cstddef", "std::int32_t a = INT32_MAX; std::size_t b = UINT64_MAX;"),
        ("cstdio cassert cstring cstdlib", 'std::printf("a"); assert(t < 99); std::memset(y, 0, 4);'),
        ("cmath cfloat climits", "*y = std::exp(t * M_PI) + std::isnan(NAN * t) + (t < INFINITY) + FLT_MIN + INT_MIN;"),
        (
            "type_traits limits algorithm",
            "*y = std::max(t, std::numeric_limits<int>::min()) + std::is_same_v<int, int>;",
        ),
        ("math.h", "constexpr float lowest = -INFINITY; static_assert(lowest < -3e38f);"),
        ("cuda.h cuda_runtime.h cuda_fp16.h cuda/std/cstdint", "*y = __half2int_rn(__half(1.0f));"),
    ],
)
def test_common_headers_just_work(tool, headers, body):
    prelude = "".join(f"#include <{header}>\n" for header in headers.split())
    tool.check(kernel("int* y", body, OUT, prelude=prelude)).expect(0)


def test_source_may_define_the_fixed_width_types_itself(tool):
    tool.check(kernel("int*", "", OUT, prelude="typedef long int64_t;")).expect(0)


def test_a_parameter_list_picks_among_templates(tool):
    prelude = "template <class T> __global__ void f(T*) {} template <class T> __global__ void f(T*, int) {}"
    tool.check(kernel("", "", OUT, prelude=prelude, kernel="f<int>(int* out)")).expect(0)
    tool.check(kernel("", "", OUT, prelude=prelude, kernel="f<int>(double*)")).expect(2, "no such kernel template")
    tool.check(kernel("", "", OUT, prelude=prelude, kernel="g<int>")).expect(2, "no such kernel template")


def test_a_module_variable_must_exist_and_fit(tool):
    def spec(symbol, shape):
        return kernel("", "", {"w": buffer("f32", shape, symbol=symbol, expect=0)}, [], "__constant__ float taps[3];")

    tool.check(spec("taps", 3)).expect(0)
    tool.check(spec("taps", 4)).expect(2, "taps has 12 bytes, but buffer w has 16")
    tool.check(spec("tap", 3)).expect(2, "did you mean `taps`?")
