"""PTX for sm_100 and later. No GPU has confirmed these results: they come from the ISA's text."""

import pytest
from specs import buffer, kernel
from test_programs import EXPECTED, programs_spec


@pytest.fixture
def run_on_cpu(tool):
    return lambda spec, *options: tool.reported("run", spec, "--device", "cpu", *options)


def for_sm_100(*arguments, **keys):
    spec = kernel(*arguments, **keys)
    spec["module"]["options"] = ["-arch=sm_100a"]
    return spec


@pytest.mark.parametrize("architecture", ["compute_100", "sm_120a"])
@pytest.mark.parametrize("file", EXPECTED)
def test_programs(run_on_cpu, file, architecture):
    run_on_cpu(programs_spec(file, [f"-arch={architecture}"]), "--strict").expect(0)


@pytest.mark.parametrize(
    ("options", "chosen"),
    [
        (["-gencode=arch=compute_90,code=compute_90", "-gencode=arch=compute_100,code=compute_100"], 900),
        (["-gencode=arch=compute_120,code=compute_120", "-gencode=arch=compute_100,code=compute_100"], 1000),
        (["-gencode=arch=compute_100a,code=compute_100a", "-gencode=arch=compute_120,code=compute_120"], 1200),
        (["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_100,code=compute_100", "-lineinfo"], 800),
        (["-gencode=arch=compute_120,code=sm_120", "-lineinfo"], 1200),
    ],
)
def test_later_ptx_is_the_last_resort(run_on_cpu, tool, options, chosen):
    spec = kernel("int* y", "y[t] = __CUDA_ARCH__;", {"y": buffer("i32", expect=chosen)})
    tool.write("k.cu", spec["module"]["code"])
    tool.shell("nvcc", "-fatbin", *options, "k.cu")
    run_on_cpu({**spec, "module": "k.fatbin"}).expect(0)


NAN, TINY = 0x7FFFFFFF, 0x00000001
ONE, TWO, THREE = 0x3F800000, 0x40000000, 0x40400000
MINUS = 0x80000000


def pair(low, high):
    return high << 32 | low


@pytest.mark.parametrize(
    ("instruction", "sources", "result"),
    [
        ("add.f32x2", [pair(ONE, TWO), pair(TWO, MINUS | ONE)], pair(THREE, ONE)),
        ("add.rp.f32x2", [pair(ONE, MINUS | ONE), pair(TINY, TINY)], pair(ONE + 1, MINUS | ONE - 1)),
        ("add.rp.ftz.f32x2", [pair(ONE, TINY), pair(TINY, TINY)], pair(ONE, 0)),
        ("sub.rz.f32x2", [pair(ONE, THREE), pair(TINY, ONE)], pair(ONE - 1, TWO)),
        ("mul.f32x2", [pair(TINY, THREE), pair(TWO, ONE)], pair(2, THREE)),
        ("mul.ftz.f32x2", [pair(THREE, TINY), pair(ONE, TWO)], pair(THREE, 0)),
        (
            "fma.rn.f32x2",  # (1 + 2^-23)^2 - (1 + 2^-22) is 2^-46, if the product is not rounded.
            [pair(ONE + 1, ONE), pair(ONE + 1, TWO), pair(MINUS | ONE + 2, ONE)],
            pair(0x28800000, THREE),
        ),
        ("max.f32", [ONE, NAN, TWO], TWO),
        ("max.NaN.f32", [ONE, TWO, MINUS | NAN], NAN),
        ("min.f32", [0, ONE, MINUS], MINUS),
        ("min.abs.f32", [MINUS | THREE, TWO, MINUS | ONE], ONE),
        ("max.ftz.f32", [MINUS | ONE, MINUS | TWO, TINY], 0),
        ("add.f32.f16", [0x4000, ONE], THREE),
        ("sub.rz.f32.bf16", [0x3F80, TINY], ONE - 1),
        ("fma.rn.f32.bf16", [0x4000, 0x3F80, ONE], THREE),
        ("fma.rn.sat.f32.f16", [0x4000, 0x3C00, ONE], ONE),
    ],
)
def test_arithmetic(run_on_cpu, instruction, sources, result):
    wide, letter = ("long long", "l") if instruction.endswith("x2") else ("int", "r")
    narrow = len(sources) - 1 if instruction.endswith("f16") else 0
    inputs = [f'"h"((short){value})' for value in sources[:narrow]]
    inputs += [f'"{letter}"(({wide}){value}ull)' for value in sources[narrow:]]
    operands = ", ".join(f"%{index}" for index in range(len(sources) + 1))
    body = f'asm("{instruction} {operands};" : "={letter}"(*y) : {", ".join(inputs)});'
    buffers = {"y": buffer("u64" if letter == "l" else "u32", 1, expect=[result])}
    run_on_cpu(for_sm_100(f"unsigned {wide}* y", body, buffers, block=1)).expect(0)


@pytest.mark.parametrize(
    ("form", "low", "high"),
    [("min", -20, -4), ("max", -5, 11), ("max.abs", 20, 11), ("min.abs", 5, 0), ("max.NaN", 99, 11)],
)
def test_redux_of_floats(run_on_cpu, form, low, high):
    """Each half of the warp reduces its own values, and the first has a NaN."""
    body = f"""float v = t == 3 ? __int_as_float(~0) : t - 20;
        asm volatile("redux.sync.{form}.f32 %0, %0, %1;" : "+f"(v) : "r"(0xffffu << (t & 16)));
        y[t] = v != v ? 99 : v;"""
    run_on_cpu(for_sm_100("int* y", body, {"y": buffer("i32", expect=f"{low} if i < 16 else {high}")})).expect(0)


def test_an_unset_half_of_a_pair_spoils_only_its_own_result(run_on_cpu):
    def spec(half):
        body = f"""__shared__ volatile float s[32];
            y[t] = __fadd2_rn(make_float2(t, s[t]), make_float2(1, 1)).{half};"""
        return for_sm_100("float* y", body, {"y": buffer("f32", expect="i + 1")})

    run_on_cpu(spec("x")).expect(0)
    assert "unset" in run_on_cpu(spec("y")).expect(1).kinds[0]


def wide_copy(source, destination, stored="a, b, c, d"):
    body = f"""asm volatile("{{ .reg .b64 a, b, c, d; ld.global.v4.b64 {{d, c, b, a}}, [%0];"
        "st.global.L2::evict_last.v4.b64 [%1], {{{stored}}}; }}" :: "l"(x + {source}), "l"(y + {destination}));"""
    expect = "x[i ^ 3]" if "_" not in stored else "7 if i % 4 == 1 else x[i ^ 3]"
    buffers = {"x": buffer("i64", 256, init="i * i"), "y": buffer("i64", 256, init=7, expect=expect)}
    return for_sm_100("long long* x, long long* y", body, buffers, block=64)


def test_256_bit_accesses(run_on_cpu):
    run_on_cpu(wide_copy("4 * t", "4 * t"), "--thorough").expect(0)
    run_on_cpu(wide_copy("4 * t", "4 * t", "a, _, c, d")).expect(0)
    run_on_cpu(wide_copy("2 * t", "4 * t")).expect(1, "misaligned")
    run_on_cpu(wide_copy("4 * t", "4 * t + 4")).expect(1, "overrun", "32 bytes")
    run_on_cpu(wide_copy("4 * t", "4 * (t % 32)")).expect(1, "race")


def test_a_struct_of_eight_floats(run_on_cpu):
    prelude = "struct alignas(32) Eight { float at[8]; };"
    body = "Eight v = x[t]; for (int k = 0; k < 8; ++k) v.at[k] += k; y[t] = v;"
    buffers = {"x": buffer("f32", 256, init="i"), "y": buffer("f32", 256, expect="i + i % 8")}
    run_on_cpu(for_sm_100("Eight* x, Eight* y", body, buffers, prelude=prelude)).expect(0)


@pytest.mark.parametrize(
    "statement",
    ["tcgen05.fence::before_thread_sync ;", "cvt.rn.satfinite.e2m3x2.f32 h, f, f;", "cvt.rn.bf16x2.ue8m0x2 f, h;"],
)
def test_the_refusal_names_the_instruction(run_on_cpu, tool, statement):
    text = f".version 8.8\n.target sm_100a\n.address_size 64\n.entry k() {{ .reg .b16 h; .reg .b32 f; {statement} }}"
    tool.write("k.ptx", text)
    run_on_cpu({"module": "k.ptx", "launches": [{"kernel": "k", "grid": 1, "block": 1}]}).expect(
        3, f"lacks the instruction {statement.split()[0]}"
    )
