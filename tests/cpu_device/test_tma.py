"""TMA and bulk copies: what they move, on each device, and the mistakes that the CPU device finds."""

import math

import pytest
from conftest import TESTS
from specs import buffer, kernel

SIZES = {"u8": 1, "u16": 2, "f16": 2, "bf16": 2, "u32": 4, "i32": 4, "f32": 4, "u64": 8, "f64": 8}


def spec_of(name, buffers, args, grid=1):
    args = [{"i32": argument} if isinstance(argument, int) else argument for argument in args]
    return {
        "module": str(TESTS / "kernels" / "tma.cu"),
        "requires": {"sm": "90a"},
        "buffers": buffers,
        "launches": [{"kernel": name, "grid": grid, "block": 64, "args": args}],
    }


@pytest.fixture
def run_on_cpu(tool):
    return lambda spec, *options: tool.reported("run", spec, "--device", "cpu", *options)


def box_args(corner):
    return [len(corner), *reversed(corner), *[0] * (5 - len(corner))]


def load(x, y, corner, name="by_value", bytes_=None, offset=0, **keys):
    """Shows a box of x in y."""
    shown = SIZES[y["type"]] * math.prod(y["shape"])
    args = [{"tensor_map": {"buffer": "x", **keys}}, *box_args(corner), bytes_ or shown, offset, "y", shown]
    return spec_of(name, {"x": x, "y": {**y, "tolerance": "exact"}}, args)


def element_of(name, shape, indices, otherwise):
    within = " and ".join(f"0 <= {index} < {size}" for index, size in zip(indices, shape, strict=True))
    return f"{name}[{', '.join(indices)}] if {within} else {otherwise}"


BOXES = [  # The type, the shape, the box and its corner.
    ("u8", [1000], [256], [768]),
    ("u16", [21], [32], [0]),
    ("f32", [9, 20], [12, 8], [2, 16]),
    ("u64", [3, 5, 6], [2, 4, 4], [1, 2, 4]),
    ("i32", [3, 4, 3, 8], [2, 3, 2, 4], [1, 2, 0, 4]),
    ("f16", [2, 3, 2, 3, 16], [2, 2, 3, 2, 16], [0, 1, 0, 2, 8]),
]


@pytest.mark.parametrize("end", ["far", "near"])
@pytest.mark.parametrize(("type_", "shape", "box", "corner"), BOXES)
def test_a_load_fills_what_is_outside_the_tensor(run, type_, shape, box, corner, end):
    if end == "near":
        piece = 16 // SIZES[type_]
        corner = [-1] * (len(box) - 1) + [-piece if box[-1] > piece else 0]
    expect = element_of("x", shape, [f"i{axis} + {first}" for axis, first in enumerate(corner)], 0)
    x = buffer(type_, shape, init="i % 250 + 1")
    run(load(x, buffer(type_, box, expect=expect), corner, box=box), "--strict").expect(0)


@pytest.mark.parametrize(("type_", "shape", "box", "corner"), BOXES[2:])
@pytest.mark.parametrize("adds", [0, 1])
def test_a_store_or_a_reduction_is_clipped(run, type_, shape, box, corner, adds):
    blocks = 3 if adds else 1
    given = element_of("x", box, [f"i{axis} - {first}" for axis, first in enumerate(corner)], 0 if adds else "y[i]")
    buffers = {
        "x": buffer(type_, box, init="i + 10"),
        "y": buffer(type_, shape, init="i % 7", expect=f"y[i] + 3 * ({given})" if adds else given, tolerance="exact"),
    }
    args = [{"tensor_map": {"buffer": "y", "box": box}}, *box_args(corner), "x", SIZES[type_] * math.prod(box), adds]
    run(spec_of("put_box", buffers, args, blocks), "--strict").expect(0)


def test_a_store_writes_all_of_the_piece_in_which_a_row_ends(run):
    buffers = {"x": buffer("u16", 32, init="i"), "y": buffer("u16", 32, init=99, expect="i if i < 24 else 99")}
    args = [{"tensor_map": {"buffer": "y", "shape": [21], "box": [32]}}, *box_args([0]), "x", 64, 0]
    run(spec_of("put_box", buffers, args)).expect(0)


def test_interleaved_maps_of_four_axes_are_refused(tool):
    x, y = buffer("u16", [2, 2, 2, 8], init="i"), buffer("u16", [8], expect="i")
    spec = load(x, y, [0, 0, 0, 0], box=[1, 1, 1, 8], interleave=16)
    tool.reported("run", spec, "--device", "cpu").expect(3, "interleaved tensor maps of more than 3 axes")


def test_element_strides_round_up(run):
    x, y = buffer("i32", [20, 8], init="i"), buffer("i32", [3, 4], expect="x[1 + 3 * i0, 4 + i1]")
    run(load(x, y, [1, 4], "by_pointer", box=[8, 4], element_strides=[3, 1], memory="device")).expect(0)


@pytest.mark.parametrize(("swizzle", "row", "offset"), [(32, 32, 0), (64, 64, 128), (128, 128, 384), (128, 32, 0)])
def test_a_swizzle_acts_on_the_shared_address(run, swizzle, row, offset):
    plain = f"(i ^ ({offset} + i) // 128 % {swizzle // 16} << 4)"
    expect = f"x[{plain} // {swizzle}, {plain} % {swizzle}] if {plain} % {swizzle} < {row} else 255"
    x, y = buffer("u8", [16, 128], init="i % 251"), buffer("u8", [16 * swizzle], expect=expect)
    run(load(x, y, [0, 0], bytes_=16 * row, offset=offset, box=[16, row], swizzle=swizzle)).expect(0)


def test_nan_fill(run):
    x, y = buffer("f32", [4], init=1), buffer("u32", [8], expect="0x3f800000 if i < 4 else 0x7ff77ff7")
    run(load(x, y, [0], box=[8], fill="nan")).expect(0)


def test_tf32_is_rounded_to_nearest_even(run):
    x = buffer("u32", [8], init="0x3f800000 + 0x800 * i")
    y = buffer("u32", [8], expect="0x3f800000 + 0x2000 * (0 if i < 3 else 1 if i < 6 else 2)")
    run(load(x, y, [0], box=[8], type="tf32")).expect(0)


@pytest.mark.parametrize(
    ("type_", "shape", "keys", "words"),
    [  # From word 2 on, as the driver of CUDA 13.0 wrote them for an H200.
        ("u8", [1000], {"box": [256]}, "0 0 0 0 0 0 3e7 0 0 0 0 ff000000 0 0 100 0 10"),
        (
            "bf16",
            [100, 200],
            {"box": [64, 32], "swizzle": 64, "fill": "nan"},
            "c510 19 0 0 0 0 c7 63 0 0 0 1f000000 3f 0 1000 0 200",
        ),
        (
            "i32",
            [4, 9, 20],
            {"box": [2, 8, 16], "swizzle": 64, "l2_promotion": 256},
            "641a0 5 2d 0 0 0 13 8 3 0 0 f000000 107 0 400 0 200",
        ),
        (
            "u32",
            [4, 5, 6, 7, 8],
            {"box": [3, 4, 5, 6, 4], "element_strides": [1, 4, 3, 2, 1]},
            "140 2 e 54 1a4 0 7 6 5 4 3 3000688 2030405 0 90 0 10",
        ),
        (
            "f32",
            [64, 64],
            {"type": "tf32", "box": [32, 32], "swizzle": 128},
            "16390 10 0 0 0 0 3f 3f 0 0 0 1f000000 1f 0 1000 0 400",
        ),
        ("f16", [12, 10, 8], {"box": [4, 4, 8], "interleave": 16}, "b20 1 a 0 0 0 7 9 b 0 0 7000000 303 0 100 0 10"),
    ],
)
def test_a_map_has_the_drivers_bytes(run_on_cpu, type_, shape, keys, words):
    expect = "".join(f"0x{word} if i == {index} else " for index, word in enumerate(words.split(), 2)) + "0"
    buffers = {"x": buffer(type_, shape, init=0), "y": buffer("u32", 32, expect=expect)}
    spec = spec_of("show_map", buffers, [{"tensor_map": {"buffer": "x", **keys}}, "y"])
    spec["launches"][0]["block"] = 32
    run_on_cpu(spec).expect(0)


def row(corner=(0,), **keys):
    return load(buffer("i32", [64], init="i"), buffer("i32", [8], expect="i"), corner, box=[8], **keys)


def put_row(type_, first, adds):
    buffers = {"x": buffer(type_, 16, init=1), "y": buffer(type_, 16, init=0, expect=1)}
    args = [{"tensor_map": {"buffer": "y", "box": [16]}}, *box_args([first]), "x", 16 * SIZES[type_], adds]
    return spec_of("put_box", buffers, args)


def hand_made(init):
    spec = row(name="by_pointer")
    spec["buffers"]["x"] = buffer("u32", 32, **init)
    spec["launches"][0]["args"][0] = "x"
    return spec


@pytest.mark.parametrize(
    ("spec", "phrase"),
    [
        (row([1]), "from element 1 of its rows, which is misaligned"),
        (row([0, 0]), "a tensor map of rank 1 in a copy of rank 2"),
        (row(offset=64), "it must be a multiple of 128"),
        (row(name="by_copy"), "in local memory; it must be a __grid_constant__ parameter"),
        (put_row("i32", -4, 0), "only a load's may be negative"),
        (put_row("u8", 0, 1), "a tensor map of u8, which this reduction does not take"),
        (hand_made({"init": 0}), "invalid: its address is null"),
        (hand_made({"init": "8 * (i == 0)"}), "invalid: its address is not a multiple of 16"),
        (hand_made({"init": "16 * (i == 0)"}), "invalid: the rows of its box have 1 byte"),
        (hand_made({"init": "0xffffffff"}), "not those of a tiled tensor map"),
        (hand_made({}), "used a tensor map with a value that was never written"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults(run_on_cpu, spec, phrase):
    run_on_cpu(spec).expect(1, "thread [0, 0, 0]", phrase)


def test_unset_bytes_travel_through_a_box(run_on_cpu):
    x, y = buffer("u16", [21]), buffer("u16", [32], expect=0)
    assert "unset" in " ".join(run_on_cpu(load(x, y, [0], box=[32])).expect(1, "never written").kinds)


def test_im2col_is_refused_by_name(run_on_cpu):
    instruction = "cp.async.bulk.tensor.3d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
    body = f'asm volatile("{instruction} [%0], [%1, {{0, 0, 0}}], [%0], {{0}};" :: "r"(t), "l"(y));'
    run_on_cpu(kernel("int* y", body, {"y": buffer("i32", expect=0)})).expect(3, instruction)


def plus_one(name, *args):
    """For the kernels that compute y = x + 1."""
    buffers = {"x": buffer("i32", 128, init="3 * i"), "y": buffer("i32", 128, expect="x[i] + 1")}
    before = ["x", "y"]
    if name == "read_back":
        buffers["scratch"] = buffer("i32", 64)
        buffers["y"]["expect"] = "x[i % 64] + 1"
        before = ["x", "scratch", "y"]
    elif name == "changed_map":
        buffers |= {"decoy": buffer("i32", 128, init=0), "maps": buffer("u8", 256)}
        before = [{"tensor_map": {"buffer": "decoy", "box": [128]}}, "maps", "x", "y"]
    elif name == "multicast":
        before = [{"tensor_map": {"buffer": "x", "box": [64]}}, "x", "y"]
    elif name == "store_after_read":
        buffers = {"x": buffer("i32", 64), "y": buffer("i32", 128, init=-1, expect="i if i < 32 else -1")}
        before = [{"tensor_map": {"buffer": "y", "box": [32]}}, "x", "y"]
    spec = spec_of(name, buffers, [*before, *args], 2 if name in ("multicast", "exchange", "store_after_read") else 1)
    if name == "store_after_read":
        spec["launches"][0]["block"] = 32
    return spec


def case_id(value):
    return "-".join(map(str, value)) if isinstance(value, tuple) else ""


@pytest.mark.parametrize(
    "launch",
    [
        ("staged_stores", 0),
        ("read_back", 0),
        ("store_after_read", 0),
        ("two_loads", 512, 0),
        ("two_phases", 0),
        ("changed_map", 0, 0),
        ("changed_map", 1, 0),
        ("multicast", 0),
        ("exchange", 0),
    ],
    ids=case_id,
)
def test_right_kernels_pass(run, run_on_cpu, launch):
    run(plus_one(*launch), "--thorough", "--strict").expect(0)
    run_on_cpu(plus_one(*launch), "--no-races").expect(0)


NO_FENCE = ["began an asynchronous copy from", "with no proxy fence since", "fence.proxy.async"]
SOURCE_REUSED = ["wrote 4 bytes", "with no wait for the copy since", "cp.async.bulk.wait_group.read"]
TOO_EARLY = ["read 4 bytes", "with no wait for the copy since", "phase of the mbarrier"]
NOT_ACQUIRED = ["no proxy fence to acquire the tensor map", "fence.proxy.tensormap::generic.acquire"]


@pytest.mark.parametrize(
    ("launch", "kind", "phrases"),
    [
        (("staged_stores", 1), "race", NO_FENCE),  # The fence is before the write.
        (("staged_stores", 2), "race", NO_FENCE),  # One thread fences, before the barrier.
        (("staged_stores", 3), "race", SOURCE_REUSED),  # No commit.
        (("staged_stores", 4), "race", SOURCE_REUSED),  # The wait leaves the group pending.
        (("staged_stores", 5), "race", SOURCE_REUSED),  # Another thread waits.
        (("staged_stores", 7), "race", ["began an asynchronous copy from", "wrote"]),  # No barrier after the wait.
        (("read_back", 1), "race", ["of scratch", "without .read"]),
        (("store_after_read", 1), "race", ["began an asynchronous copy to", "(y[0])", "read them"]),
        (("two_loads", 1024, 0), "deadlock", ["expects 1024 bytes", "copies have brought 512"]),
        (("two_loads", 1024, 1), "fault", ["trapped", "expects 1024 bytes", "copies have brought 512"]),
        (("two_loads", 384, 0), "fault", ["expects 384 bytes", "copies have brought 512"]),
        (("two_loads", 256, 0), "race", ["expected 256 bytes", "256 more"]),
        (("two_phases", 1), "race", TOO_EARLY),  # A fresh mbarrier passes a wait for parity 1 too.
        (("two_phases", 2), "race", TOO_EARLY),
        (("two_phases", 3), "race", ["no wait for the phase before"]),
        (("changed_map", 0, 1), "race", ["no proxy fence since", "fence.proxy.tensormap::generic.release"]),
        (("changed_map", 0, 2), "race", NOT_ACQUIRED),
        (("changed_map", 1, 2), "race", NOT_ACQUIRED),
        (("changed_map", 1, 3), "race", NOT_ACQUIRED),  # It acquires another map.
        (("multicast", 1), "fault", ["that block may not have started"]),
        (("multicast", 2), "deadlock", ["expects 512 bytes", "copies have brought 256"]),
        (("multicast", 3), "fault", ["mask 0x7", "its cluster has 2 blocks"]),
        (("exchange", 1), "race", NO_FENCE),
        (("exchange", 2), "race", ["the shared variable received"]),
        (("exchange", 3), "race", ["the shared variable sent", "with no wait for the copy since"]),
    ],
    ids=case_id,
)
def test_mistakes_are_named(run_on_cpu, launch, kind, phrases):
    outcome = run_on_cpu(plus_one(*launch)).expect(1, *phrases)
    assert outcome.kinds == [kind]


def test_exiting_during_a_store_is_a_warning(run_on_cpu):
    run_on_cpu(plus_one("staged_stores", 6)).expect(0, "its block exited with no wait for the copy")
    run_on_cpu(plus_one("staged_stores", 6), "--strict").expect(1)


def test_an_early_read_gets_poison_without_the_race_check(run_on_cpu):
    run_on_cpu(plus_one("two_phases", 2), "--no-races").expect(1)
