"""What the CPU device remembers from one warp or block to the next must never change a result or hide a finding."""

import pytest
from specs import buffer, kernel

pytestmark = pytest.mark.usefixtures("instruction_set")


@pytest.fixture
def run_on_cpu(tool):
    return lambda spec, *options: tool.reported("run", spec, "--device", "cpu", *options)


# A lane's index, for each shape of access that has a path of its own. The last lane's is the highest.
SHAPES = {"uniform": "31", "consecutive": "t", "rows": "t / 8 * 8 + 7", "scattered": "t < 31 ? 30 - t : t"}
MEMORIES = {
    "global": ("", "x"),
    "shared": ("__shared__ T s[64]; s[t] = s[t + 32] = x[t]; __syncwarp();", "s"),
    "generic": ("__shared__ T s[64]; s[t] = s[t + 32] = x[t]; __syncwarp(); T* p = shift > 99 ? x : s;", "p"),
}


def sliding(memory, element, statement, last_shift):
    """One instruction runs again and again on 64 elements, as `at` moves towards their end."""
    setup, array = MEMORIES[memory]
    size = {"char": 1, "short": 2, "int": 4, "int2": 8, "int4": 16}[element]
    loop = '_Pragma("unroll 1") for (int by = 0; by <= shift; ++by)'
    body = f"{setup} {loop} {{ T* at = {array} + by; {statement} __syncwarp(); }}"
    buffers = {name: buffer("u8", 64 * size, init=1, mutable=True) for name in "xy"}
    return kernel("T* x, T* y, int shift", body, buffers, ["x", "y", {"i32": last_shift}], f"using T = {element};")


@pytest.mark.parametrize("memory", MEMORIES)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_load_that_was_within_bounds_is_still_checked(run_on_cpu, memory, shape):
    statement = f"y[t] = at[{SHAPES[shape]}];"
    run_on_cpu(sliding(memory, "int", statement, 32)).expect(0)
    outcome = run_on_cpu(sliding(memory, "int", statement, 33)).expect(1, "read 4 bytes at offset 256 of")
    assert outcome.kinds == ["overrun"]


@pytest.mark.parametrize("element", ["char", "short", "int", "int2", "int4"])
@pytest.mark.parametrize("lanes", ["true", "t % 3 == 1"])
def test_a_store_that_was_within_bounds_is_still_checked(run_on_cpu, element, lanes):
    statement = f"if ({lanes}) at[t] = y[t];"
    run_on_cpu(sliding("global", element, statement, 32)).expect(0)
    assert run_on_cpu(sliding("global", element, statement, 33)).expect(1, "thread [31, 0, 0] wrote").kinds == [
        "overrun"
    ]


@pytest.mark.parametrize(
    ("move", "message"),
    [
        ("2", "misaligned"),
        ("-4", "at offset -4 of x"),
        ("(1ll << 32)", "near no buffer"),
        ("-(1ll << 32)", "near no buffer"),
    ],
)
@pytest.mark.parametrize("lanes", ["true", "t == 0"])
def test_every_bit_of_an_address_is_checked(run_on_cpu, move, message, lanes):
    statement = f"y[t] = *(int*)((char*)(x + t) + (by == 2 && {lanes} ? {move} : 0));"
    run_on_cpu(sliding("global", "int", statement, 2)).expect(1, message)


def test_one_instruction_may_go_from_object_to_object(run_on_cpu):
    body = """
        __shared__ int s[32];
        int own[32];
        s[t] = 100;
        own[t] = 1000;
        int* const places[] = {a, a, b, b, s, s, own, own, t % 2 ? a : b, t % 2 ? s : own};
        y[t] = 0;
        _Pragma("unroll 1") for (int turn = 0; turn < 10; ++turn) y[t] += places[turn][t];"""
    buffers = {"a": buffer("i32", init=1), "b": buffer("i32", init=10)}
    buffers["y"] = buffer("i32", expect="2222 + (101 if i % 2 else 1010)")
    run_on_cpu(kernel("int* a, int* b, int* y", body, buffers)).expect(0)


def blocks_in_turn(tool, code, expected):
    """Four blocks run the code, which has their index in %block, and store %r."""
    tool.write(
        "k.ptx",
        f""".version 8.0
        .target sm_90
        .address_size 64
        .entry k(.param .u64 y) {{
          .reg .b32 %r, %block, %n<4>; .reg .b64 %at; .reg .pred %p;
          mov.u32 %block, %ctaid.x;
          {code}
          ld.param.u64 %at, [y]; mad.wide.u32 %at, %block, 4, %at; st.global.u32 [%at], %r;
        }}""",
    )
    launch = {"kernel": "k", "grid": 4, "block": 1, "args": ["y"]}
    return {"module": "k.ptx", "buffers": {"y": buffer("u32", 4, expect=expected)}, "launches": [launch]}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("mov.u32 %r, 5; add.u32 %r, %r, 1;", 6),
        ("mov.u32 %r, %ntid.x; setp.eq.u32 %p, %block, 1; @%p mov.u32 %r, 7;", [1, 7, 1, 1]),
        ("addc.u32 %r, 4, 0; add.cc.u32 %n0, -1, 1;", 4),
        ("mov.u32 %r, %smid;", [0, 1, 2, 3]),
        (
            "mov.u32 %r, 0; L: mov.u32 %n0, 2; add.u32 %n1, %n0, 1; add.u32 %r, %r, %n1;"
            "setp.lt.u32 %p, %r, 9; @%p bra L;",
            9,
        ),
    ],
)
def test_each_block_starts_afresh(run_on_cpu, tool, code, expected):
    run_on_cpu(blocks_in_turn(tool, code, expected)).expect(0)


@pytest.mark.parametrize("assignment", ["@%p mov.u32 %r, 7;", "@!%p bra L; add.u32 %n0, 3, 4; mov.u32 %r, %n0; L:"])
def test_a_register_does_not_keep_an_earlier_blocks_value(run_on_cpu, tool, assignment):
    spec = blocks_in_turn(tool, f"setp.ne.u32 %p, %block, 2; {assignment}", 7)
    assert "unset" in run_on_cpu(spec).expect(1, "y[2]").kinds
    run_on_cpu(spec, "--no-races").expect(1, "y[2]")
