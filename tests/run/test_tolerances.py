"""Tolerances for each element, `accumulate`, and what a mismatch advises."""

import json

import numpy
import pytest
from specs import buffer, kernel

ON_DEVICE = ["filled", "checked"]
F32 = {"accumulate": "f32"}


def nested(pattern, depth, text="x[i] * x[i]"):
    for _ in range(depth):
        text = pattern.format(text)
    return text


def off_by(error, tolerance, expect="x[i]", top=None, **y):
    buffers = {"x": buffer("f32", init="i + 1"), "y": buffer("f32", expect=expect, tolerance=tolerance, **y)}
    return kernel("float* x, float* y", f"y[t] = x[t] + ({error});", buffers, top=top)


@pytest.mark.parametrize(
    ("error", "tolerance", "wrong"),
    [
        ("t * 1e-3f", {"atol": "i * 1.1e-3"}, 0),
        ("t * 1e-3f", {"atol": "0.1 if i < 30 else 0"}, 2),
        ("t * 1e-3f", {"rtol": "1e-3 * (x[i] < 30)", "atol": 1e-4}, 3),
        ("t * 1e-3f", {"atol": "1e-3 * max(x[j] for j in range(21)) + 1e-4"}, 10),
        ("t * 1e-3f", {"atol": "slack[i] * unit"}, 0),
        ("t * 1e-3f", {"atol": "1e-3 * final.y[i]"}, 0),
        ("t >= 15 && t < 31 ? 0x1p-18f : 0", {"ulp": "i // 8"}, 1),
        ("t < 2", {"atol": "nan if i == 0 else inf if i == 1 else 0"}, 2),
    ],
)
def test_each_element_may_have_its_own_tolerance(both_ways, error, tolerance, wrong):
    top = {"let": {"unit": "x[0] / 999", "slack": {"shape": 32, "value": "x[i]"}}}
    outcome, jobs = both_ways(off_by(error, tolerance, top=top))
    assert ([problem["count"] for problem in outcome.problems], jobs) == ([wrong] if wrong else [], ON_DEVICE)


@pytest.mark.parametrize(("type_name", "step"), [("e2m1", 0x11), ("e8m0", 1)])
def test_accumulate_does_not_pass_the_next_value_of_a_coarse_type(run, type_name, step):
    def spec(error, tolerance):
        x = buffer(type_name, init="1 + i % 2")
        y = buffer(type_name, expect="x[i] * 0.3 + x[i] * 0.7", tolerance=tolerance)
        threads = 16 if type_name == "e2m1" else 32
        return kernel("char* x, char* y", f"y[t] = x[t] + {error};", {"x": x, "y": y}, block=threads)

    run(spec(0, F32)).expect(0)
    assert run(spec(step, F32)).expect(1).kinds == ["mismatch"]
    assert "accumulate" not in run(spec(step, "exact")).expect(1).text


def test_a_tolerance_is_evaluated_only_where_there_is_an_expected_value(both_ways):
    spec = off_by(0, {"atol": "x[i - 1] / 999", **F32}, "x[i - 1] + 1", where="i > 0", init=1)
    both_ways(spec, "--strict")[0].expect(0)


@pytest.mark.parametrize(
    ("tolerance", "passes"),
    [
        ({"atol": "x[i]"}, "all zeros"),
        ({"atol": "abs(x[i] - 16)"}, "a constant"),
        ({"atol": "x[i] / 20"}, "an error of 4%"),
        ({"atol": "x[i] / 20 if i else 0"}, None),
        ({"atol": "100 if i > 1 else 0.01"}, None),
        ({"accumulate": "f32", "factor": 1e6}, "an error of 4%"),
    ],
)
def test_a_varying_tolerance_is_vacuous_only_if_it_is_loose_everywhere(both_ways, tolerance, passes):
    outcome, _ = both_ways(off_by(0, tolerance, "x[i] * 1.0"), "--strict")
    outcome.expect(*((1, f"so loose that {passes}") if passes else (0,)))


@pytest.mark.parametrize(
    ("y", "says"),
    [
        ({"tolerance": {"atol": "3 - i"}}, "the tolerance of y[4]: a tolerance may not be negative"),
        ({"tolerance": {"atol": "x[i + 1]"}}, "index 32 is outside x"),
        ({"tolerance": {"atol": "i"}, "order": "any"}, "one fixed tolerance"),
        ({"tolerance": {"accumulate": "i32"}}, "takes a float type"),
        ({"tolerance": {"factor": 2}}, "factor does nothing"),
        ({"tolerance": {"factor": -1, **F32}}, "factor must be"),
        ({"tolerance": {"ulp": 2, **F32}}, "either ulp"),
        ({"tolerance": F32, "expect": {"file": "y.npy"}}, "not an expression"),
        ({"tolerance": F32, "expect": {"sorted": "x"}}, "not an expression"),
        ({"tolerance": F32, "expect": "f32(" * 30 + "x[i] / 3" + ")" * 30}, "nest too deeply"),
        ({"tolerance": F32, "expect": nested("(x[i] * 2 if {} > 0.5 else 2.0)", 30)}, "1000000 nodes"),
        ({"tolerance": F32, "expect": nested("(0 < {} < 9)", 50, "i")}, "1000000 nodes"),
        ({"tolerance": F32, "expect": "x[i]" + " < 2" * 50000}, "nest too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_tolerances_are_refused(tool, y, says):
    numpy.save(tool.directory / "y.npy", numpy.zeros(32, "f4"))
    buffers = {"x": buffer("f32", init=1), "y": buffer("f32", expect="x[i]") | y}
    tool.check(kernel("", "", buffers, args=[])).expect(2, "spec.json:", says)


N = 1024
DOT = f"sum(a[i, j] * v[j] for j in range({N}))"
BUGS = {
    "none": "s += a[t * N + j] * v[j];",
    "last term": "if (j + 1 < N) s += a[t * N + j] * v[j];",
    "in half": "s = __half(s + a[t * N + j] * v[j]);",
    "scale": "s += a[t * N + j] * v[j] * 1.001f;",
}


def dot(expect=DOT, result="s", bug="none", tolerance=F32, low=-9, type_name="float", count=32, **top):
    """Each thread has its row's product in `s`."""
    data = {"uniform": [low, 9]}
    y = buffer(type_name, count, expect=expect) | ({"tolerance": tolerance} if tolerance else {})
    buffers = {"a": buffer("f32", [count, N], init=data), "v": buffer("f32", N, init=data), "y": y}
    body = f"const int N = {N}; float s = 0; for (int j = 0; j < N; j++) {{ {BUGS[bug]} }} y[t] = {result};"
    prelude = "#include <cuda_fp16.h>"
    return kernel(f"float* a, float* v, {type_name}* y", body, buffers, prelude=prelude, top=top, block=count)


@pytest.mark.parametrize("low", [-9, 0])
@pytest.mark.parametrize("bug", BUGS)
def test_accumulate_passes_rounding_and_fails_bugs(both_ways, bug, low):
    outcome, jobs = both_ways(dot(bug=bug, low=low), "--strict")
    assert (outcome.code, outcome.kinds, jobs) == (*((0, []) if bug == "none" else (1, ["mismatch"])), ON_DEVICE)


@pytest.mark.parametrize(
    ("expect", "result"),
    [
        ("s[i] / 7 - 3", "s / 7 - 3"),
        ("exp(s[i] / 99)", "expf(s / 99)"),
        ("1 / sqrt(abs(s[i]))", "rsqrtf(fabsf(s))"),
        ("sin(s[i] / 9) ** 2", "sinf(s / 9) * sinf(s / 9)"),
        ("max(s[i], 0, -1e30 * v[0] * v[0])", "fmaxf(s, 0)"),
        ("s[i] if s[i] > 0 and i < 30 else s[i] / 8", "s > 0 && t < 30 ? s : s / 8"),
        ("exp(-inf * abs(s[i])) + twice[i]", "2 * s"),
        ("floor(s[i] * 4096)", "floorf(s * 4096)"),
        (f"running[i, {N - 1}]", "s"),
    ],
)
def test_accumulate_is_carried_through_lets_and_functions(both_ways, run, expect, result):
    lets = {
        "s": {"shape": 32, "value": DOT},
        "twice": {"shape": 32, "type": "f32", "value": "s[i] + s[i]"},
        "running": {"shape": [32, N], "value": "(running[i - 1] if i1 else 0) + a[i] * v[i1]"},
    }
    lets = {name: let for name, let in lets.items() if name in f"s {expect}"}
    only = {"atol": 0, **F32}
    outcome, jobs = both_ways(dot(expect, result, tolerance=only, let=lets))
    assert (outcome.code, jobs) == (0, ON_DEVICE), outcome.text
    run(dot(expect, result, tolerance=only | {"factor": 1e-4}, let=lets)).expect(1, "mismatch")
    run(dot(expect, result, "last term", only, let=lets)).expect(1, "mismatch")


def result_of(value, expect, x, type_name="float"):
    y = buffer(type_name, 1, expect=expect, tolerance={"atol": 0, **F32})
    buffers = {"x": buffer("f32", len(x), init=x), "y": y}
    return kernel(f"float* x, {type_name}* y", f"*y = {value};", buffers, block=1)


@pytest.mark.parametrize("share", [0.99, 1.01])
@pytest.mark.parametrize(
    "expect",
    [
        "sum(x[j] for j in range(100))",
        "sum(x[j] for j in range(999) if j < 100)",
        "sum(sum(x[10 * j + k] for k in range(10)) for j in range(10))",
        "x[0] - sum(-x[j] for j in range(99, 0, -1))",
        ["sum(x[j] + x[j + 50] for j in range(50))"],
    ],
)
def test_a_sum_is_allowed_what_the_manual_says_however_it_is_written(run, expect, share):
    allowed = 2**-24 * (10 * 200 + 100 * 100 / 4)
    run(result_of(100 + share * allowed, expect, [3, -1] * 50, "double")).expect(int(share > 1))


@pytest.mark.parametrize(
    ("terms", "expect", "result"),
    [
        ("0.1", "TOTAL", "s"),
        ("0.1", "409.6 - TOTAL", "409.6f - s"),
        ("0.1 if i < 2048 else -0.1003", "TOTAL", "s"),
    ],
)
def test_rounding_that_leans_one_way_passes_even_if_the_sum_cancels(run, terms, expect, result):
    y = buffer("f32", 1, expect=expect.replace("TOTAL", "sum(x[j] for j in range(4096))"), tolerance=F32)
    body = f"float s = 0; for (int j = 0; j < 4096; j++) s += x[j]; *y = {result};"
    run(kernel("float* x, float* y", body, {"x": buffer("f32", 4096, init=terms), "y": y}, block=1)).expect(0)


@pytest.mark.parametrize(
    ("expect", "value", "code"),
    [
        ("5 if x[0] + x[1] - x[0] > 0 else 7", 7, 0),
        ("5 if x[0] + x[1] - x[0] > 1 else 7", 5, 1),
        ("5 if x[0] * 2 > 2 else 7", 5, 1),
        ("floor(x[0] - x[1])", 1, 0),
        ("floor(x[0] * 2)", 1, 1),
        ("int((x[0] + x[1]) // 1)", 0, 0),
        ("int(x[0] * 2 // 1)", 1, 1),
        ("sum(3 for k in range(2) if x[0] + x[1] > 1 - k)", 3, 0),
        ("sum(3 for k in range(2) if x[0] + x[1] > 1 - k)", 0, 1),
        ("sum(3 for k in range(2) if x[0] + x[1] < 1 + k)", 6, 0),
        ("sum(3 for k in range(2) if x[0] + x[1] < 1 + k if k)", 6, 1),
        ("sum(3 * x[k] / x[k] for k in range(4) if x[0] + x[1] > k / 4 + 0.5 + 2e-9)", 6, 0),
        ("sum(3 * x[int(2 * x[0] + x[1])] for k in range(1) if x[0] + x[1] < 1)", 0, 0),
        ("sum(3 for k in range(1) if x[0] + x[1] < 1) + sum(sqrt(-x[1]) for k in range(1) if x[0] + x[1] < 1)", 3, 0),
        ("5 if floor(x[0] - x[1]) else 7", 5, 0),
        ("5 if floor(3 * x[0] - x[1]) else 7", 7, 1),
    ],
)
def test_rounding_may_turn_a_near_tie_but_not_an_exact_one(run, expect, value, code):
    run(result_of(value, expect, [1, 1e-9], "int")).expect(code)


def test_a_condition_in_a_let_may_turn_too(run):
    spec = result_of(7, "5 if is_above else 7", [1, 1e-9], "int")
    run(spec | {"let": {"is_above": "x[0] + x[1] > 1"}}).expect(0)
    run(spec | {"let": {"is_above": "x[0] + x[1] > 0.5"}}).expect(1, "mismatch")


def test_a_mismatch_is_reported_however_hard_its_bound_is(tool):
    lets = {f"h{k}": {"shape": 32, "value": f"h{k - 1}[i] / 2 + x[i]" if k else "x[i]"} for k in range(1000)}
    for spec in (
        off_by(0, "exact", "h999[i]", {"let": lets}),
        off_by(0, "exact", nested("(1.5 if {} > 1 else 0.5)", 30)),
    ):
        assert tool.reported("run", spec, "--device", "cpu").expect(1).kinds == ["mismatch"]


@pytest.mark.parametrize("tolerance", [None, "exact", {"rtol": 1e-7}])
def test_a_mismatch_by_rounding_offers_accumulate(both_ways, run, tolerance):
    lets = {"s": {"shape": 32, "value": DOT}}
    outcome, jobs = both_ways(dot("s[i]", tolerance=tolerance, let=lets))
    outcome.expect(1, "no more than rounding in f32")
    assert jobs == ON_DEVICE
    offered = json.loads(outcome.problems[0]["message"].partition('"tolerance": ')[2])
    assert offered["accumulate"] == "f32"
    run(dot("s[i]", tolerance=offered, let=lets), "--strict").expect(0)


@pytest.mark.parametrize("bug", ["last term", "in half", "scale"])
def test_a_bug_is_not_blamed_on_rounding(run, bug):
    assert "accumulate" not in run(dot(bug=bug, tolerance=None)).expect(1).problems[0]["message"]


@pytest.mark.parametrize(
    ("error", "y", "offer"),
    [
        ("x[t] * 0.999e-3f", {}, "; it would pass with rtol 0.001 or atol 0.032"),
        ("t ? 0 : 0.955f", {}, "; it would pass with atol 0.96"),
        ("-x[t] / 2", {}, "; the errors are too large to be tolerated"),
        ("-0.01f", {"init": "x[i] - 0.01"}, "; the errors are too large to be tolerated"),
    ],
)
def test_no_tolerance_is_offered_that_would_switch_the_check_off(both_ways, error, y, offer):
    outcome, _ = both_ways(off_by(error, {"rtol": 1e-6}, **y))
    assert outcome.problems[0]["message"].endswith(offer)
