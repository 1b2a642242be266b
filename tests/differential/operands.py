"""The values that each kind of operand takes. The recorded answers depend on every one of them."""

import random
import struct
from dataclasses import dataclass

THREADS = 768
EDGES = 24  # The first EDGES ** 2 threads try every pair of edge values in their first two operands.

FLOAT_FORMATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}


def float_edges(exponent_bits, fraction_bits):
    bias = 2 ** (exponent_bits - 1) - 1
    sign = 1 << (exponent_bits + fraction_bits)
    unit = 1 << fraction_bits
    infinity = sign - unit
    one = bias * unit
    either_sign = [0, 1, unit - 1, unit, one - 1, one, one + unit + unit // 4, infinity - 1, infinity]
    two_to_the = [min((bias + power) * unit, infinity - unit) for power in (-1, 31, 63)]
    return [*either_sign, *(sign | bits for bits in either_sign), *two_to_the, one + 1, one + unit // 2, sign - 1]


def random_float(pick, exponent_bits, fraction_bits):
    bias = 2 ** (exponent_bits - 1) - 1
    # Mostly near 1, where sums and products round; also in the ranges of the narrower types, and anywhere.
    spread = min(pick.choice([2, 2, 12, 30, 150, bias]), bias)
    fraction = pick.getrandbits(fraction_bits)
    if pick.random() < 0.3:  # Ties, for conversions.
        fraction &= -1 << pick.randrange(fraction_bits)
    return (pick.getrandbits(1) << exponent_bits | (bias + pick.randint(-spread, spread))) << fraction_bits | fraction


def integer_edges(width):
    top = 1 << (width - 1)
    values = [0, 1, 2, 3, 7, 127, 128, 255, 256, 0x7FFF, 0x8000, 0xFFFF, 0x800000, 0x1000001, top - 1, top, top + 1]
    return [value % 2**width for value in [*values, -1, -2, -128, -129, top >> 1, 2**32 - 1, 0x5555555555555555]]


def small_whole_float(pick, name):
    """Sums of products of these are exact, however a tensor core rounds."""
    value = pick.randint(-4, 4)
    if name in ("e4m3", "e5m2"):
        half = struct.unpack("H", struct.pack("e", value))[0]
        if name == "e5m2" or value == 0:
            return half >> 8
        return half >> 15 << 7 | ((half & 0x7FFF) >> 7) - (8 << 3)  # The exponent's bias is 7, not 15.
    if name == "bf16":
        return struct.unpack("I", struct.pack("f", value))[0] >> 16
    return int.from_bytes(struct.pack({"f16": "e", "f32": "f", "f64": "d"}[name], value), "little")


@dataclass(frozen=True)
class Kind:
    """A float type, or a pair of one; b16, b32, b64 or pred; count; lane; or a float type after `whole_`.

    The 8-bit floats come only whole and in fours, as in whole_e4m3x4.
    """

    name: str

    @property
    def element(self):
        return self.name.removeprefix("whole_").removesuffix("x2")

    @property
    def width(self):
        if self.name in ("pred", "count", "lane") or self.name.endswith("x4"):
            return 32
        return int(self.element.lstrip("bf")) * (2 if self.name.endswith("x2") else 1)

    def edges(self):
        if self.element in FLOAT_FORMATS:
            return float_edges(*FLOAT_FORMATS[self.element])
        if self.name == "count":
            return [*range(10), 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 255, 257, 2**32 - 1]
        return integer_edges(self.width)

    def draw(self, pick, edge):
        """The edge value with this number, or a random one for None."""
        if self.name.endswith("x2"):
            half = Kind(self.name.removesuffix("x2"))
            return half.draw(pick, edge) | half.draw(pick, pick.choice([None, pick.randrange(EDGES)])) << 16
        if self.name.endswith("x4"):
            return int.from_bytes([small_whole_float(pick, self.element[:-2]) for _ in range(4)], "little")
        if self.name.startswith("whole_"):
            return small_whole_float(pick, self.element)
        if self.name in ("pred", "lane"):
            return pick.randrange(2 if self.name == "pred" else 32)
        if edge is not None:
            return self.edges()[edge]
        if self.name in FLOAT_FORMATS:
            return random_float(pick, *FLOAT_FORMATS[self.name])
        if self.name == "count":
            return pick.randrange(70)
        return pick.getrandbits(self.width) >> pick.choice([0, 0, pick.randrange(self.width)])


def column(kind, position):
    """Each thread's value for an operand of this kind in this position."""
    pick = random.Random(f"{kind.name} {position}")

    def edge_of(thread):
        if thread >= EDGES**2:
            return None
        return (thread % EDGES, thread // EDGES, pick.randrange(EDGES))[min(position, 2)]

    return [kind.draw(pick, edge_of(thread)) for thread in range(THREADS)]
