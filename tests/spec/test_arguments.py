"""Arguments that are known only once a case runs: addresses, contents and tensor maps."""

import json

import pytest
from conftest import ROOT
from specs import buffer, kernel

OUT = {"y": buffer("i32", expect="i")}
ADDRESS = "unsigned long long"


@pytest.mark.parametrize(
    ("parameter", "pointer", "argument"),
    [
        ("int* p", "p + 5", {"buffer": "y", "offset": -5}),
        ("int* p", "p - 1000000", {"buffer": "y", "offset": 1000000}),
        (f"{ADDRESS} p", "(int*)p", {"u64": "address(y)"}),
        ("long p", "(int*)(p - 16)", {"i64": "address(y) + 16"}),
        ("int* p", "p - 2", {"u64": "address(y, 2)"}),
        ("ulonglong2 p", "(int*)(p.y - p.x)", {"u64": [8, "address(y) + 8"]}),
        ("uint2 p", f"(int*)(({ADDRESS})p.y << 32 | p.x)", {"u32": ["u32(address(y))", "address(y) >> 32"]}),
        ("Tagged p", "(int*)p.y + p.tag", {"struct": [{"i8": 3}, {"u64": "address(y) - 12"}]}),
        ("Packed p", "p.y + p.tag + p.end", {"struct": [{"i8": 3}, "y", {"i16": -3}], "packed": True}),
        ("Gapped p", "p.y + p.tag", {"struct": [{"i8": 0}, {"buffer": "y", "align": 4}], "packed": True}),
        (
            "Outer p",
            "p.inner.y + p.inner.end + p.tag",
            {"struct": [{"i8": 1}, {"struct": [{"i8": 9}, "y", {"i16": -1}], "packed": True}]},
        ),
    ],
)
def test_an_address_arrives(run, parameter, pointer, argument):
    prelude = f"""
    struct Tagged {{ signed char tag; {ADDRESS} y; }};
    struct __attribute__((packed)) Packed {{ signed char tag; int* y; short end; }};
    struct __attribute__((packed)) Gapped {{ signed char tag; int* y __attribute__((aligned(4))); }};
    struct Outer {{ signed char tag; Packed inner; }};"""
    run(kernel(parameter, f"({pointer})[t] = t;", OUT, [argument], prelude)).expect(0)


def test_a_pointer_outside_its_buffer_is_still_guarded(run):
    assert "overrun" in run(kernel("int* p", "p[t] = t - 1;", OUT, [{"buffer": "y", "offset": -1}])).expect(1).kinds


@pytest.mark.parametrize(
    ("parameter", "argument", "message"),
    [
        ("unsigned", {"u32": "address(y)"}, "does not fit u32"),
        ("double", {"u64": "address(y)"}, 'write {"f64": ...}'),
        ("int*", {"f64": "address(y)"}, "write a buffer's name"),
        (ADDRESS, {"u64": "address(z)"}, "no buffer `z`"),
        (ADDRESS, {"u64": "address(y, 33)"}, "33"),
        ("int", {"i32": "y[0]"}, "their addresses also in a scalar argument"),
        ("int*", {"buffer": "y", "offset": "address(y)"}, "their addresses also in a scalar argument"),
        ("int4", {"contents": "y"}, "(16 bytes), but the argument is the contents of y (128 bytes)"),
        ("int4", {"contents": "huge"}, "too many to pass by value"),
        ("int4", {"contents": "z"}, "no buffer `z`"),
        ("int4", {"struct": [{"i32": 1}, "y"], "packed": True}, "a packed struct (12 bytes)"),
        ("int4", {"struct": [], "packed": 1}, "packed must be true or false"),
    ],
)
def test_a_wrong_argument_is_refused_without_a_device(tool, parameter, argument, message):
    buffers = {**OUT, "huge": buffer("u8", 2**21)}
    tool.check(kernel(parameter, "", buffers, [argument])).expect(2, message)


def built_on_the_device(**params):
    """`make` builds the argument of `work`, and leaves its padding unwritten."""
    code = """
    struct Params { int* y; char first; long long step; };
    struct Wrapper { char tag; Params params; };
    __global__ void make(Params* out, int* y, int first, int step) { out->y = y; out->first = first; out->step = step; }
    __global__ void work(Params p) { p.y[p.first + threadIdx.x] += p.step; }
    __global__ void wrapped(Wrapper w) { w.params.y[w.params.first + threadIdx.x] += w.params.step * w.tag; }"""

    def make(first, step):
        return {"kernel": "make", "grid": 1, "block": 1, "args": ["params", "y", {"i32": first}, {"i32": step}]}

    field = {"struct": [{"i8": 2}, {"contents": "params", "align": 8}]}
    return {
        "module": {"code": code},
        "buffers": {"params": buffer("u8", 24, **params), "y": buffer("i32", init=0, expect="15 if i < 16 else 14")},
        "launches": [
            make(0, 5),
            {"kernel": "work", "grid": 1, "block": 16, "repeat": 3, "args": [{"contents": "params"}]},
            make(16, 7),
            {"kernel": "wrapped", "grid": 1, "block": 16, "args": [field]},
        ],
    }


@pytest.mark.parametrize("params", [{}, {"init": 0, "mutable": True}])
def test_contents_are_what_the_earlier_launches_left(tool, run, params):
    tool.check(built_on_the_device(**params), "--strict").expect(0)
    run(built_on_the_device(**params), "--strict", "--deterministic").expect(0)


@pytest.mark.gpu
def test_a_buffer_that_only_carries_an_argument_may_differ_from_run_to_run(run_on_gpu):
    def stamping(last):
        body = 'asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(*stamp)); y[t] = t;'
        buffers = {"stamp": buffer("i64", 1), **OUT}
        return kernel("long long* stamp, int* y, long long", body, buffers, ["stamp", "y", last])

    assert run_on_gpu(stamping({"i64": 0}), "--deterministic").expect(1).kinds == ["nondeterministic"]
    run_on_gpu(stamping({"contents": "stamp"}), "--deterministic").expect(0)


def test_the_contents_of_an_input_may_hold_addresses(run):
    buffers = {**OUT, "table": buffer("u64", 2, init="address(y, 16 * i)")}
    spec = kernel(
        "Table p", "p.rows[t / 16][t % 16] = t;", buffers, [{"contents": "table"}], "struct Table { int* rows[2]; };"
    )
    run(spec, "--strict").expect(0)


def test_contents_stay_the_same_for_every_repeat(run):
    buffers = {"n": buffer("i32", 1, init=5, expect=20)}
    run(kernel("int step, int* n", "*n += step;", buffers, [{"contents": "n"}, "n"], block=1, repeat=3)).expect(0)


@pytest.mark.gpu
def test_contents_can_be_timed(tool):
    timings = tool.reported("bench", built_on_the_device()).expect(0).cases[0]["timings"]
    assert [timing["kernel"] for timing in timings] == ["make", "work", "make", "wrapped", "(all)"]


COPY_BOX = r"""
struct alignas(64) Map { char bytes[128]; };
struct Pointed { int unused; const Map* map; };
// Copies the box at the origin of a map with three axes, which has 256 words.
__device__ void copy_box(const Map* map, float* y) {
  __shared__ alignas(1024) float box[256];
  __shared__ alignas(8) unsigned long long barrier;
  const unsigned b = __cvta_generic_to_shared(&barrier), to = __cvta_generic_to_shared(box);
  asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" :: "r"(b) : "memory");
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 1024;" :: "r"(b) : "memory");
  asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
               " [%0], [%1, {%3, %3, %3}], [%2];" :: "r"(to), "l"(map), "r"(b), "r"(0) : "memory");
  asm volatile("{ .reg .pred p; W: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra W; }" :: "r"(b) : "memory");
  for (int i = 0; i < 256; ++i) y[i] = box[i];
}
__global__ void by_value(const __grid_constant__ Map map, float* y) { copy_box(&map, y); }
__global__ void by_pointer(const Map* map, float* y) { copy_box(map, y); }
__global__ void in_struct(Pointed p, float* y) { copy_box(p.map, y); }
"""


def copy_box(expect=0, name="by_value", **keys):
    argument = {"tensor_map": {"buffer": "a", "box": [2, 8, 16], **keys}}
    if name == "in_struct":
        argument = {"struct": [{"i32": 0}, argument]}
    return {
        "module": {"code": COPY_BOX},
        "requires": {"sm": 90},
        "timeout": 10,
        "buffers": {"a": buffer("f32", [4, 16, 32], init="i"), "y": buffer("f32", [2, 8, 16], expect=expect)},
        "launches": [{"kernel": name, "grid": 1, "block": 1, "args": [argument, "y"]}],
    }


VIEWS = {
    "pointer": copy_box("a[i0, i1, i2]", "by_pointer", memory="device"),
    "pointer_in_struct": copy_box("a[i0, i1, i2]", "in_struct", memory="device"),
    "dense": copy_box("a[4 + i]", shape=[2, 8, 16], offset=4, l2_promotion=128),
    "strided": copy_box("a[1, i1, 16 * i0 + i2]", shape=[2, 8, 16], strides=[16, 32, 1], offset=512),
    "broadcast": copy_box("a[0, i1, i2]", shape=[2, 8, 16], strides=[0, 32, 1]),
    "bytes": copy_box(
        "a[i0, i1, 4 + i2]", type="u8", box=[2, 8, 64], shape=[2, 8, 64], strides=[2048, 128, 1], offset=16
    ),
    "whole_as_bytes": copy_box("a[i0, i1, i2]", type="u8", box=[2, 8, 64]),
    "tf32": copy_box("a[i0, i1, i2]", type="tf32"),
    "element_strides": copy_box("a[i0, 2 * i1, i2]", box=[2, 16, 16], element_strides=[1, 2, 1]),
    "zero_fill": copy_box("a[i0, i1, i2] if i1 < 5 else 0", shape=[2, 5, 16], strides=[512, 32, 1]),
    "nan_fill": copy_box("a[i0, i1, i2] if i1 < 5 else nan", shape=[2, 5, 16], strides=[512, 32, 1], fill="nan"),
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_is_accepted(tool, name):
    tool.check(VIEWS[name]).expect(0)


@pytest.mark.gpu
@pytest.mark.parametrize(("command", "name"), [*(("run", name) for name in VIEWS), ("bench", "pointer")])
def test_a_view_is_copied(tool, command, name):
    outcome = tool.reported(command, VIEWS[name], "--device", "cuda")
    if outcome.code == 77:
        pytest.skip("needs sm_90")
    outcome.expect(0)


@pytest.mark.gpu
@pytest.mark.parametrize("keys", [{"interleave": 16}, {"interleave": 32, "swizzle": 32}])
def test_the_driver_takes_an_interleaved_map(run_on_gpu, keys):
    argument = {"tensor_map": {"buffer": "a", "box": [2, 2, 8], "memory": "device", **keys}}
    buffers = {"a": buffer("f16", [4, 16, 32], init=0), "y": buffer("i32", expect=0)}
    outcome = run_on_gpu(
        kernel("void* map, int* y", "y[t] = (size_t)map % 64;", buffers, [argument, "y"], top={"requires": {"sm": 90}})
    )
    if outcome.code == 77:
        pytest.skip("needs sm_90")
    outcome.expect(0)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"offset": 4}, "reaches element 2051 of a, which has 2048 f32 elements"),
        ({"shape": [2, 8, 16], "strides": [2**36, 32, 1]}, "reaches element 68719476975"),
        ({"shape": [2, 8, 16], "offset": 2}, "its offset is a multiple of 4, not 2"),
        ({"shape": [2, 8, 16], "offset": -4}, "offset must be at least 0"),
        ({"shape": [2, 8, 15]}, "those of the view of a have 60"),
        ({"shape": [2**32] * 5}, "below 2^40 bytes"),
        ({"shape": []}, "1 to 5 axes, but the view of a has 0"),
        ({"strides": [32, 1]}, "has 2 strides, but a has the shape [4, 16, 32]"),
        ({"strides": [512, 1, 16]}, "the last stride of a tensor map is 1, not 16"),
        ({"element_strides": [1, 1]}, "has 2 element strides"),
        ({"element_strides": [1, 9, 1]}, "at most 8, but one is 9"),
        ({"interleave": 8}, "interleave is 16 or 32"),
        ({"interleave": 32}, "needs a swizzle of 32"),
        ({"interleave": 16, "shape": [8, 16], "box": [8, 16]}, "at least 3 axes"),
        ({"interleave": 32, "swizzle": 32, "shape": [2, 8, 4]}, "multiples of 32 bytes"),
        ({"l2_promotion": 32}, "l2_promotion is 64, 128 or 256"),
        ({"fill": "nan", "type": "i32"}, "not one of i32"),
        ({"fill": "zeros"}, "did you mean `zero`"),
        ({"type": "c64"}, "cannot be complex"),
        ({"memory": "device"}, "the argument is a pointer to a tensor map (8 bytes)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_view_that_the_hardware_would_refuse(tool, keys, message):
    tool.check(copy_box(**keys)).expect(2, message)


def test_the_schema_accepts_these_arguments():
    schema = json.loads((ROOT / "schemas" / "launch-spec.schema.json").read_text())
    validator = pytest.importorskip("jsonschema").Draft202012Validator(schema)
    texture = {"texture": {"buffer": "y", "filter": "${f}", "address": ["wrap", "border"], "normalized": True}}
    packed = kernel("", "", OUT, [{"struct": [texture, {"u64": "address(y)"}], "packed": True}])
    for spec in [built_on_the_device(), packed, *VIEWS.values()]:
        validator.validate(spec)
    assert not validator.is_valid(kernel("", "", OUT, [{"texture": {"buffer": "y", "filter": "cubic"}}]))
