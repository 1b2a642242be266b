"""The instructions that are tried, by family.

In a form's code, %d0, %d1, ... are the results, and %a0, %a1, ... the operands. %global and %shared hold addresses of
16 bytes for each thread, %generic is the generic form of %shared, and %tile is that of the warp's first thread.
"""

from dataclasses import dataclass
from itertools import product


@dataclass(frozen=True)
class Form:
    code: str
    results: tuple
    operands: tuple
    # For an approximate instruction: PTX's bound on the error, relative and absolute, and where that bound holds.
    tolerance: tuple | None = None
    domain: float | None = None
    cluster: tuple | None = None  # Its kernel runs as one cluster of this size, in place of one block.


def kind_of(type_name):
    """The kind of register that holds a PTX type."""
    if type_name in ("u16x2", "s16x2", "tf32"):
        return "b32"
    if type_name in ("e4m3x2", "e5m2x2"):
        return "b16"
    return f"b{max(int(type_name[1:]), 16)}" if type_name[0] in "us" else type_name


def op(name, result, *operands, **options):
    code = f"{name} %d0, {', '.join(f'%a{index}' for index in range(len(operands)))};"
    return Form(code, (kind_of(result),), tuple(map(kind_of, operands)), **options)


def registers(prefix, first, count):
    return "{" + ", ".join(f"%{prefix}{first + index}" for index in range(count)) + "}"


INTEGERS = ["u16", "s16", "u32", "s32", "u64", "s64"]
WORDS = INTEGERS[2:]
HALVES = ["f16", "f16x2", "bf16", "bf16x2"]
ROUNDINGS = [".rn", ".rz", ".rm", ".rp"]
FTZ = ["", ".ftz"]


def integer():
    for t in INTEGERS:
        yield from (
            op(f"{name}.{t}", t, t, t) for name in ("add", "sub", "mul.lo", "mul.hi", "min", "max", "div", "rem")
        )
        yield from (op(f"{name}.{t}", t, t, t, t) for name in ("mad.lo", "mad.hi", "sad"))
    for t, wide in zip(INTEGERS, WORDS, strict=False):
        yield from (op(f"mul.wide.{t}", wide, t, t), op(f"mad.wide.{t}", wide, t, t, wide))
    yield from (op(f"{name}.{t}", t, t) for name, t in product(("abs", "neg"), ("s16", "s32", "s64")))
    for name in (
        "add.sat.s32",
        "sub.sat.s32",
        "min.relu.s32",
        "max.relu.s32",
        "add.u16x2",
        "min.s16x2",
        "max.u16x2",
        "max.relu.s16x2",
    ):
        yield op(name, "b32", "b32", "b32")
    signs = ("u32", "s32")
    ternaries = ["mad.hi.sat.s32", "mad24.hi.sat.s32"]
    for part, t in product(("lo", "hi"), signs):
        yield op(f"mul24.{part}.{t}", t, t, t)
        ternaries.append(f"mad24.{part}.{t}")
    ternaries += [f"{name}.{a}.{b}" for name, a, b in product(("dp4a", "dp2a.lo", "dp2a.hi"), signs, signs)]
    ternaries += [f"vabsdiff{n}.{t}.{t}.{t}{how}" for n, t, how in product((2, 4), signs, ("", ".sat", ".add"))]
    yield from (op(name, "b32", "b32", "b32", "b32") for name in ternaries)

    yield from (op(f"{name}.u32.u32.u32.clamp.add", "b32", "b32", "count", "b32") for name in ("vshl", "vshr"))


def carry():
    for t in WORDS:
        chains = [
            "add.cc.T %d0, %a0, %a1; addc.cc.T %d1, %a2, %a3; addc.T %d2, 0, 0;",
            "sub.cc.T %d0, %a0, %a1; subc.cc.T %d1, %a2, %a3; subc.T %d2, 0, 0;",
            "sub.cc.T %d0, %a0, %a1; addc.cc.T %d1, %a2, %a3; subc.T %d2, 0, 0;",
            "mad.lo.cc.T %d0, %a0, %a1, %a2; madc.hi.cc.T %d1, %a0, %a1, %a3; madc.lo.T %d2, %a2, %a3, 0;",
        ]
        yield from (Form(chain.replace("T", t), (kind_of(t),) * 3, (kind_of(t),) * 4) for chain in chains)


def bits():
    for t in ("pred", "b16", "b32", "b64"):
        yield from (op(f"{name}.{t}", t, t, t) for name in ("and", "or", "xor"))
        yield op(f"not.{t}", t, t)
    for t in ("b16", "b32", "b64"):
        yield from (op(f"cnot.{t}", t, t), op(f"shl.{t}", t, t, "count"))
    yield from (op(f"shr.{t}", t, t, "count") for t in INTEGERS)
    for t in ("b32", "b64"):
        yield from (op(f"popc.{t}", "b32", t), op(f"clz.{t}", "b32", t), op(f"brev.{t}", t, t))
    # PTX allows positions and lengths from 0 to 255 only.
    limited = "and.b32 %a0, %a0, 255; and.b32 %a1, %a1, 255;"
    for t in WORDS:
        k = kind_of(t)
        yield from (op(f"bfind{how}.{t}", "b32", t) for how in ("", ".shiftamt"))
        yield Form(f"{limited} bfe.{t} %d0, %a2, %a0, %a1;", (k,), ("count", "count", k))
    for t in ("b32", "b64"):
        yield Form(f"{limited} bfi.{t} %d0, %a2, %a3, %a0, %a1;", (t,), ("count", "count", t, t))
    for mode in ("clamp", "wrap"):
        yield from (op(f"shf.{side}.{mode}.b32", "b32", "b32", "b32", "count") for side in "lr")
        yield from (op(f"szext.{mode}.{t}", t, t, "count") for t in ("u32", "s32"))
        yield op(f"bmsk.{mode}.b32", "b32", "count", "count")
    for mode in ("", ".f4e", ".b4e", ".rc8", ".ecl", ".ecr", ".rc16"):
        yield op(f"prmt.b32{mode}", "b32", "b32", "b32", "b32")
    for table in (0x80, 0x96, 0x1A, 0xE8):
        yield Form(f"lop3.b32 %d0, %a0, %a1, %a2, {table};", ("b32",), ("b32",) * 3)
    yield Form("sub.s32 %a2, %a2, 15; fns.b32 %d0, %a0, %a1, %a2;", ("b32",), ("b32", "lane", "lane"))
    yield Form("mov.b64 %d0, {%a0, %a1, %a2, %a3}; mov.b32 %d1, {%a1, %a0};", ("b64", "b32"), ("b16",) * 4)
    yield Form("mov.b64 {%d0, _, %d1, %d2}, %a0; mov.b64 {_, %d3}, %a0;", ("b16", "b16", "b16", "b32"), ("b64",))


def floating():
    for t, flags in (("f32", ["", ".ftz", ".sat"]), ("f64", [""])):
        for rounding, flag in product(ROUNDINGS, flags):
            yield from (op(f"{name}{rounding}{flag}.{t}", t, t, t) for name in ("add", "sub", "mul"))
            yield op(f"fma{rounding}{flag}.{t}", t, t, t, t)
            if flag != ".sat":
                yield op(f"div{rounding}{flag}.{t}", t, t, t)
                yield from (op(f"{name}{rounding}{flag}.{t}", t, t) for name in ("rcp", "sqrt"))
        for flag in flags[:2]:
            yield from (op(f"{name}{flag}.{t}", t, t) for name in ("abs", "neg"))
            variants = ["", ".NaN", ".xorsign.abs"] if t == "f32" else [""]
            yield from (op(f"{name}{flag}{how}.{t}", t, t, t) for name, how in product(("min", "max"), variants))
        yield op(f"copysign.{t}", t, t, t)
        for test in ("finite", "infinite", "number", "notanumber", "normal", "subnormal"):
            yield op(f"testp.{test}.{t}", "pred", t)


def approximate():
    for ftz in FTZ:
        for name in ("rcp", "sqrt", "rsqrt", "ex2"):
            yield op(f"{name}.approx{ftz}.f32", "f32", "f32", tolerance=(2**-22, 2**-148))
        yield op(f"lg2.approx{ftz}.f32", "f32", "f32", tolerance=(2**-22, 2**-22))
        for name in ("sin", "cos"):
            yield op(f"{name}.approx{ftz}.f32", "f32", "f32", tolerance=(0, 2**-20.5), domain=6.28)
        for how in ("approx", "full"):
            yield op(f"div.{how}{ftz}.f32", "f32", "f32", "f32", tolerance=(2**-22, 2**-126), domain=2**126)
    yield op("tanh.approx.f32", "f32", "f32", tolerance=(2**-11, 0))
    yield op("rsqrt.approx.f64", "f64", "f64", tolerance=(2**-50, 0))
    yield from (op(f"{name}.approx.ftz.f64", "f64", "f64", tolerance=(2**-19, 2**-1022)) for name in ("rcp", "rsqrt"))
    for name in ("tanh.approx.f16", "ex2.approx.f16"):
        yield op(name, "f16", "f16", tolerance=(2**-9, 2**-24))
    for name in ("tanh.approx.bf16", "ex2.approx.ftz.bf16"):
        yield op(name, "bf16", "bf16", tolerance=(2**-7, 2**-126))


def half():
    for t in HALVES:
        flushes = FTZ if t[0] == "f" else [""]
        for flag in [*flushes, ".sat"] if t[0] == "f" else flushes:
            yield from (op(f"{name}.rn{flag}.{t}", t, t, t) for name in ("add", "sub", "mul"))
            yield op(f"fma.rn{flag}.{t}", t, t, t, t)
        yield op(f"fma.rn.relu.{t}", t, t, t, t)
        yield from (op(f"{name}{ftz}.{t}", t, t) for name, ftz in product(("abs", "neg"), flushes))
        for name, how in product(("min", "max"), [*flushes, ".NaN", ".xorsign.abs"]):
            yield op(f"{name}{how}.{t}", t, t, t)


def comparison():
    ordered = ["eq", "ne", "lt", "le", "gt", "ge"]
    yield from (op(f"setp.{relation}.{t}", "pred", t, t) for relation, t in product(ordered, INTEGERS))
    yield from (op(f"setp.{relation}.u32", "pred", "u32", "u32") for relation in ("lo", "ls", "hi", "hs"))
    for relation, t in product(
        [*ordered, *(f"{name}u" for name in ordered), "num", "nan"], ("f16", "bf16", "f32", "f64")
    ):
        yield op(f"setp.{relation}.{t}", "pred", t, t)
    yield from (op(f"setp.lt.ftz.{t}", "pred", t, t) for t in ("f16", "f32"))
    for how, t in product(("and", "or", "xor"), ("s32", "f32", "f16x2", "bf16x2")):
        yield Form(f"setp.le.{how}.{t} %d0|%d1, %a0, %a1, !%a2;", ("pred", "pred"), (kind_of(t), kind_of(t), "pred"))
    pairs = [
        "u32.f32",
        "f32.s64",
        "s32.f64",
        "f16.f16",
        "f16.f32",
        "bf16.f32",
        "u16.f16",
        "u32.f16x2",
        "f16x2.f16x2",
        "bf16x2.bf16x2",
    ]
    for result, t in (pair.split(".") for pair in pairs):
        yield op(f"set.gt.{result}.{t}", result, t, t)
    for t in ("b16", "f32", "b64"):
        yield op(f"selp.{t}", t, t, t, "pred")
        yield from (op(f"slct{ftz}.{t}.{by}", t, t, t, by) for ftz, by in (("", "s32"), ("", "f32"), (".ftz", "f32")))
    yield Form("mov.pred %d0, %a2; @%d0 setp.lt.s32 %d0|%d1, %a0, %a1;", ("pred", "pred"), ("b32", "b32", "pred"))


def integer_conversion():
    types = ["u8", "s8", *INTEGERS]
    for to, source in product(types, types):
        yield op(f"cvt.{to}.{source}", to, source)
        is_lossless = (to[0] == source[0] and int(to[1:]) >= int(source[1:])) or (
            to[0] == "s" and int(to[1:]) > int(source[1:])
        )
        if not is_lossless:
            yield op(f"cvt.sat.{to}.{source}", to, source)
    yield from (Form(f"cvt.{to}.s32 %d0, %a0; // Wider registers.", ("b64",), ("b64",)) for to in ("s8", "u16", "s32"))
    for to, source, rounding in product(("f16", "bf16", "f32", "f64"), types, ROUNDINGS):
        if to != "bf16" or source[1:] != "8":
            yield op(f"cvt{rounding}.{to}.{source}", to, source)
            yield op(f"cvt{rounding}i.{source}.{to}", source, to)
    yield from (op("cvt.rpi.ftz.s32.f32", "s32", "f32"), op("cvt.rn.sat.f32.s32", "f32", "s32"))
    yield from (op(f"cvt.pack.sat.{t}.s32", "b32", "b32", "b32") for t in ("u16", "s16"))
    yield from (op(f"cvt.pack.sat.{t}.s32.b32", "b32", "b32", "b32", "b32") for t in ("u8", "s8", "s4", "u2"))


def float_conversion():
    for rounding in ROUNDINGS:
        yield from (op(f"cvt{rounding}i.{t}.{t}", t, t) for t in ("f16", "bf16", "f32", "f64"))
        for to, source in (
            ("f32", "f64"),
            ("f16", "f64"),
            ("bf16", "f64"),
            ("f16", "f32"),
            ("bf16", "f32"),
            ("f16", "bf16"),
            ("bf16", "f16"),
        ):
            yield op(f"cvt{rounding}.{to}.{source}", to, source)
    for to, source in (("f32", "f16"), ("f32", "bf16"), ("f64", "f16"), ("f64", "bf16"), ("f64", "f32")):
        yield op(f"cvt.{to}.{source}", to, source)
    for flag in (".ftz", ".sat"):
        for rounding, to, source in (
            ("", "f32", "f32"),
            (".rpi", "f32", "f32"),
            ("", "f64", "f32"),
            (".rn", "f32", "f64"),
            (".rn", "f16", "f32"),
        ):
            yield op(f"cvt{rounding}{flag}.{to}.{source}", to, source)
    for rounding, flag in product((".rn", ".rz"), ("", ".relu", ".satfinite")):
        yield from (op(f"cvt{rounding}{flag}.{t}x2.f32", f"{t}x2", "f32", "f32") for t in ("f16", "bf16"))
        if flag:
            yield from (op(f"cvt{rounding}{flag}.{t}.f32", t, "f32") for t in ("f16", "bf16"))
    for how in ("rna", "rna.satfinite", "rn", "rz", "rn.relu"):
        yield op(f"cvt.{how}.tf32.f32", "tf32", "f32")
    for t, relu in product(("e4m3x2", "e5m2x2"), ("", ".relu")):
        yield op(f"cvt.rn.satfinite{relu}.{t}.f32", t, "f32", "f32")
        yield op(f"cvt.rn.satfinite{relu}.{t}.f16x2", t, "f16x2")
        yield op(f"cvt.rn{relu}.f16x2.{t}", "f16x2", t)

    # Around the least normal f32, where it matters whether .ftz looks before or after rounding.
    for rounding in ROUNDINGS:
        yield Form(f"sub.u64 %a0, 0x3810000000000000, %a0; cvt{rounding}.ftz.f32.f64 %d0, %a0;", ("f32",), ("b64",))


def memory():
    atomics = [f"{name}.{t}" for name, t in product(("min", "max"), WORDS)]
    atomics += [f"{name}.{t}" for name, t in product(("and", "or", "xor", "exch"), ("b32", "b64"))]
    atomics += ["inc.u32", "dec.u32", *(f"add.{t}" for t in ("u32", "s32", "u64", "f32", "f64"))]
    atomics += [f"add.noftz.{t}" for t in HALVES]
    for space in ("global", "shared", "generic"):
        suffix = "" if space == "generic" else f".{space}"

        def around(instruction, kind, operand_count, space=space, suffix=suffix):
            width = {"f16x2": 32, "bf16x2": 32}.get(kind) or kind.lstrip("bf")
            code = f"st{suffix}.b{width} [%{space}], %a0; {instruction} ld{suffix}.b{width} %d1, [%{space}];"
            return Form(code, (kind, kind), (kind,) * operand_count)

        for name in atomics:
            yield around(f"atom{suffix}.{name} %d0, [%{space}], %a1;", kind_of(name.rpartition(".")[2]), 2)
        for t in ("b16", "b32", "b64"):
            yield around(f"atom{suffix}.cas.{t} %d0, [%{space}], %a1, %a2;", t, 3)
        yield around(f"red.relaxed.gpu{suffix}.add.f32 [%{space}], %a1;", "f32", 2)
        for name, values in (("exch", "B"), ("cas", "A, B"), ("cas", "B, A")):
            pack = "{ .reg .b128 A, B, OLD; mov.b128 A, {%a0, %a1}; mov.b128 B, {%a0, %a2};"
            swap = f"st{suffix}.b128 [%{space}], A; atom{suffix}.{name}.b128 OLD, [%{space}], {values};"
            unpack = f"mov.b128 {{%d0, %d1}}, OLD; }} ld{suffix}.v2.b64 {{%d2, %d3}}, [%{space}];"
            yield Form(f"{pack} {swap} {unpack}", ("b64",) * 4, ("b64",) * 3)
        fill = f"st{suffix}.v2.b64 [%{space}], {{%a0, %a1}};"
        for t, kind in (("s8", "b16"), ("u8", "b64"), ("s16", "b64"), ("u16", "b32"), ("s32", "b64")):
            yield Form(f"{fill} ld{suffix}.v2.{t} {{%d0, %d1}}, [%{space}+8];", (kind, kind), ("b64", "b64"))
    vector = "st.global.v2.f32 [%global], {%a0, %a1}; red.global.add.v2.f32 [%global], {%a2, %a3};"
    yield Form(f"{vector} ld.global.v2.f32 {{%d0, %d1}}, [%global];", ("f32",) * 2, ("f32",) * 4)
    copy = "st.global.v2.b64 [%global], {%a0, %a1}; membar.gl; shr.u32 %a2, %a2, 1;"
    copy += " cp.async.cg.shared.global [%shared], [%global], 16, %a2;"
    yield Form(
        f"{copy} cp.async.wait_all; ld.shared.v2.b64 {{%d0, %d1}}, [%shared];", ("b64",) * 2, ("b64", "b64", "lane")
    )
    for space in ("global", "shared", "local", "const"):
        yield Form(f"isspacep.{space} %d0, %global; isspacep.{space} %d1, %generic;", ("pred",) * 2, ())


def collective():
    for mode, bounds in product(("up", "down", "bfly", "idx"), ("0", "31", "0x1800", "0x181f", "0x100b")):
        yield Form(f"shfl.sync.{mode}.b32 %d0|%d1, %a0, %a1, {bounds}, -1;", ("b32", "pred"), ("b32", "lane"))
    # Each quad of lanes is a group of its own.
    quads = "mov.u32 %d1, %laneid; and.b32 %d1, %d1, 28; shl.b32 %d1, 15, %d1;"
    for members, setup in (("-1", ""), ("%d1", quads)):
        for mode in ("all", "any", "uni"):
            yield Form(f"{setup} vote.sync.{mode}.pred %d0, !%a0, {members};", ("pred", "b32"), ("pred",))
        yield Form(f"{setup} vote.sync.ballot.b32 %d0, %a0, {members};", ("b32", "b32"), ("pred",))
        for t in ("b32", "b64"):
            yield Form(f"{setup} match.any.sync.{t} %d0, %a1, {members};", ("b32", "b32"), (t, t))
            yield Form(f"{setup} match.all.sync.{t} %d0|%d2, %a1, {members};", ("b32", "b32", "pred"), (t, t))
        for name in ("add.s32", "min.s32", "max.s32", "min.u32", "max.u32", "and.b32", "or.b32", "xor.b32"):
            yield Form(f"{setup} redux.sync.{name} %d0, %a0, {members};", ("b32", "b32"), ("b32",))
    sides = "@%a1 bra THEN; shfl.sync.bfly.b32 %d0, %a0, 5, 31, -1; bra END;"
    sides += " THEN: shfl.sync.bfly.b32 %d1, %a2, 3, 31, -1; END:"
    yield Form(sides, ("b32", "b32"), ("b32", "pred", "b32"))
    yield Form("@%a0 bra END; activemask.b32 %d0; END: activemask.b32 %d1;", ("b32", "b32"), ("pred",))
    yield Form("elect.sync %d0|%d1, -1;", ("b32", "pred"), ())
    yield Form(
        "bar.red.popc.u32 %d0, 1, %a0; bar.red.and.pred %d1, 1, %a0; bar.red.or.pred %d2, 1, !%a0;",
        ("b32", "pred", "pred"),
        ("pred",),
    )
    for name in (
        "laneid",
        "lanemask_eq",
        "lanemask_lt",
        "lanemask_le",
        "lanemask_gt",
        "lanemask_ge",
        "ntid.x",
        "cluster_nctarank",
    ):
        yield Form(f"mov.u32 %d0, %{name};", ("b32",), ())


def matrix():
    shapes = [  # The types, and the number of registers of A, B and C.
        ("m16n8k8", "f32.f16.f16.f32", 2, 1, 4),
        ("m16n8k16", "f32.f16.f16.f32", 4, 2, 4),
        ("m16n8k8", "f16.f16.f16.f16", 2, 1, 2),
        ("m16n8k16", "f16.f16.f16.f16", 4, 2, 2),
        ("m16n8k8", "f32.bf16.bf16.f32", 2, 1, 4),
        ("m16n8k16", "f32.bf16.bf16.f32", 4, 2, 4),
        ("m16n8k4", "f32.tf32.tf32.f32", 2, 1, 4),
        ("m16n8k8", "f32.tf32.tf32.f32", 4, 2, 4),
        ("m8n8k4", "f64.f64.f64.f64", 1, 1, 2),
        ("m16n8k8", "f64.f64.f64.f64", 4, 2, 4),
        ("m8n8k16", "s32.s8.u8.s32", 1, 1, 2),
        ("m16n8k16", "satfinite.s32.u8.s8.s32", 2, 1, 4),
        ("m16n8k32", "s32.s8.s8.s32", 4, 2, 4),
    ]
    kinds = {"f16": "whole_f16x2", "bf16": "whole_bf16x2", "tf32": "whole_f32", "f32": "whole_f32", "f64": "whole_f64"}
    for shape, types, a, b, c in shapes:
        factor, total = (kinds.get(name, "b32") for name in types.split(".")[-2:])
        operands = [registers("d", 0, c), registers("a", 0, a), registers("a", a, b), registers("a", a + b, c)]
        yield Form(
            f"mma.sync.aligned.{shape}.row.col.{types} {', '.join(operands)};",
            (total,) * c,
            (factor,) * (a + b) + (total,) * c,
        )
    fill = f"st.shared.v4.b32 [%shared], {registers('a', 0, 4)}; bar.sync 0;"
    for count, how in product((1, 2, 4), ("", ".trans")):
        suffix = f"sync.aligned.m8n8.x{count}{how}.shared.b16"
        yield Form(f"{fill} ldmatrix.{suffix} {registers('d', 0, count)}, [%shared];", ("b32",) * count, ("b32",) * 4)
        store = f"stmatrix.{suffix} [%shared], {registers('a', 0, count)}; bar.sync 0;"
        yield Form(f"{fill} {store} ld.shared.v4.b32 {registers('d', 0, 4)}, [%shared];", ("b32",) * 4, ("b32",) * 4)
    yield op("movmatrix.sync.aligned.m8n8.trans.b16", "b32", "b32")
    for matrix_name, layout in product("ab", ("row", "col")):  # Kernels do rely on the layouts that PTX leaves open.
        load = (
            f"wmma.load.{matrix_name}.sync.aligned.{layout}.m16n16k16.shared.bf16 {registers('d', 0, 4)}, [%tile], 16;"
        )
        yield Form(f"{fill} {load}", ("b32",) * 4, ("b32",) * 4)
    yield Form(
        f"{fill} wmma.load.c.sync.aligned.row.m16n16k16.shared.f16 {registers('d', 0, 4)}, [%tile], 16;",
        ("b32",) * 4,
        ("b32",) * 4,
    )


FAMILIES = {
    family.__name__: list(family())
    for family in (
        integer,
        carry,
        bits,
        floating,
        approximate,
        half,
        comparison,
        integer_conversion,
        float_conversion,
        memory,
        collective,
        matrix,
    )
}
