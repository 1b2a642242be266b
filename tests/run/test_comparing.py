"""Complex elements, permutations, sorted and unordered rows, and the map of a wrong buffer."""

import collections

import numpy
import pytest
from specs import buffer, kernel

ON_DEVICE = ["filled", "checked"]


def copying(values, y, type_name="float", shape=None, body="y[t] = x[t];"):
    """The kernel writes `values` to y, which has the keys `y`."""
    shape = shape or len(values)
    buffers = {"x": buffer(type_name, len(values), init=values), "y": buffer(type_name, shape) | y}
    return kernel(f"{type_name}* x, {type_name}* y", body, buffers, block=len(values))


@pytest.mark.parametrize(
    ("got", "y", "code"),
    [
        ([1000, 1e-3], {}, 0),
        ([1000, 2e-3], {}, 1),
        ([1000.0011, 1e-3], {}, 1),
        ([1000, 1e-3], {"tolerance": {"ulp": 9}}, 1),
        ([1000, 1e-3], {"where": "i1 == 1", "init": [1000, 5]}, 1),
        ([1000.9, 0.9], {"tolerance": {"atol": 1}}, 0),
        (["inf", 1], {"expect": ["inf", 0]}, 1),
    ],
)
def test_a_complex_element_passes_by_its_modulus_or_by_its_parts(both_ways, got, y, code):
    outcome, jobs = both_ways(copying(got, {"type": "c64", "expect": [1000, 0], **y}, shape=1))
    assert (outcome.code, jobs) == (code, ON_DEVICE)


def test_a_modulus_that_overflows_passes_nothing(run):
    y = {"type": "c128", "expect": [1.7e308, 1.7e308]}
    run(copying([1.7e308, 1e308], y, "double", shape=1)).expect(1, "mismatch")


def test_permutations_are_shuffled_by_seed_name_and_row(both_ways, tool):
    buffers = {name: buffer("i32", 1001, init={"permutation": 1001}) for name in "ab"}
    buffers |= {
        "rows": buffer("u8", [2400, 4], init={"permutation": 4}),
        "halves": buffer("f16", 2049, init={"permutation": 2049}),
        "few": buffer("u64", 50, init={"permutation": "2**63"}),
    }

    def dumped(seed):
        both_ways(kernel("", "", buffers, args=[], top={"seed": seed}), "--dump", "dump")[0].expect(0)
        return {path.stem: numpy.load(path).tolist() for path in tool.directory.glob("dump/**/*.npy")}

    data = dumped(0)
    assert sorted(data["a"]) == sorted(data["b"]) == list(range(1001))
    assert data["b"] != data["a"] != dumped(1)["a"]
    assert abs(numpy.corrcoef(data["a"], range(1001))[0, 1]) < 0.1
    assert sorted(data["halves"]) == list(range(2049))
    assert len(set(data["few"])) == 50
    orders = collections.Counter(map(tuple, data["rows"]))
    assert len(orders) == 24
    assert 65 < min(orders.values()) <= max(orders.values()) < 135
    assert data["a"][:4] == [267, 100, 622, 833]  # A seed keeps its data.


@pytest.mark.parametrize("type_name", ["i8", "u64", "bf16", "f32"])
def test_sorted_rows_are_expected(both_ways, type_name):
    x = buffer(type_name, [3, 11], init={"uniform": [0 if type_name == "u64" else -9, 9]})
    place = "sum(x[i0, j] < x[i0, k] or x[i0, j] == x[i0, k] and j < k for j in range(11))"
    y = x | {"init": f"sum(x[i0, k] for k in range(11) if {place} == i1)", "expect": {"sorted": "x"}}
    outcome, jobs = both_ways(kernel("", "", {"x": x, "y": y}, args=[]))
    assert (outcome.code, jobs) == (0, ON_DEVICE)


def test_nans_sort_last_and_where_applies_after_sorting(both_ways):
    y = {"init": ["-nan", 3, "-inf", 0, -0.0], "expect": {"sorted": "y"}}
    both_ways(copying(["-inf", 0, 0, 3, "nan"], y))[0].expect(0)
    both_ways(copying(["nan", "-inf", 0, 0, 3], y))[0].expect(1, "y[0] is nan, expected -inf")
    both_ways(copying(["-inf", 0, 0, 3, 9], y | {"where": "i < 2"}, body="if (t < 2) y[t] = x[t];"))[0].expect(0)


@pytest.mark.parametrize(
    ("got", "y", "says"),
    [
        ([3, "nan", -0.0, 1.000001], {"expect": ["-nan", 0, 1, 3]}, None),
        ([3, 2, 0, 0], {}, "1 element of y is wrong, in any order\ny has an extra 0.0, and lacks 1.0"),
        ([3, 2, 1, "nan"], {}, "y has an extra nan, and lacks 0.0"),
        ([1, 0, 3, 2], {"shape": [2, 2]}, None),
        ([2, 0, 3, 1], {"shape": [2, 2]}, "y[0, :] has an extra 2.0, and lacks 1.0\ny[1, :] has an extra 1.0"),
        ([2.4, 0.6, 3, 0], {"tolerance": {"atol": 0.5}}, None),
        ([2, 7, 0, 7], {"where": "i % 2 == 0", "init": 7}, None),
        ([7, 2, 0, 7], {"where": "i % 2 == 0", "init": 7}, "y[1] is 2.0, and was 7.0"),
        ([2, 7, "nan", 7], {"where": "i % 2 == 0", "init": 7}, "y has an extra nan, and lacks 0.0"),
    ],
)
def test_rows_in_any_order_are_multisets(both_ways, got, y, says):
    outcome, jobs = both_ways(copying(got, {"expect": "i", "order": "any", **y}))
    assert (outcome.code, jobs) == (int(bool(says)), ON_DEVICE)
    assert not says or says in "\n".join(problem["message"] for problem in outcome.problems)


def test_an_unwritten_element_in_any_order_is_only_that(both_ways):
    spec = copying([3, 2, 1, 0], {"expect": "i", "order": "any"}, "int", body="if (t != 2) y[t] = x[t];")
    assert both_ways(spec)[0].expect(1, "y[2]").kinds == ["unwritten"]


def test_a_shuffle_that_need_do_nothing_is_vacuous(both_ways):
    spec = copying([3, 2, 1, 0], {"init": {"permutation": 4}, "expect": "i", "order": "any"}, "int")
    both_ways(spec)[0].expect(0, "a kernel that does nothing would pass")


@pytest.mark.parametrize(
    ("y", "says"),
    [
        ({"init": {"permutation": 5}}, "which permutations of 5 do not fill exactly"),
        ({"init": {"permutation": 0}}, "permutations of 0"),
        ({"type": "i8", "init": {"permutation": 129}}, "does not fit i8"),
        ({"type": "bf16", "init": {"permutation": 258}}, "only up to 256"),
        ({"expect": {"sorted": "x"}, "shape": [4, 8]}, "sorting it cannot give y"),
        ({"expect": {"sorted": "x + x"}}, "not an expression"),
        ({"expect": {"sorted": "z"}}, "no buffer `z`"),
        ({"expect": {"sorted": "y"}}, "y has no init"),
        ({"order": "any"}, "order does nothing"),
        ({"expect": 1, "order": "some"}, "any"),
        ({"type": "c64", "expect": 1, "order": "any"}, "y is complex"),
    ],
)
def test_misuse_is_refused(tool, y, says):
    buffers = {"x": buffer("f32", init=1), "y": buffer("f32") | y}
    tool.check(kernel("", "", buffers, args=[])).expect(2, "spec.json:", says)


def map_of(both_ways, shape, statement, type_name="f32"):
    """`statement` sets y[j], which should be 1."""
    count = numpy.prod(shape) * (2 if type_name == "c64" else 1)
    body = f"for (int j = t; j < {count}; j += 32) {statement}"
    outcome, _ = both_ways(kernel("float* y", body, {"y": buffer(type_name, shape, expect=1)}))
    return outcome.expect(1).problems[-1]["message"].partition("map of ")[2].splitlines()


def test_the_map_shows_a_bad_tile_and_an_unwritten_edge(both_ways):
    statement = "if (j % 70 != 69) y[j] = j / 70 / 8 == 1 && j % 70 / 16 == 2 ? 5 : 1;"
    assert map_of(both_ways, [18, 70], statement) == [
        "y, in cells of 2 x 4 (# all wrong, + some, . none):",
        "   0       32      64",
        *(f"{row:2} ........{'####' if row // 8 == 1 else '....'}.....+" for row in range(0, 18, 2)),
    ]


def test_the_map_overlays_outer_axes_and_skips_parts_and_single_axes(both_ways):
    lines = map_of(both_ways, [2, 2, 1, 3], "y[j] = j % 12 != 3;", "c64")
    assert lines[0].startswith("y's 2 matrices overlaid")
    assert lines[2:] == ["0 .+.", "1 ..."]


@pytest.mark.parametrize(("shape", "statement"), [([64, 1], "y[j] = j > 3;"), ([8, 8], "y[j] = 2;")])
def test_no_map_is_drawn_that_would_show_nothing(both_ways, shape, statement):
    assert map_of(both_ways, shape, statement) == []
