"""Loops, fills and copies in `launches`, and `only`."""

import pytest
from specs import add_one, buffer

CODE = """
__global__ void mix(long long* y, int digit) { *y = (*y * 31 + digit) % 1000003; }
template <int Digit> __global__ void mix_fixed(long long* y) { *y = (*y * 31 + Digit) % 1000003; }
__global__ void mix_defined(long long* y) { *y = (*y * 31 + DIGIT) % 1000003; }
__global__ void mix_shape(long long* y) { if (!blockIdx.x) *y = (*y * 31 + gridDim.x) % 1000003; }
__global__ void next(const int* from, int* to) { to[threadIdx.x] = from[threadIdx.x] + 1; }
__global__ void next_by_value(int from, int* to) { *to = from + 1; }
__global__ void trap_at(int t, int bad) { if (t == bad) __trap(); }
__global__ void sleep_at(int t, int bad) {
  for (long long start = clock64(); t == bad && clock64() - start < 10000000000;) continue;
}
__global__ void write(int* y, int index) { y[index] = 1; }
__global__ void nothing() {}
"""


def launch(kernel, *args, **keys):
    return {"kernel": kernel, "grid": 1, "block": 1, "args": list(args), **keys}


def loop(clauses, *launches):
    return {"for": clauses, "launches": list(launches)}


def spec_of(launches, buffers=None, **top):
    return {"module": {"code": CODE, "defines": {"DIGIT": 0}}, "buffers": buffers or {}, "launches": launches, **top}


def mixing(digits, *launches, **top):
    """Passes only if the launches mix in these digits, in this order."""
    value = 1
    for digit in digits:
        value = (value * 31 + digit) % 1000003
    return spec_of(list(launches), {"y": buffer("i64", 1, init=1, expect=value)}, **top)


def mix(digit):
    return launch("mix", "y", {"i32": digit})


@pytest.mark.parametrize(
    "clauses",
    [
        "a in range(4) for b in range(a)",
        "a in range(7, -3, -2) if a != 3 for b in range(2, 9, 3) if a + b > 4",
        "a in range(2) for a in range(a + 2) for b in range(1)",
        "a in range(25) for b in range(21)",
    ],
)
def test_a_loop_runs_as_pythons_generator_does(run, clauses):
    run(mixing(eval(f"[10 * a + b + 50 for {clauses}]"), loop(clauses, mix("10 * a + b + 50"))), "--strict").expect(0)


def test_loops_nest_and_may_be_empty(run):
    launches = loop("i in range(3)", mix("i"), loop("j in range(i)", mix("10 + j")), mix(9))
    run(mixing([0, 9, 1, 10, 9, 2, 10, 11, 9, 5], launches, mix(5)), "--thorough").expect(0)


def test_a_loop_variable_hides_others_only_in_its_loop(run):
    spec = mixing([6, 12, 0, 12, 1, 12, 6], mix("n"), mix("m"), loop("n in range(2)", mix("n"), mix("m")), mix("n"))
    run({**spec, "vars": {"n": 6}, "sweep": {"m": ["2 * n"]}}).expect(0)
    run(mixing([12, 12], loop("n in range(2)", mix("m")), vars={"n": 6}, sweep={"m": ["2 * n"]})).expect(0)


@pytest.mark.parametrize(
    "entry",
    [
        launch("mix_fixed<${t}>", "y"),
        launch("mix_fixed<${t}>", "y", module={"code": CODE, "defines": {"DIGIT": 1}}),
        launch("mix_defined", "y", module={"code": CODE, "defines": {"DIGIT": "${t}"}}),
        launch("mix_shape", "y", grid="t"),
    ],
)
def test_any_part_of_a_launch_may_vary(run, entry):
    run(mixing([1, 1, 2, 2] * 2, loop("r in range(2) for t in range(1, 3) for u in range(2)", entry))).expect(0)


def test_a_let_is_hidden_by_a_loop_variable_and_cannot_be_filled(tool, run):
    lets = {"t": "y[0] + 1"}
    run(mixing([0, 1], loop("t in range(2)", mix("t")), let=lets)).expect(0)
    tool.check(mixing([], {"fill": "t", "value": 0}, let=lets)).expect(2, "t is a let")


def test_buffers_take_turns(run):
    buffers = {"b0": buffer("i32", init="i", expect="i + 6"), "b1": buffer("i32", expect="b0[i] + 5")}
    step = launch("next", "b${t}", "b${u}", block=32)
    run(spec_of([loop("r in range(3) for t in range(2) for u in range(2) if u != t", step)], buffers)).expect(0)


def test_contents_are_copied_in_each_iteration(run):
    step = launch("next_by_value", {"contents": "y"}, "y")
    run(spec_of([loop("t in range(100)", step)], {"y": buffer("i32", 1, init=0, expect=100)})).expect(0)


@pytest.mark.triton
def test_triton_is_specialised_for_each_iteration(tool, run):
    tool.write(
        "k.py",
        "import triton\nimport triton.language as tl\n@triton.jit\ndef mix(y, a, B: tl.constexpr):\n"
        "    tl.store(y, (tl.load(y) * 31 + a + B) % 1000003)\n",
    )
    entry = {"kernel": "mix", "grid": 1, "args": ["y", {"i32": "a"}], "constants": {"B": "10 * b", "num_warps": 1}}
    spec = mixing([1, 2, 11, 12], loop("b in range(2) for a in range(1, 3)", entry))
    run({**spec, "module": "k.py", "allow": "race"}).expect(0)


@pytest.mark.parametrize("bad", [3, 700])
def test_a_fault_names_its_iteration(run, bad):
    spec = spec_of([loop("s in range(1) for t in range(1000)", launch("trap_at", {"i32": "t"}, {"i32": bad}))])
    [problem] = run(spec).expect(1).problems
    assert problem["message"].startswith(f"trap_at [s=0, t={bad}]: ")


@pytest.mark.gpu
def test_a_hang_in_a_batch_names_its_iteration(run_on_gpu):
    spec = spec_of([loop("t in range(1000)", launch("sleep_at", {"i32": "t"}, {"i32": 700}))], timeout=0.5)
    run_on_gpu(spec).expect(1, "sleep_at [t=700] was still running")


def test_an_overrun_names_its_iteration_on_the_cpu_device(tool):
    spec = spec_of([loop("t in range(9)", launch("write", "y", {"i32": "t"}))], {"y": buffer("i32", 5, expect=1)})
    tool.reported("run", spec, "--device", "cpu").expect(1, "overrun: write [t=5]: ")


@pytest.mark.parametrize(
    ("type_name", "value"),
    [("u8", 7), ("i16", -2), ("f16", 1.5), ("i32", -1), ("f32", "-inf"), ("i64", 2**40 + 3), ("f64", 0.1), ("c64", 2)],
)
def test_a_fill_sets_every_element(run, type_name, value):
    buffers = {"y": buffer(type_name, 1001, expect=value, tolerance="exact"), "empty": buffer(type_name, 0)}
    launches = [launch("nothing"), {"fill": "y", "value": value}, {"fill": "empty", "value": value}]
    run(spec_of(launches, buffers), "--strict").expect(0)


def test_fills_and_copies_keep_their_place_in_a_long_loop(run):
    buffers = {"a": buffer("i32", init=0), "b": buffer("i32"), "y": buffer("i32", expect=299 - 250 + 1 + 250)}
    body = [loop("once in range(t == 250)", {"fill": "a", "value": "t"}), launch("next", "a", "b", block=32)]
    launches = [{"fill": "a", "value": 5}, loop("t in range(300)", *body, {"copy": "b", "to": "a"})]
    run(spec_of([*launches, {"copy": "a", "to": "y"}], buffers), "--strict", "--thorough").expect(0)


def test_a_filled_buffer_with_a_where_needs_an_init(run):
    launches = [{"fill": "y", "value": 0}, launch("next", "y", "y", block=8)]
    run(spec_of(launches, {"y": buffer("i32", expect=1, where="i < 8")})).expect(2, "give it an init")
    run(spec_of(launches, {"y": buffer("i32", init=0, expect=1, where="i < 8")})).expect(0)


def test_a_copy_carries_unset_values_and_a_fill_clears_them(tool):
    buffers = {"a": buffer("i32"), "b": buffer("i32", init=0), "y": buffer("i32", expect=1)}
    launches = [{"copy": "a", "to": "b"}, launch("next", "b", "y", block=32)]
    assert "unset" in tool.reported("run", spec_of(launches, buffers), "--device", "cpu").expect(1).kinds
    for name, position in (("a", 0), ("b", 1)):
        filled = [*launches[:position], {"fill": name, "value": 0}, *launches[position:]]
        tool.reported("run", spec_of(filled, buffers), "--device", "cpu").expect(0)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (loop("t in [1, 2]"), "expected `range(...)`"),
        (loop("t in range(3) t"), "expected `for` or `if`"),
        (loop("t in range(1.5)"), "range takes integers"),
        (loop("t in range(0, 3, 0)"), "cannot be 0"),
        (loop("t in range(2 ** 70)"), "up to 64 bits"),
        (loop("t in range(t)"), "there is no variable `t`"),
        (loop("t in range(10 ** 12)", mix("t")), "more than 100000 launches, fills and copies"),
        (loop("t in range(10 ** 12)"), "more than 1000000 iterations"),
        (loop("t in range(1)" + " if 1" * 64), "more than 64 levels"),
        (loop("t in range(3)", launch("nothing", grid="2 - t")), "in the iteration t=2"),
        ({"for": "t in range(3)"}, "needs the key `launches`"),
        ({"fill": "y"}, "needs the key `value`"),
        ({"fill": "z", "value": 0}, "there is no buffer `z`"),
        ({"fill": "y", "value": 0.5}, "not a whole number"),
        ({"copy": "y", "to": "y"}, "copied to itself"),
        ({"copy": "y", "to": "x"}, "y has 8 bytes and x has 4"),
    ],
)
def test_a_mistake_is_refused(tool, entry, message):
    tool.check(spec_of([entry], {"x": buffer("i32", 1), "y": buffer("i64", 1)})).expect(2, "spec.json:", message)


def test_a_mistake_is_reported_before_a_limit_of_the_device(tool):
    too_large = loop("t in range(2)", launch("nothing", block="1 + 2000 * t"))
    tool.check(spec_of([too_large])).expect(3, "2001 threads", "in the iteration t=1")
    tool.check(spec_of([too_large, launch("nothing", "y")])).expect(2, "takes 0 arguments")


def swept(only):
    return add_one(vars={"most": 6}, sweep={"n": [1, 2, 3], "k": [2, 4]}, only=only)


def test_cases_for_which_only_is_false_do_not_exist(tool):
    def names(*options):
        return [case["name"] for case in tool.check(swept("n * k <= most"), *options).expect(0).cases]

    assert names() == ["spec[k=2,n=1]", "spec[k=2,n=2]", "spec[k=2,n=3]", "spec[k=4,n=1]"]
    assert names("--set", "most=2") == ["spec[k=2,n=1]"]


def test_only_must_leave_a_case(tool):
    tool.check(swept("n > 3")).expect(2, "`n > 3` is false for every case")
    tool.check(swept("m > 3")).expect(2, "there is no variable `m`")


def test_an_only_that_uses_the_device_skips(tool, run):
    spec = swept("n == 1 or device.sms == 0")
    for outcome in (run(spec), tool.check(spec)):
        assert [case["status"] for case in outcome.expect(0).cases] == ["pass", "skip", "skip"] * 2
