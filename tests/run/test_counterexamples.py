"""A false assertion says where it is false, and what it read there, wherever it was evaluated."""

import pytest
from specs import buffer, kernel

SORTED = "all(final.y[j] <= final.y[j + 1] for j in range(n - 1))"
AT_700 = ["the first counterexample is j = 700", "final.y[700] is 700", "final.y[701] is 0"]


def ramp_with_dips(assertion, n=1024):
    buffers = {"x": buffer("f16", [4, 8], init="i / 10"), "y": buffer("i32", "n")}
    body = "for (int i = blockIdx.x * 32 + t; i < n; i += gridDim.x * 32) y[i] = i % 200 == 101 && i > 700 ? 0 : i;"
    lets = {"ok": SORTED, "count": "sum(final.y[k] == 0 for k in range(n))", "twice": {"shape": 9, "value": "2 * i"}}
    top = {"vars": {"n": n}, "assert": assertion, "let": lets}
    return kernel("int* y, int n", body, buffers, ["y", {"i32": "n"}], top=top, grid=64)


@pytest.mark.parametrize(
    ("assertion", "lines"),
    [
        (SORTED, AT_700),
        (f"final.y[1] == 1 and all(final.y[k] >= 0 for k in range(n)) and {SORTED}", AT_700),
        (f"final.y[1] == 2 and {SORTED}", ["final.y[1] is 1"]),
        ("not any(final.y[j] > final.y[j + 1] for j in range(n - 1))", AT_700),
        ("all(final.y[j] for j in range(n - 2, 0, -11))", ["the first counterexample is j = 901", "final.y[901] is 0"]),
        (
            "all(final.y[a] != final.y[b] for a in range(690, n) if a % 2 for b in range(a + 1, n))",
            ["the first counterexample is a = 701, b = 901", "final.y[701] is 0", "final.y[901] is 0"],
        ),
        (
            "all(all(x[r, c] < 1.25 for c in range(8)) for r in range(4))",
            ["the first counterexample is r = 1, c = 5", "x[1, 5] is 1.3"],
        ),
        ("sum(final.y[k] == 0 for k in range(n)) == 1", ["sum(final.y[k] == 0 for k in range(n)) is 3"]),
        ("final.y[twice[3]] == (x[0] if n < 0 else count)", ["twice[3] is 6", "final.y[6] is 6", "count is 3"]),
        ("ok", [AT_700[0], "ok is 0", *AT_700[1:]]),
        (" + ".join(f"final.y[{k}]" for k in range(20)) + " < 0", [*(f"final.y[{k}] is {k}" for k in range(8)), "..."]),
        ("n < 0", []),
    ],
)
def test_a_false_assertion_explains_itself(both_ways, assertion, lines):
    outcome, jobs = both_ways(ramp_with_dips(assertion))
    assert (outcome.kinds, jobs) == (["assert"], ["filled", "checked"])
    assert outcome.problems[0]["message"].splitlines()[1:] == lines


def test_lets_are_retraced_only_as_far_as_is_shown(tool):
    spec = ramp_with_dips("ok99 > 0")
    spec["let"] = {f"ok{k}": f"ok{k - 1} + {SORTED}" if k else SORTED for k in range(100)}
    lines = tool.reported("run", spec, "--device", "cpu").expect(1).problems[0]["message"].splitlines()
    assert lines[2:] == [*(f"ok{k} is 0" for k in range(99, 91, -1)), "..."]
    assert lines[1].count("j = 700") < 10


def test_a_reduction_that_is_spread_gives_the_first_counterexample(both_ways):
    outcome, jobs = both_ways(ramp_with_dips(SORTED, n=100_000))
    assert (outcome.problems[0]["message"].splitlines()[1:], jobs) == (AT_700, ["filled", "checked"])


@pytest.mark.gpu
def test_the_host_does_not_repeat_a_gpus_search(run_on_gpu):
    spec = ramp_with_dips("all(final.y[a] + final.y[b] < 2 * n - 2 for a in range(n) for b in range(n))", n=100_000)
    outcome = run_on_gpu(spec).expect(1, "a = 99999, b = 99999")
    assert outcome.cases[0]["checked_on_device"]
