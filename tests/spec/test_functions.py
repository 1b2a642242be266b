"""Holds the functions of expressions to NumPy, on the host and in data kernels."""

import numpy
import pytest
from specs import kernel

RANDOM = numpy.random.default_rng(1)
SPECIAL = numpy.array([0.0, 0.5, 1.0, 1.5, 2.5, 5e-324, 1e-17, 710.0, 2.0**52 - 0.5, 1.7e308, numpy.inf])
SPECIAL = numpy.concatenate([SPECIAL, -SPECIAL, [numpy.nan]])
X, Y = (
    numpy.concatenate([grid.ravel(), RANDOM.normal(size=1000) * 2.0 ** RANDOM.integers(-60, 10, 1000)])
    for grid in numpy.meshgrid(SPECIAL, SPECIAL)
)
N = numpy.concatenate([RANDOM.integers(-(2**63), 2**63, len(X) - 3), [0, -1, -(2**63)]])


@pytest.mark.parametrize(
    ("text", "reference", "ulps"),
    [
        ("rsqrt(x[i])", lambda: 1 / numpy.sqrt(X), 0),
        ("log1p(x[i])", lambda: numpy.log1p(X.astype(numpy.longdouble)), 1),
        ("expm1(x[i])", lambda: numpy.expm1(X.astype(numpy.longdouble)), 1),
        ("atan2(y[i], x[i])", lambda: numpy.arctan2(Y.astype(numpy.longdouble), X), 1),
        ("isinf(x[i])", lambda: numpy.isinf(X), 0),
        ("round(x[i]) if abs(x[i]) < 2 ** 53 else 0", lambda: numpy.where(abs(X) < 2**53, numpy.round(X), 0), 0),
        ("popcount(n[i])", lambda: numpy.array([n.bit_count() for n in N.tolist()]), 0),
    ],
)
def test_a_function_agrees_with_numpy(tool, both_ways, text, reference, ulps):
    with numpy.errstate(all="ignore"):
        arrays = {"x": X, "y": Y, "n": N, "wanted": reference().astype(numpy.float64)}
    for name, array in arrays.items():
        numpy.save(tool.directory / f"{name}.npy", array)
    buffers = {name: {"init": {"file": f"{name}.npy"}} for name in "xyn"}
    buffers["z"] = {"init": text, "expect": {"file": "wanted.npy"}, "tolerance": {"ulp": ulps}}
    outcome, jobs = both_ways(kernel("", "", buffers, args=[]))
    assert (outcome.problems, jobs) == ([], ["filled", "checked"])
