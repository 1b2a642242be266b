"""The forms of wgmma. All threads fill A and B, and the second warpgroup multiplies them and hashes its sums."""

from itertools import product

from differential.forms import Form, registers
from differential.operands import THREADS

MATRIX_BYTES = 16 * THREADS
DEPTHS = {"f16": 16, "bf16": 16, "tf32": 8, "e4m3": 32, "e5m2": 32, "s8": 32, "u8": 32, "b1": 256}
KINDS = {
    "f16": "whole_f16x2",
    "bf16": "whole_bf16x2",
    "tf32": "whole_f32",
    "f32": "whole_f32",
    "e4m3": "whole_e4m3x4",
    "e5m2": "whole_e5m2x4",
}
SWIZZLES = {0: 0, 128: 1, 64: 2, 32: 3}


def descriptor(swizzle=0, transposed=False, start=0, base_offset=0):
    """All but the matrix's own address."""
    leading, stride = (4096, 256) if not swizzle else (16 * swizzle if transposed else 16, 8 * swizzle)
    return start >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | base_offset << 49 | SWIZZLES[swizzle] << 62


PLAIN = descriptor()


def form(types, columns=16, a=PLAIN, b=PLAIN, transposes=(0, 0), scales=(1, 1), keeps="1"):
    """`a` is None for registers. `keeps` is scale-d."""
    total, a_type, b_type = (name for name in types.split(".") if name in (*DEPTHS, "f32", "s32"))
    count = columns // (4 if total == "f16" else 2)
    operands = [registers("s", 0, count), registers("a", 0, 4) if a is None else "%left", "%right", keeps]
    if total != "s32":
        operands += scales
    if DEPTHS[a_type] == 16:
        operands += transposes[a is None :]
    lines = [
        f".shared .align 1024 .b8 factors[{2 * MATRIX_BYTES}];",
        f".reg .b32 %s<{count}>; .reg .b64 %left, %right; .reg .pred %skips, %yes, %no;",
        "mov.u32 %word, factors; mad.lo.u32 %shared, %thread, 16, %word;",
        f"st.shared.v4.b32 [%shared], {registers('a', 0, 4)};",
        f"st.shared.v4.b32 [%shared+{MATRIX_BYTES}], {registers('a', 4, 4)};",
        "fence.proxy.async; bar.sync 0;",
        "bfe.u32 %word, %word, 4, 14; cvt.u64.u32 %left, %word;",
        f"add.u64 %right, %left, {b + (MATRIX_BYTES >> 4):#x}; add.u64 %left, %left, {a or 0:#x};",
        "setp.ne.u32 %yes, %word, 0x4000; not.pred %no, %yes;",
        "shr.u32 %word, %thread, 7; setp.ne.u32 %skips, %word, 1; @%skips bra END;",
        *(f"mov.b32 %s{index}, %a{8 + index % 2};" for index in range(count)),
        "wgmma.fence.sync.aligned;",
        f"wgmma.mma_async.sync.aligned.m64n{columns}k{DEPTHS[a_type]}.{types} {', '.join(map(str, operands))};",
        "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;",
        # The rotation brings down the high bits, which are all that a small whole float has.
        *(f"shf.l.wrap.b32 %d0, %d0, %d0, 13; mad.lo.u32 %d0, %d0, 31, %s{index};" for index in range(count)),
        "END:",
    ]
    kinds = [KINDS.get(name, "b32") for name in (*[a_type] * 4, *[b_type] * 4, total, total)]
    return Form(" ".join(lines), ("b32",), tuple(kinds))


def wgmma():
    floats = ["f16.f16.f16", "f32.f16.f16", "f32.bf16.bf16", "f32.tf32.tf32"]
    floats += map(".".join, product(("f16", "f32"), ("e4m3", "e5m2"), ("e4m3", "e5m2")))
    integers = ["s32.s8.s8", "s32.s8.u8", "s32.u8.s8", "s32.u8.u8", "satfinite.s32.u8.u8", "s32.b1.b1.and.popc"]
    for types in (*floats, *integers):
        yield from (form(types), form(types, 24, a=None, b=descriptor(64)))
    yield from (form("f32.f16.f16", columns) for columns in (8, 40, 64))
    for swizzle, transposes in product(SWIZZLES, product((0, 1), repeat=2)):
        a, b = (descriptor(swizzle, transposed) for transposed in transposes)
        yield form("f32.bf16.bf16", 56, a, b, transposes)
    for swizzle in (32, 64, 128):
        yield form("f16.f16.f16", 128, None, descriptor(swizzle, transposed=True), (0, 1))
        yield form(
            "f32.tf32.tf32", 16, descriptor(swizzle, start=swizzle - 32), descriptor(swizzle, start=swizzle - 32)
        )
    for types, scales in product(("f32.f16.f16", "f32.tf32.tf32", "f16.e4m3.e5m2"), ((-1, 1), (1, -1), (-1, -1))):
        yield form(types, scales=scales)
    yield from (
        form(types, keeps=keeps) for types, keeps in product(("f32.f16.f16", "s32.s8.s8"), ("0", "%yes", "%no"))
    )


def wgmma_base_offset():
    """Patterns of a swizzle that start off their natural boundaries."""
    for swizzle, transposed, rows in product((32, 64, 128), (0, 1), (1, 3, 6)):
        shifted = descriptor(swizzle, transposed, start=128 * rows, base_offset=rows)
        yield form("f32.f16.f16", 16, shifted, shifted, (transposed, transposed))


FAMILIES = {family.__name__: list(family()) for family in (wgmma, wgmma_base_offset)}
