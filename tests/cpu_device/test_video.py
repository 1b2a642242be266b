"""The SIMD video instructions, against the ISA's definitions."""

import itertools
import operator
import random

import pytest
from specs import buffer, kernel

ARITHMETIC = {
    "vadd": operator.add,
    "vsub": operator.sub,
    "vavrg": lambda a, b: (a + b + (a + b >= 0)) >> 1,
    "vabsdiff": lambda a, b: abs(a - b),
    "vmin": min,
    "vmax": max,
}
SIGNS = ("u32", "s32")


def model(operation, count, result_type, a_type, b_type, ending, a, b, c):
    size = 4 // count

    def fields(word, type_name):
        data = word.to_bytes(4, "little")
        return [int.from_bytes(data[at : at + size], "little", signed=type_name == "s32") for at in range(0, 4, size)]

    values = list(map(operation, fields(a, a_type), fields(b, b_type)))
    if ending == ".add":
        return (c + sum(values)) % 2**32
    least = -(256**size) // 2 if result_type == "s32" else 0
    if ending == ".sat":
        values = [min(max(value, least), least + 256**size - 1) for value in values]
    return sum(value % 256**size * 256 ** (size * index) for index, value in enumerate(values))


def forms(count):
    for name, *types, ending in itertools.product(ARITHMETIC, SIGNS, SIGNS, SIGNS, ("", ".sat", ".add")):
        yield f"{name}{count}.{'.'.join(types)}{ending}", (ARITHMETIC[name], count, *types, ending)
    for test, *types, ending in itertools.product(("eq", "ne", "lt", "le", "gt", "ge"), SIGNS, SIGNS, ("", ".add")):
        yield f"vset{count}.{'.'.join(types)}.{test}{ending}", (getattr(operator, test), count, "u32", *types, ending)


@pytest.mark.parametrize("count", [2, 4])
def test_simd_video(run, count):
    rng = random.Random(count)
    words = [int.from_bytes(bytes(rng.choices([0, 1, 0x7F, 0x80, 0xFF], k=4)), "little") for _ in range(96)]
    words[1] = words[0]
    body, expected = "", []
    for instruction, form in forms(count):
        body += f"""asm("{instruction} %0, %1, %2, %3;" : "=r"(y[{len(expected)} + t])
                        : "r"(x[3 * t]), "r"(x[3 * t + 1]), "r"(x[3 * t + 2]));"""
        expected += [model(*form, *words[3 * lane : 3 * lane + 3]) for lane in range(32)]
    buffers = {"x": buffer("u32", 96, init=words), "y": buffer("u32", len(expected), expect=expected)}
    run(kernel("const unsigned* __restrict__ x, unsigned* y", body, buffers)).expect(0)
