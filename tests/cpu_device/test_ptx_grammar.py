"""PTX that compilers seldom write. ptxas takes all of it, and says what its constants are worth."""

import random
import struct

import pytest
from specs import buffer

HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"


def assemble(tool, text):
    """The cubin of k.ptx, which has the text."""
    tool.write("k.ptx", HEADER + text)
    done = tool.attempt("ptxas", "-arch=sm_80", "k.ptx", "-o", "k.cubin")
    assert done.returncode == 0, done.stderr.decode()
    return (tool.directory / "k.cubin").read_bytes()


def initial_bytes(cubin):
    (table,) = struct.unpack_from("<Q", cubin, 0x28)
    count, names = struct.unpack_from("<HH", cubin, 0x3C)
    sections = [struct.unpack_from("<I20xQQ", cubin, table + 64 * index) for index in range(count)]
    return next(
        cubin[start : start + size]
        for name, start, size in sections
        if cubin.startswith(b".nv.global.init\0", sections[names][1] + name)
    )


def check_initial_value(run, tool, declaration):
    """The variable `x` starts with the bytes that ptxas gives it."""
    copy = """.entry k(.param .u64 out) {
        .reg .u64 from, to, at; .reg .u32 byte;
        mov.u32 byte, %ctaid.x; cvt.u64.u32 at, byte;
        mov.u64 from, x; add.u64 from, from, at; ld.global.u8 byte, [from];
        ld.param.u64 to, [out]; add.u64 to, to, at; st.global.u8 [to], byte;
    }"""
    expected = list(initial_bytes(assemble(tool, f"{declaration};\n{copy}")))
    launch = {"kernel": "k", "grid": len(expected), "block": 1, "args": ["y"]}
    buffers = {"y": buffer("u8", len(expected), expect=expected)}
    run({"module": "k.ptx", "buffers": buffers, "launches": [launch]}).expect(0)


COMPARISONS = ["<", ">", "<=", ">=", "==", "!="]


def random_double(rng, depth):
    if depth == 0:
        return rng.choice(["1.5", ".1", "3.", "7e-3", "2.5E+10", "0d400921FB54442D18"])
    left, right = random_double(rng, rng.randrange(depth)), random_double(rng, depth - 1)
    divisor = random_double(rng, 0)
    return rng.choice([f"{left} {rng.choice('+-*')} {right}", f"{left} / {divisor}", f"-({right})"])


def random_integer(rng, depth):
    if depth == 0:
        value = rng.choice([rng.randrange(4), rng.randrange(70), rng.getrandbits(63), rng.getrandbits(64), 2**64 - 1])
        literal = rng.choice(["{}", "{:#x}", "0{:o}", "{:#b}"]).format(value)
        return rng.choice([literal, f"-{literal}", f"-{literal}", f"{literal}U", "WARP_SZ"])
    a, b, c = (random_integer(rng, rng.choice([depth - 1, rng.randrange(depth)])) for _ in range(3))
    return rng.choice(
        [
            *[f"{a} {rng.choice(['+', '-', '*', '&', '|', '^', '<<', '>>'])} {b}"] * 6,
            f"{a} {rng.choice([*COMPARISONS, '&&', '||'])} {b}",
            f"{a} {rng.choice('/%')} (({b}) & ~1 ^ 1 ? {rng.choice(['-7', '3', '5U', '-9U'])} : 1)",
            f"{rng.choice(['-', '+', '~', '!', '(.s64)', '(.u64)'])} {a}",
            f"{rng.choice(['-', '~', '(.s64)', '(.u64)', ''])}({a})",
            f"{a} ? {b} : {c}",
            f"({random_double(rng, 1)} {rng.choice(COMPARISONS)} {random_double(rng, 1)})",
        ]
    )


@pytest.mark.parametrize("seed", range(3))
def test_random_integer_expressions(run, tool, seed):
    """The second use of each shows whether it is signed."""
    rng = random.Random(seed)
    expressions = [random_integer(rng, rng.randrange(1, 5)) for _ in range(300)]
    values = ",\n".join(f"{each}, ({each}) * 0 - 1 < 0" for each in expressions)
    check_initial_value(run, tool, f".global .u64 x[] = {{{values}}}")


@pytest.mark.parametrize("type_name", ["f32", "f64"])
def test_random_float_expressions(run, tool, type_name):
    rng = random.Random(0)
    values = ",\n".join(random_double(rng, rng.randrange(4)) for _ in range(200))
    check_initial_value(run, tool, f".global .{type_name} x[] = {{{values}}}")


@pytest.mark.parametrize(
    "declaration",
    [
        ".global .u32 x[2][3] = {{1}, {2, 3}}",
        ".global .u32 x[][3] = {{1}, {2}, {3}}",
        ".global .v2 .u16 x[] = {{1, 2}, {3, 4}}",
        ".align WARP_SZ .global .u8 x[WARP_SZ] = {300, -1, WARP_SZ, 0xff00(0x1234 + 1)}",
        ".global .b32 x[] = {1.5, 0f40400000, 7}",
        ".global .f64 x[] = {0f3F800000, 1e-3}",
    ],
)
def test_initial_values(run, tool, declaration):
    check_initial_value(run, tool, declaration)


PROGRAMS = {  # What precedes the kernel, statements that compute r0 from the thread's index t, and the result.
    "selectors": (
        "",
        """.reg .v4 .u32 v; mov.v4.u32 v, {t, 10, 200, 3000}; add.u32 v.a, v.w, v.r; add.u32 r0, v .w, v.b;
           { .reg .v2 .u32 v; mov.u32 v.y, 0; } add.u32 r0, r0, v.g;""",
        "i + 3210",
    ),
    "swap": (
        "",
        """.reg .v2 .u32 v<2>; mov.v2.u32 v0, {t, 5}; mov.v2.u32 v0, {v0.y, v0.x}; mov.v2.u32 v1, v0;
           mov.v2.u32 {r1, _}, v1; mad.lo.u32 r0, v1.y, 100, r1;""",
        "100 * i + 5",
    ),
    "packing": (
        "",
        ".reg .v2 .b16 v; add.u32 r1, t, 0x70000; mov.b32 v, r1; add.u16 v.y, v.y, v.x; mov.b32 r0, v;",
        "i + (i + 7 << 16)",
    ),
    "vector_in_memory": (
        "",
        """.reg .v4 .u32 v, w; .local .v4 .u32 m; mov.v4.u32 v, {1, t, 3, 4}; st.local.v4.u32 [m], v;
           ld.local.v4.u32 w, [m]; add.u32 r0, w.y, w.w;""",
        "i + 4",
    ),
    "special_vectors": (
        "",
        ".reg .v4 .u32 v; mov.v4.u32 v, %ntid; mov.u32 r1, %tid.r; mad.lo.u32 r0, v.x, r1, v.y; add.u32 r0, r0, v.w;",
        "32 * i + 1",
    ),
    "vector_arguments": (
        ".func (.reg .v2 .u32 b) f(.reg .v2 .u32 a) { mov.v2.u32 b, {a.y, a.x}; ret; }",
        ".reg .v2 .u32 v; mov.v2.u32 v, {t, 50}; call (v), f, (v); sub.u32 r0, v.x, v.y;",
        "50 - i",
    ),
    "constant_argument": (
        ".func (.reg .u32 n) f(.reg .f32 a) { cvt.rzi.u32.f32 n, a; ret; }",
        "call (r0), f, (2.5 * 3.0);",
        7,
    ),
    "inner_variables": (
        ".global .u32 g = 1;",
        """.global .u32 g = 20; .const .u32 c[2] = {300, 4000}; .global .u64 pointer = generic(g);
           ld.global.u64 d, [pointer]; ld.u32 r0, [d]; ld.const.u32 r1, [c + 4]; add.u32 r0, r0, r1;
           { .global .u32 g = 500; ld.global.u32 r1, [g]; add.u32 r0, r0, r1; }""",
        4520,
    ),
    "families": (
        ".global .u32 g<2>;",
        """.local .u32 l<2>; .shared .u32 s<2>; st.local.u32 [l0], t; st.local.u32 [l1], 9;
           st.shared.u32 [s0], 100; st.shared.u32 [s1], 200; st.global.u32 [g0], 7; bar.sync 0;
           ld.local.u32 r00, [l0]; ld.shared.u32 r1, [s0]; ld.global.u32 r2, [g1];
           add.u32 r0, r0, r01; add.u32 r0, r0, r2;""",
        "i + 100",
    ),
    "array_elements": (
        ".const .u32 c[3] = {10, 20, 30};",
        """.align 8 .shared .u32 s[33]; st.shared.u32 s[t + 1], t; bar.sync 0; ld.shared.u32 r0, s[32];
           mov.u32 r1, s[t + 1]; ld .shared::cta .u32 r1, [r1];
           ld.const.u32 r2, c[1 + 1]; mad.lo.u32 r0, r1, r2, r0;""",
        "31 + 30 * i",
    ),
    "expressions_as_operands": ("", "mad.lo.u32 r0, t, !0 + (1 > 0 ? 2 : 3), ~0 >> 60;", "3 * i + 15"),
    "shared_memory_in_whole_units": (
        "",
        ".shared .u32 s[33]; st.shared.u32 s[t], t; mov.u32 r0, %total_smem_size;",
        256,
    ),
    "family_of_labels": (
        "",
        "table: .branchtargets L<2>; and.b32 r1, t, 1; mov.u32 r0, 0; brx.idx r1, table; L0: mov.u32 r0, 4; L1:",
        "0 if i % 2 else 4",
    ),
    "alias": (
        ".func f(.reg .u64 p) { st.u32 [p], 6; ret; } .func g(.reg .u64 p); .alias g, f;",
        ".local .u32 m; cvta.local.u64 d, m; call g, (d); ld.local.u32 r0, [m];",
        6,
    ),
    "inner_directives": (
        "",
        """.target sm_80
           .extern .func (.param .u64 p) malloc(.param .u64 n);
           call (d), malloc, (4); st.u32 [d], t; ld.u32 r0, [d];""",
        "i",
    ),
}


def program(prelude, body):
    return f"""{prelude}
        .entry k(.param .u64 out) .maxntid WARP_SZ {{
            .reg .u32 t, r<3>; .reg .u64 d; mov.u32 t, %tid.x;
            {body}
            ld.param.u64 d, [out]; mad.wide.u32 d, t, 4, d; st.global.u32 [d], r0;
        }}"""


def program_spec(expect, launches=1):
    launch = {"kernel": "k", "grid": 1, "block": 32, "args": ["y"]}
    return {"module": "k.ptx", "buffers": {"y": buffer("u32", expect=expect)}, "launches": [launch] * launches}


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(run, tool, name):
    prelude, body, expect = PROGRAMS[name]
    assemble(tool, program(prelude, body))
    run(program_spec(expect)).expect(0)


def test_an_inner_variable_keeps_its_value_between_launches(run, tool):
    body = ".global .u32 n = 5; red.global.add.u32 [n], 1; bar.sync 0; ld.global.u32 r0, [n];"
    assemble(tool, program("", body))
    run(program_spec(69, launches=2)).expect(0)


@pytest.mark.parametrize(
    ("body", "code", "message"),
    [
        ("vmad.s32.s32.s32 r0, -t, t, t;", 3, "lacks the instruction vmad.s32.s32.s32"),
        (".reg .f32 f; mov.f32 f, -(0f3F800000);", 3, "arithmetic on 0f literals"),
        (".local .u8 l<100000>;", 3, "over 16384 variables"),
        (".reg .v2 .u32 v; mov.u32 v.x, 1; mov.u32 r0, v.y;", 1, "unset"),
        (".global .u32 g[2]; ld.global.u32 r0, g[t];", 1, "offset 8 of g"),
        ("mov.u32 r0, 1 % 0;", 2, "division by zero"),
        ("mov.u32 r0, 1.0 < 2;", 2, "`<` mixes an integer and a float"),
        ("mov.u32 r0, ~1.0;", 2, "`~` needs an integer"),
        (f"mov.u32 r0, {'1 ? 1 : ' * 300} 1;", 2, "less nesting"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_does_not_pass(tool, body, code, message):
    tool.write("k.ptx", HEADER + program("", body))
    tool.reported("run", program_spec(0), "--device", "cpu").expect(code, message)
