"""usage: numpy_references.py TYPE ROWS COLUMNS FORMULA

Prints the seconds that NumPy takes, in each of several rounds, to compute a reference in float64 from the arrays `a`
and `b`, and to store it in their type.
"""

import sys
import time

import numpy

element = {"f16": numpy.float16, "f32": numpy.float32}[sys.argv[1]]
shape = tuple(map(int, sys.argv[2:4]))
formula = compile(sys.argv[4], "formula", "eval")
inputs = {name: numpy.random.default_rng().uniform(-1, 1, shape).astype(element) for name in "ab"}
for _ in range(3):
    start = time.perf_counter()
    wide = {name: array.astype(numpy.float64) for name, array in inputs.items() if name in formula.co_names}
    eval(formula, vars(numpy), wide).astype(element)
    print(time.perf_counter() - start)
