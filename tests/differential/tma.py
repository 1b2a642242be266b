"""Forms of TMA and of bulk copies. Each builds its tensor map on the device, in the last column of the input."""

import math

from differential.forms import Form
from differential.operands import THREADS

COLUMN = 8 * THREADS
CODES = ["u8", "u16", "u32", "s32", "u64", "s64", "f16", "f32", "f32_ftz", "f64", "bf16", "tf32", "tf32_ftz"]

# Thread 0 issues every copy. %mine is each thread's 8 bytes of the box.
START = f""".shared .align 1024 .b8 box[{COLUMN + 1024}]; .shared .align 128 .b8 draft[128]; .shared .align 8 .b64 full;
.reg .pred %first, %warp0, %done; .reg .b32 %box, %mine, %draft, %full; .reg .b64 %x, %y, %map, %zero;
setp.eq.u32 %first, %thread, 0; setp.lt.u32 %warp0, %thread, 32; mov.b64 %zero, 0;
mov.u32 %box, box; mad.lo.u32 %mine, %thread, 8, %box; mov.u32 %draft, draft; mov.u32 %full, full;
ld.param.u64 %x, [input]; ld.param.u64 %y, [output]; add.u64 %map, %x, {9 * COLUMN};"""
PUBLISH = "fence.proxy.async; bar.sync 0;"
FINISH_STORE = """cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; fence.proxy.async; bar.sync 0;
ld.relaxed.gpu.b64 %d0, [%out];"""
LOAD = "shared::cluster.global.mbarrier::complete_tx::bytes"
STORE = "global.shared::cta.bulk_group"


def size_of(type_name):
    return int(type_name.removesuffix("_ftz").lstrip("usftb")) // 8


def replace(field, *values):
    width = 64 if field in ("global_address", "global_stride") else 32
    operands = ", ".join(map(str, values))
    return f"@%first tensormap.replace.tile.{field}.shared::cta.b1024.b{width} [%draft], {operands};"


def fill_draft(word):
    return f"mad.lo.u32 %word, %thread, 4, %draft; @%warp0 st.shared.b32 [%word], {word}; bar.sync 0;"


def make_map(address, type_name, sizes, box, strides=None, steps=None, **modes):
    """Lists start with the innermost axis. By default, each row is padded to 16 bytes."""
    row = -(-sizes[0] * size_of(type_name) // 16) * 16
    strides = strides or [row * math.prod(sizes[1:axis]) for axis in range(1, len(sizes))]
    lines = [fill_draft(0), replace("global_address", address), replace("rank", len(sizes) - 1)]
    by_axis = {"global_dim": sizes, "box_dim": box, "global_stride": strides, "element_stride": steps or [1] * len(box)}
    lines += [replace(field, axis, value) for field, values in by_axis.items() for axis, value in enumerate(values)]
    lines += [replace(field, value) for field, value in {"elemtype": CODES.index(type_name), **modes}.items()]
    copy = "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned"
    acquire = "fence.proxy.tensormap::generic.acquire.gpu"
    return "\n".join([*lines, f"bar.sync 0; @%warp0 {copy} [%map], [%draft], 128; @%warp0 {acquire} [%map], 128;"])


def tensor(corner):
    return f"[%map, {{{', '.join(map(str, corner))}}}]"


def loading(prepare, copy, count, operand="b64"):
    """The wait gives up in the end, so a wrong count of bytes cannot hang a GPU."""
    code = f"""{START} {prepare}
st.shared.b64 [%mine], %zero; @%first mbarrier.init.shared.b64 [%full], 1; {PUBLISH}
@%first mbarrier.arrive.expect_tx.shared.b64 _, [%full], {count}; @%first {copy};
bar.sync 0; mov.u32 %word, 0;
again: mbarrier.try_wait.parity.shared.b64 %done, [%full], 0;
add.u32 %word, %word, 1; setp.gt.or.u32 %done, %word, 1000, %done; @!%done bra again;
ld.shared.b64 %d0, [%mine];"""
    return Form(code, ("b64",), (operand,))


def load_box(type_name, sizes, box, corner, offset=0, steps=None, operand="b64", **modes):
    count = size_of(type_name) * math.prod(-(-n // step) for n, step in zip(box, steps or [1] * len(box), strict=True))
    copy = f"cp.async.bulk.tensor.{len(box)}d.{LOAD} [%box+{offset}], {tensor(corner)}, [%full]"
    return loading(make_map("%x", type_name, sizes, box, steps=steps, **modes), copy, count, operand)


def storing(prepare, copy, operand="b64"):
    """The output starts as the first operand, and the box as the second."""
    copies = "ld.b64 %d0, [%in]; st.b64 [%out], %d0;" + f" ld.b64 %d0, [%in+{COLUMN}]; st.shared.b64 [%mine], %d0;"
    return Form(f"{START} {prepare}\n{copies} {PUBLISH}\n@%first {copy};\n{FINISH_STORE}", ("b64",), (operand,) * 2)


def store_box(type_name, sizes, box, corner, **options):
    copy = f"cp.async.bulk.tensor.{len(box)}d.{STORE} {tensor(corner)}, [%box]"
    return storing(make_map("%y", type_name, sizes, box, **options), copy)


def operand_for(type_name):
    name = type_name.removesuffix("_ftz")
    return f"{name}x2" if name in ("f16", "bf16") else name if name[0] == "f" else f"b{name[1:]}"


BOXES = [  # The type, the sizes, the box and its corner. Each box crosses the end of its tensor.
    ("u8", [1008], [256], [768]),
    ("f32", [20, 9], [8, 12], [16, 2]),
    ("u64", [6, 5, 3], [4, 4, 2], [4, 2, 1]),
    ("s32", [8, 3, 4, 3], [4, 2, 3, 2], [4, 0, 2, 1]),
    ("f16", [16, 3, 2, 3, 2], [16, 2, 3, 2, 2], [8, 2, 0, 1, 0]),
]
REDUCTIONS = {
    "add": ["u32", "s32", "u64", "f16", "bf16", "f32"],
    **dict.fromkeys(["min", "max"], ("u32", "s32", "u64", "s64", "f16", "bf16")),
    **dict.fromkeys(["inc", "dec"], ("u32",)),
    **dict.fromkeys(["and", "or", "xor"], ("u32", "u64")),
}


def tma():
    fields = [
        ("global_address", "%zero"),
        ("rank", 3),
        ("global_stride", 2, 0x9876543210),
        *((field, axis, 6) for field in ("box_dim", "global_dim", "element_stride") for axis in (0, 4)),
        *(("elemtype", code) for code in (6, 11, 12)),
        *((field, 1) for field in ("interleave_layout", "swizzle_mode", "fill_mode")),
    ]
    for field in fields:
        for word in (0, -1):
            read = "bar.sync 0; @%warp0 ld.shared.b32 %d0, [%word];"
            yield Form(f"{START} {fill_draft(word)} {replace(*field)} {read}", ("b32",), ())

    for type_name, sizes, box, corner in BOXES:
        yield load_box(type_name, sizes, box, corner)
        piece = 16 // size_of(type_name)
        yield load_box(type_name, sizes, box, [-piece if box[0] > piece else 0] + [-1] * (len(box) - 1))
        yield store_box(type_name, sizes, box, corner)
    yield load_box("u16", [21, 4], [32, 4], [0, 0])
    yield store_box("u16", [21, 4], [32, 4], [0, 0])
    yield load_box("u32", [8, 20, 5], [4, 8, 4], [4, 1, 0], steps=[1, 3, 2])
    yield store_box("u32", [8, 20, 5], [4, 8, 4], [4, 1, 0], steps=[1, 3, 2])
    for mode, row, offset in [(1, 32, 0), (2, 64, 128), (3, 128, 384), (3, 32, 0)]:
        yield load_box("u8", [128, 16], [row, 16], [0, 0], offset, swizzle_mode=mode)
        yield store_box("u8", [128, 16], [row, 16], [0, 0], swizzle_mode=mode)
    for type_name in ("f16", "bf16", "f32", "f64", "tf32"):
        yield load_box(type_name, [8], [16], [0], fill_mode=1)
    for type_name in ("f32_ftz", "tf32", "tf32_ftz"):
        yield load_box(type_name, [256], [256], [0], operand="f32")

    yield loading("", f"cp.async.bulk.{LOAD} [%box+16], [%x+32], 1040, [%full]", 1040)
    yield storing("", f"cp.async.bulk.{STORE} [%y+32], [%box+16], 1040")


def tma_reduction():
    for operation, types in REDUCTIONS.items():
        for type_name in [*types, "f64"] if operation == "add" else types:
            suffix = f"b{type_name[1:]}" if operation in ("and", "or", "xor") else type_name
            keeps = ".noftz" if operation == "add" and type_name.endswith("f16") else ""
            copy = f"cp.reduce.async.bulk.{STORE}.{operation}{keeps}.{suffix} [%y], [%box], {COLUMN}"
            yield storing("", copy, operand_for(type_name))
        for type_name in [*types, "f32_ftz"] if operation == "add" else types:
            shape = [128 // size_of(type_name), COLUMN // 128]
            copy = f"cp.reduce.async.bulk.tensor.2d.{STORE}.{operation} {tensor([0, 0])}, [%box]"
            yield storing(make_map("%y", type_name, shape, shape), copy, operand_for(type_name))


def tma_interleave():
    """Stores, which need no count of bytes. They stay within the output whether axis 0 counts slices or elements."""
    for corner, steps in [([0, 0, 0], None), ([0, 1, 1], None), ([0, 0, 0], [2, 1, 1])]:
        yield store_box("f16", [16, 3, 3], [8, 2, 2], corner, strides=[256, 768], steps=steps, interleave_layout=1)
    yield store_box("f16", [16, 3, 3], [16, 2, 2], [0, 1, 0], strides=[512, 1536], interleave_layout=2, swizzle_mode=1)


FAMILIES = {family.__name__: list(family()) for family in (tma, tma_reduction, tma_interleave)}
