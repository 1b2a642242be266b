"""`check` evaluates a sample of a large case: it finds errors at the corners, and none that a run would not."""

import resource

import pytest
from specs import add_one, buffer

N = 2**20  # A matrix of this size takes 4 TiB.


def within_2_gib():
    resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))


def large(expect, n=N, top=None, **keys):
    spec = add_one(vars={"n": 100, "N": n}, **(top or {}))
    spec["buffers"] |= {
        "a": buffer("f32", ["N", "N"], init={"normal": [0, 1]}),
        "pick": buffer("i32", "N", init={"uniform": [0, "N"]}),
        "ends": buffer("i64", "N + 1", init="i * N"),
        "c": {**buffer("f32", ["N", "N"], expect=expect), **keys},
    }
    return spec


def with_let(expect, value, shape="N", **keys):
    return large(expect, top={"let": {"h": {"shape": shape, "value": value, **keys}}})


@pytest.fixture
def check(tool):
    return lambda spec: tool("check", tool.write("spec.json", spec), "--strict", preexec_fn=within_2_gib)


@pytest.mark.parametrize(
    "spec",
    [
        large("sum(a[i0, k] * a[k, i1] for k in range(N))"),
        large("a[pick[i0], pick[pick[i1]]]"),
        large("sum(a[k] for k in range(ends[i0], ends[i0 + 1]))"),
        large("a[i0 - 1, i1]", where="i0 > 0"),
        large("a[i - 1]", where="final.c[i] > 0"),
        large("a[i - 1] if final.c[i] > 0 else a[final.pick[i0]]"),
        large("a[sum(1 for k in range(N)) - N]"),
        large("1 // sum(k == 777 for k in range(N))"),
        large("max(k for k in range(N) if k == 777)"),
        large("any(k == 777 or a[k, 0] > 99 for k in range(2 * N))"),
        large("sum(k for k in range(10 ** 12))"),
        large("sum(1 " + " ".join(f"for k{depth} in range(3)" for depth in range(25)) + ")", n=2),
        large("sum(k for k in range(ends[i0 + 1] * 10 ** 7))", n=2),
        large(0.5, top={"assert": "all(final.c[j] <= final.c[j + 1] for j in range(N * N - 1))"}),
        large(0.5, top={"assert": "sum(pick[k] >= 0 for k in range(N)) == N"}),
        with_let("a[h[i0] - 1, i1]", "1 + (h[i - 1] if i else 0)", type="i32"),
        with_let("a[h[i0]]", "sum(pick[k] < pick[i] for k in range(N))"),
        with_let("1 // h[i]", "int(final.c[i])", ["N", "N"]),
    ],
    ids=lambda spec: str(spec["buffers"]["c"]["expect"])[:40],
)
def test_a_valid_spec_of_any_size_is_accepted(check, spec):
    check(spec).expect(0)


@pytest.mark.parametrize(
    ("spec", "phrase"),
    [
        (large("a[i + 1]"), f"computing c[{N - 1}, {N - 1}]: index {N * N} is outside a"),
        (large("a[i0 - i1 + N - 2, 0] if i0 < i1 else 0"), f"computing c[0, {N - 1}]: index -1"),
        (large("sum(a[i0, k] * a[k + 1, i1] for k in range(N))"), f"index {N} is outside axis 0 of a"),
        (large("sum(final.c[i0, k] for k in range(N + 1))"), f"index {N} is outside axis 1 of c"),
        (large("a[pick[i0] * 2, 0]"), "outside axis 0 of a"),
        (large("i", type="i32"), "does not fit i32"),
        (large("1 // (i % 1000 - 77)"), "division by zero"),
        (large("max(k for k in range(i0))"), "max of an empty range"),
        (large("sum(k for k in range(0, 9, i1))"), "step of a range"),
        (large(0, where="a[i - 1] > 0"), "index -1"),
        (large(0.5, top={"assert": "final.c[N, 0] > 0"}), "outside axis 0 of c"),
        (with_let(0, "h[i + 1]"), "h[1] has no value yet"),
        (with_let(0, "2 * h[i - 1] if i else 1", type="i32"), "computing h[31]"),
        (with_let(0, "max(a[i, k] for k in range(1, N + 1))"), "outside axis 1 of a"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_the_sample_finds_errors(check, spec, phrase):
    check(spec).expect(2, "spec.json", phrase)


@pytest.mark.parametrize("expect", ["a[i + 1]", "1 // i", "min(k for k in range(i))", "i / 2", "address(a, i + 2)"])
def test_the_sample_words_an_error_as_a_whole_evaluation_does(tool, expect):
    whole = large(expect, n=1, type="u64", shape=2)
    sampled = {**whole, "buffers": {**whole["buffers"], "z": buffer("u8", 2**40, init=0)}}
    assert tool.check(sampled).expect(2).problems == tool.check(whole).expect(2).problems


def test_only_a_sample_is_noted(tool):
    assert "only a sample" in tool.check(large(0.5)).expect(0).cases[0]["notes"][0]["message"]
    assert not tool.check(large(0.5, n=8)).expect(0).cases[0].get("notes")


def test_a_small_spec_is_evaluated_whole(check):
    check(large("1 // (i - 7777)", n=100)).expect(2, "computing c[77, 77]")
