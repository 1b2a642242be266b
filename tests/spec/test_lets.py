"""Values and arrays that exist only for expressions."""

import pytest
from specs import add_one, buffer, kernel

ALL = ["filled", "checked"]


def array(value, shape="n", **keys):
    return {"shape": shape, "value": value, **keys}


def asserting(lets, *assertions, **keys):
    return add_one(let=lets, **{"assert": list(assertions)}, **keys)


def test_lets_read_each_other_in_any_order(both_ways):
    lets = {"a": array("b[i // 10, i % 10] + one"), "b": array("x[i0 * 10 + i1]", [10, 10]), "one": "x[0] / x[0]"}
    outcome, jobs = both_ways(add_one(y={"expect": "a[i]"}, let=lets), "--strict")
    assert (outcome.code, jobs) == (0, ALL)
    both_ways(add_one(y={"expect": "b[i]"}, let=lets))[0].expect(1, "all 100 elements of y are wrong")


def test_a_let_holds_integers_or_doubles_unless_it_has_a_type(both_ways):
    lets = {
        "k": array("n - 1 - i"),
        "d": array("i / 3"),
        "h": array("i / 3", type="f16"),
        "b": {"type": "bf16", "value": 257},
    }
    outcome, jobs = both_ways(asserting(lets, "x[k[0]] == x[99]", "d[1] == 1 / 3", "h[1] == f16(1 / 3)", "b == 256"))
    assert (outcome.code, jobs) == (0, ALL)


def test_integers_stay_exact_beyond_64_bits(both_ways):
    lets = {"big": array("3 ** (i % 70) + i"), "next": array("big[i] + 1")}
    both_ways(asserting(lets, "next[69] == 3 ** 69 + 70", "big[1] == 4"))[0].expect(0)


def test_an_init_reads_a_let(both_ways):
    outcome, jobs = both_ways(asserting({"ramp": array("i * 2")}, "final.y[7] == 15", x={"init": "ramp[i]"}))
    assert (outcome.code, jobs) == (0, ALL)


def test_a_let_reads_results_and_the_contents_before_them(both_ways):
    buffers = {"x": buffer("i32", init="i", expect="i + grown // 32")}
    lets = {"step": array("final.x[i] - x[i]", 32), "grown": "sum(step[k] for k in range(32))"}
    outcome, jobs = both_ways(kernel("int* x", "x[t] += 5;", buffers, top={"let": lets, "assert": "grown == 160"}))
    assert (outcome.code, jobs) == (0, ALL)


def test_a_let_that_reads_an_unwritten_element_blames_the_kernel(both_ways):
    top = {"let": {"total": "sum(final.y[k] for k in range(32))"}, "assert": "total == 32"}
    outcome, _ = both_ways(kernel("float* y", "if (t != 9) y[t] = 1;", {"y": buffer("f32")}, top=top))
    outcome.expect(1, "final.y[9]")


def test_a_nan_that_a_let_passed_over_is_reported(both_ways):
    lets = {"worst": "max(abs(final.y[k]) for k in range(32))", "twice": "2 * worst"}
    spec = kernel(
        "float* y", "y[t] = t == 9 ? sqrtf(-t) : 0;", {"y": buffer("f32")}, top={"let": lets, "assert": "twice < 1"}
    )
    both_ways(spec, "--strict")[0].expect(1, "passed over a NaN")


@pytest.mark.parametrize(
    ("let", "assertion", "is_checked_on_device"),
    [
        (array("1 + (h[i - 1] / 2 if i else 0)"), "h[2] == 1.75", True),
        (array("h[i - 1] + h[i - 2] if i > 1 else i", 80, type="i64"), "h[79] == 14472334024676221", True),
        (array("i1 + (h[i0 - 1, i1] if i0 else x[0] - x[0])", [5, 100]), "h[4, 99] == 495", True),
        (array("sum(h[k] for k in range(i)) + 1"), "h[99] == 2.0 ** 99", True),
        (array("(final.y[i] >= 0) + (h[i - 1] if i else 0)"), "h[99] == 100", False),
    ],
)
def test_a_recurrence(tool, both_ways, let, assertion, is_checked_on_device):
    outcome, jobs = both_ways(asserting({"h": let}, assertion))
    assert (outcome.code, "checked" in jobs) == (0, is_checked_on_device)
    tool.check(asserting({"h": let}, assertion)).expect(0)


def test_arithmetic_on_variables_is_a_variable(run):
    spec = add_one(launch={"grid": "blocks"}, let={"blocks": "cdiv(n, width)", "width": 256}, vars={"n": 300})
    run(spec).expect(0)
    run(spec, "--set", "width=512").expect(1, "never written")


def test_lets_follow_the_sweep_and_set(run):
    lets = {"want": array("x[i] + step", type="${T}")}
    spec = add_one(y={"expect": "want[i]"}, let=lets, vars={"step": 1}, sweep={"n": [0, 1, 300], "T": ["f32", "f64"]})
    spec["launches"][0]["grid"] = 2
    assert len(run(spec).expect(0).cases) == 6
    run(spec, "--set", "step=2").expect(1)


def test_other_modes_leave_lets_off_the_device(tool, device, both_ways):
    spec = add_one(y={"expect": "want[i]"}, let={"want": array("sum(x[i] / 2 for k in range(2)) + 1")})
    both_ways(spec, "--dump", "dump", "--thorough", "--deterministic")[0].expect(0)
    assert sorted(path.name for path in (tool.directory / "dump").rglob("*.npy")) == ["x.npy", "y.npy"]
    if device == "cuda":
        tool.reported("bench", spec, "--device", device).expect(0)


def test_a_specs_names_shadow_built_in_ones(run):
    lets = {"pi": "x[0] - x[0] + 3", "round": array("round(i / 2)")}
    run(
        asserting(lets, "pi == 3", "round[5] == isinf", "sum(pi for pi in range(3)) == 3", vars={"n": 100, "isinf": 2})
    ).expect(0)


@pytest.mark.parametrize(
    ("spec", "phrase"),
    [
        (add_one(let={"a": "b", "b": "a"}), "cycle: a -> b -> a"),
        (add_one(let={"a": "a + 1"}), "cycle: a -> a"),
        (add_one(let={"a": array("b[i - 1] if i else 0"), "b": array("a[i]")}), "cycle: a -> b -> a"),
        (add_one(x={"init": "a[i]"}, let={"a": array("x[i]")}), "cycle: x -> a -> x"),
        (add_one(let={"h": array("h[i]")}), "computing h[0]: h[0] has no value yet"),
        (add_one(let={"h": array("h[i + 1] if i == 70 else 0")}), "computing h[70]: h[71] has no value yet"),
        (add_one(let={"h": array("x[i + 1]")}), "computing h[99]: index 100 is outside x"),
        (add_one(let={"h": array("i * 3", type="u8")}), "258 does not fit u8"),
        (add_one(let={"h": "x[i]"}), "in a let with a shape"),
        (add_one(let={"h": "y[0]"}), "y has no init"),
        (add_one(let={"x": 1}), "already names a buffer"),
        (add_one(let={"h": {"shape": 3}}), "`value`"),
        (add_one(x={"init": "b"}, let={"a": "final.y[0]", "b": "a"}), "b is computed from `final`"),
        (add_one(x={"shape": "a"}, let={"a": "x[0]"}), "use a variable"),
        (add_one(launch={"args": ["h", "y", {"i64": 1}]}, let={"h": array(1)}), "a kernel needs a buffer"),
        (asserting({"h": array(1)}, "h"), "`h` is an array"),
        (asserting({"h": "x[0]"}, "h[0]"), "takes no index"),
        (asserting({"h": array(1)}, "final.h[0]"), "without `final.`"),
        (asserting({"h": array(1)}, "address(h)"), "has no address"),
        (asserting({"total": "x[0]"}, "totl"), "did you mean `total`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_let_is_refused(tool, spec, phrase):
    tool.check(spec).expect(2, "spec.json", phrase)
