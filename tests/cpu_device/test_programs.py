"""Whole kernels, as NVIDIA's compiler makes them with and without optimisation, on each device."""

import pytest
from conftest import TESTS
from specs import buffer, kernel

KERNELS = TESTS / "kernels"
BLOCK = "range(i // 64 * 64, i // 64 * 64 + 64)"
REVERSED = "x[i // 64 * 64 + 63 - i % 64]"

EXPECTED = {
    "control.cu": {
        "nested_loops": "sum(b for a in range(x[i]) if a % 3 for b in range(a % 5))",
        "jump_table": " else ".join(
            f"{value} if x[i] % 9 == {case}"
            for case, value in enumerate(
                ["x[i] + x[0]", "x[i] * x[1]", "x[i] - x[2]", "x[i] ^ x[3]", "x[i] | x[4]", "x[i] & x[5]", "x[6]"]
            )
        )
        + " else -1",
        "recursion": "sum(k for k in range(x[i] % 6 + 1)) + 100 * 2 ** (x[i] % 5)",
        "struct_by_value": "52 + 2 * x[i]",
        "function_table": "x[i] ** 2 if x[i] % 2 else -x[i]",
        "virtual_calls": "x[i] if i % 3 else x[i] ** 2",
        "generic_pointers": "10 + i // 4 % 4 * 10 if i % 4 == 0 else 7 + i // 4 % 2 if i % 4 == 1 "
        "else x[x[i] % 4] if i % 4 == 2 else 63 - i % 64",
        "heap": "x[i] + 1",
        "vectors": "x[i ^ 3]",
        "wide_arithmetic": "(x[i] << 100) // (3 + x[0]) % 1000003",
        "library_maths": "floor(0.5 + 1000 * (sin(x[i] * 1e6) + x[i] ** 0.25 + erf(x[i] / 50) "
        "+ log(1 + x[i]) + x[i] * 1e9 % 7))",
        "early_exit": "x[i // 64 * 64 + 19 - i % 64] if i % 64 < 20 else -1",
        "named_barriers": "x[i & ~32]",
        "shared_lock": f"sum(x[k] for k in {BLOCK})",
        "global_lock": "sum(x[k] for k in range(256))",
        "exchange_lock": f"sum(x[k] for k in {BLOCK})",
        "widened_loads": "x[i ^ 33] + 3 + x[0] + x[1] + x[2]",
        "timers": 1,
    },
    "libraries.cu": {
        "cub_scan": "sum(x[k] for k in range(i // 64 * 64, i + 1))",
        "cub_reduce": "0 if i % 64 else sum(x[k] for k in range(i, i + 50))",
        "cub_radix_sort": "i % 64 - 32",
        "cub_merge_sort": "63 - i % 64",
        "cub_histogram": f"sum(x[k] % 64 == i % 64 for k in {BLOCK})",
        "small_tiles": "max(x[i & ~7 | k] for k in range(8)) + 1000 * sum(x[k] for k in range(i & ~7, i))",
        "large_tiles": f"sum(x[k] for k in {BLOCK})",
        "labeled_partition": "sum(x[k] for k in range(i & ~31, (i | 31) + 1) if x[k] % 3 == x[i] % 3)",
        "group_copy": REVERSED,
        "pipelined_copy": "sum(x[k] for k in range(i % 64, 256, 64))",
        "barrier_copy": REVERSED,
        "chained_scan": "1 + sum(x[64 * k] for k in range(i // 64))",
    },
}


def programs_spec(file, options):
    buffers = {name: buffer("i32", 256, expect=expect) for name, expect in EXPECTED[file].items()}
    launches = [{"kernel": name, "grid": 4, "block": 64, "args": ["x", name]} for name in buffers]
    buffers["x"] = buffer("i32", 256, init={"uniform": [0, 100]})
    return {"module": {"path": str(KERNELS / file), "options": options}, "buffers": buffers, "launches": launches}


@pytest.mark.parametrize("options", [[], ["-G"], ["--use_fast_math"]], ids=["optimised", "debug", "fast_math"])
@pytest.mark.parametrize("file", EXPECTED)
def test_programs(run, file, options):
    run(programs_spec(file, options), "--strict").expect(0)


@pytest.mark.parametrize("file", EXPECTED)
def test_correct_programs_have_no_races(tool, file):
    tool.reported("run", programs_spec(file, []), "--races").expect(0)


@pytest.mark.parametrize(
    ("stored", "element", "total", "m", "n", "k"),
    [
        ("half", "half", "float", 16, 16, 16),
        ("half", "half", "half", 8, 32, 16),
        ("nv_bfloat16", "nv_bfloat16", "float", 32, 8, 16),
        ("float", "wmma::precision::tf32", "float", 16, 16, 8),
        ("signed char", "signed char", "int", 16, 16, 16),
        ("double", "double", "double", 8, 8, 4),
    ],
)
def test_wmma(run, stored, element, total, m, n, k):
    product = f"sum(a[i % {m}, k] * b[i // {m}, k] for k in range({2 * k}))"
    buffers = {
        "a": buffer(stored, [m, 2 * k], init="(i * i + i0) % 7 - 3"),
        "b": buffer(stored, [n, 2 * k], init="(i * 5 + i0 * i1) % 9 - 4"),
        "c": buffer(total, [m, n], init="i", expect=f"2 * {product} + c[i % {m}, i // {m}]", tolerance="exact"),
    }
    launch = {
        "kernel": f"multiply<{stored}, {element}, {total}, {m}, {n}, {k}>",
        "grid": 1,
        "block": 32,
        "args": list(buffers),
    }
    run({"module": str(KERNELS / "tensor_cores.cu"), "buffers": buffers, "launches": [launch]}).expect(0)


NORMAL = {"normal": [0, 1]}
ROW_MEAN = "sum(x[i0, k] for k in range(304)) / 304"
TRITON = {  # The buffers, the last argument, and the grid.
    "matmul": (
        {
            "a": buffer("bf16", [128, 128], init=NORMAL),
            "b": buffer("bf16", [128, 64], init=NORMAL),
            "c": buffer(
                "f32", [128, 64], expect="sum(a[i0, k] * b[k, i1] for k in range(128))", tolerance={"atol": 1e-3}
            ),
        },
        128,
        2,
    ),
    "layer_norm": (
        {
            "x": buffer("bf16", [4, 304], init=NORMAL),
            "y": buffer("f16", [4, 304], expect="z[i] / sqrt(sum(z[i0, k] ** 2 for k in range(304)) / 304)"),
            "z": buffer("f64", [4, 304], init=f"x[i] - {ROW_MEAN}"),
        },
        304,
        4,
    ),
    "running_sum": (
        {
            "x": buffer("i32", 208, init={"uniform": [-99, 99]}),
            "y": buffer("i32", 208, expect="sum(x[k] for k in range(i + 1))"),
        },
        208,
        1,
    ),
}


@pytest.mark.parametrize("name", TRITON)
def test_triton(run, name):
    buffers, size, grid = TRITON[name]
    args = [*(key for key in buffers if key != "z"), {"i32": size}, None, None]  # Triton adds two pointers of its own.
    launch = {"kernel": name, "grid": grid, "block": 128, "shared": 32768, "args": args}
    run({"module": str(TESTS / "triton_kernels" / f"{name}.ptx"), "buffers": buffers, "launches": [launch]}).expect(0)


def test_printf(run):
    body = r"""printf("%d|%5.2f|%-4s|%llx|%c|%%|%+.1e|%hu|%04d\n",
                      -t - 1, 3.14159f, "ab", 1ull << 40, 'z', 1e10, (short)7, 42);"""
    assert (
        run(kernel("", body, {}, block=1)).expect(0).cases[0]["output"]
        == "-1| 3.14|ab  |10000000000|z|%|+1.0e+10|7|0042\n"
    )


def test_hand_written_ptx(run, tool):
    text = """.version 8.0
        .target sm_80
        .address_size 64
        .global .f32 table[2][2] = {{1.5, -2.0}, {0f40400000, 4e0}};
        .func (.reg .u32 sum) add(.reg .u32 a, .reg .u32 b) { add.u32 sum, a, b; }
        .entry k(.param .u64 out) {
            .reg .u32 r<3>; .reg .u64 address; .reg .f32 real; .reg .pred p;
            mov.u32 r0, %tid.x;
            ld.param.u64 address, [out];
            mad.wide.u32 address, r0, (1 << 3) / 2, address;
            ld.global.f32 real, [table + 2 * 4];
            cvt.rzi.u32.f32 r1, real;
            targets: .branchtargets even, odd;
            and.b32 r2, r0, 1;
            brx.idx r2, targets;
        odd: { .reg .u32 r1; mov.u32 r1, WARP_SZ; call (r0), add, (r0, r1); }
        even: call (r2), add, (r0, r1);
            st.global.u32 [address], r2;
        }"""
    launch = {"kernel": "k", "grid": 1, "block": 32, "args": ["y"]}
    buffers = {"y": buffer("u32", expect="i + 3 + i % 2 * 32")}
    run({"module": str(tool.write("k.ptx", text)), "buffers": buffers, "launches": [launch]}).expect(0)


@pytest.mark.parametrize("name", ["e4m3", "e5m2"])
def test_mma_of_8_bit_floats_is_that_of_the_same_integers(run, name):
    """Their fragments are laid out alike, and small integers are exact in both."""
    operands = "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"

    def product(types, kind, result, source):
        outputs = ", ".join(f'"+{kind}"({result}[t * 4 + {at}])' for at in range(4))
        inputs = ", ".join(f'"r"({source}[t * 6 + {at}])' for at in range(6))
        return f'asm("mma.sync.aligned.m16n8k32.row.col.{types} {operands}" : {outputs} : {inputs});'

    buffers = {
        "whole": buffer("i8", 32 * 24, init={"uniform": [-4, 5]}),
        "real": buffer(name, 32 * 24, init="whole[i]"),
        "exact": buffer("i32", 128, init=0, mutable=True),
        "y": buffer("f32", 128, init=0, expect="final.exact[i]", tolerance="exact"),
    }
    body = product("s32.s8.s8.s32", "r", "exact", "whole") + product(f"f32.{name}.{name}.f32", "f", "y", "real")
    outcome = run(kernel("int* whole, int* real, int* exact, float* y", body, buffers, top={"requires": {"sm": 89}}))
    if outcome.code == 77:
        pytest.skip("needs sm_89")
    outcome.expect(0)
