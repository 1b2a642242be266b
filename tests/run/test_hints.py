"""A hint comes with the bug that it describes, and with no other."""

import pytest
from specs import buffer, kernel

INIT = 'give it "init": 0'
COOPERATIVE = '"cooperative"'
GROUPS = "#include <cooperative_groups.h>"
GRID_SYNC = "cooperative_groups::this_grid().sync();"

# With this, the CPU device goes by the poison alone, as a GPU does.
BY_POISON = {"allow": ["unset"]}


@pytest.mark.parametrize("count", [1, 32])
@pytest.mark.parametrize("type_name", ["int", "float", "double"])
def test_a_forgotten_init_of_an_accumulator_is_pointed_out(run, type_name, count):
    buffers = {"y": buffer(type_name, count, expect=3)}
    run(kernel(f"{type_name}* y", "y[t] += 3;", buffers, top=BY_POISON, block=count)).expect(1, "poison", INIT)


def test_a_counter_that_stays_untouched_is_pointed_out(run):
    run(kernel("int* y", "if (t > 99) ++*y;", {"y": buffer("i32", 1, expect=0)})).expect(1, "never written", INIT)


@pytest.mark.parametrize(
    ("type_name", "body"),
    [
        ("float", ""),
        ("float", 'y[t] = nanf("");'),
        ("float", "y[t] = unset[t] + 3;"),
        ("int", "y[t] = unset[t] + 3;"),
        ("int", "y[t] = 1 << 30;"),
    ],
)
def test_no_init_is_advised_for_a_buffer_that_the_kernel_never_reads(run, type_name, body):
    buffers = {"y": buffer(type_name, expect=3), "unset": buffer(type_name)}
    assert INIT not in run(kernel(f"{type_name}* y, {type_name}* unset", body, buffers, top=BY_POISON)).expect(1).text


def test_a_large_half_that_is_nearly_right_is_not_blamed_on_poison(run):
    spec = kernel("__half* y", "y[t] = 1010;", {"y": buffer("f16", expect=1000)}, prelude="#include <cuda_fp16.h>")
    assert "poison" not in run(spec).expect(1, "would pass with rtol").text


def storing_one(body, prelude=GROUPS, **launch):
    return kernel("int* y", f"{body} y[t] = 1;", {"y": buffer("i32", expect=1)}, prelude=prelude, **launch)


def test_a_trap_in_grid_sync_names_the_missing_key(run):
    run(storing_one(GRID_SYNC)).expect(1, "fault", COOPERATIVE)
    run(storing_one("meet();", f"{GROUPS}\n__device__ __noinline__ void meet() {{ {GRID_SYNC} }}")).expect(
        1, COOPERATIVE
    )


@pytest.mark.parametrize(
    "spec",
    [
        storing_one("__trap();", f"{GROUPS}\n__global__ void other() {{ {GRID_SYNC} }}"),
        storing_one(f"{GRID_SYNC} __trap();", cooperative=True),
        storing_one(f"y[1LL << 40] = 1; __threadfence(); if (blockIdx.x == 9) {GRID_SYNC}"),
    ],
)
def test_other_faults_do_not_name_it(run, spec):
    assert COOPERATIVE not in run(spec).expect(1, "fault").text


@pytest.mark.parametrize(("type_name", "is_noted"), [("f64", True), ("i32", True), ("f32", False)])
def test_a_buffer_of_another_type_than_its_pointer_is_pointed_out(run, type_name, is_noted):
    spec = kernel("float* y", "y[t] = 1;", {"y": buffer(type_name, 32, expect=2)})
    assert (f"is float*, but its buffer y holds {type_name}" in run(spec).expect(1).text) == is_noted


def test_bits_that_are_checked_on_purpose_get_no_note(run):
    spec = kernel("float* y", "y[t] = 1;", {"y": buffer("u32", 32, expect=0x3F800000)})
    assert "holds" not in run(spec).expect(0).text


def test_a_variable_as_a_template_argument_needs_its_braces(tool):
    module = {"code": "template <int N> __global__ void k() {}"}
    spec = {"module": module, "vars": {"M": 4}, "launches": [{"kernel": "k<M>", "grid": 1, "block": 1}]}
    tool.check(spec).expect(2, "write ${M}")


def test_a_wider_tolerance_is_offered_with_a_caution(run):
    buffers = {"x": buffer("f32", init={"uniform": [1, 2]}), "y": buffer("f32", expect="exp(x[i]) * 3")}
    spec = kernel("const float* x, float* y", "y[t] = expf(1.002f * x[t]) * 3;", buffers)
    run(spec).expect(1, "would pass with rtol", "but rounding in f32 does not explain such errors")


@pytest.mark.parametrize(("init", "phrase"), [("random", '{"uniform": [-1, 1]}'), ("4 * i + j", "i, i0, i1")])
def test_an_unknown_name_in_an_init(tool, init, phrase):
    tool.check({"buffers": {"x": buffer("f32", [2, 4], init=init)}}).expect(2, "there is no variable", phrase)


def test_a_far_access_names_the_nearest_buffer(tool):
    spec = kernel("float* y", "y[t] = y[100000];", {"y": buffer("f32", init=0, mutable=True)})
    tool.reported("run", spec, "--device", "cpu").expect(1, "near no buffer", "offset 400000 from y, which has 128")
