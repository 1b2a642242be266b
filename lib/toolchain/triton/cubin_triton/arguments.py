"""Python values that Triton's launcher treats as it would the arguments and constants of a request."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from cubin_refusals import Invalid, Unsupported

from . import releases
from .errors import suggestion

Json = dict[str, Any]


@dataclass(frozen=True)
class ElementType:
    name: str  # The spec's.
    signature: str  # Triton's, in a kernel's signature.
    language: str  # In triton.language.
    torch: str
    itemsize: int

    def __str__(self) -> str:
        return f"torch.{self.torch}"  # Triton goes by this text.

    def __eq__(self, other: object) -> bool:
        return str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    @property
    def is_floating_point(self) -> bool:
        return "float" in self.torch


TYPES = [
    ElementType("bool", "i1", "int1", "bool", 1),
    *(ElementType(f"i{n}", f"i{n}", f"int{n}", f"int{n}", n // 8) for n in (8, 16, 32, 64)),
    *(ElementType(f"u{n}", f"u{n}", f"uint{n}", f"uint{n}", n // 8) for n in (8, 16, 32, 64)),
    *(ElementType(f"f{n}", f"fp{n}", f"float{n}", f"float{n}", n // 8) for n in (16, 32, 64)),
    ElementType("bf16", "bf16", "bfloat16", "bfloat16", 2),
    ElementType("e4m3", "fp8e4nv", "float8e4nv", "float8_e4m3fn", 1),
    ElementType("e5m2", "fp8e5", "float8e5", "float8_e5m2", 1),
]
SPELLINGS = {
    **{name: entry for entry in TYPES for name in (entry.name, entry.signature, entry.language, entry.torch)},
    "u1": TYPES[0],
}
# Triton has no such types. Programs pass their bytes.
PACKED_TYPES = ("e2m1", "e8m0", "s4", "u4")
# Triton takes an integer's type from its size.
SMALLEST_OF_TYPE = {"i64": 2**32, "u64": 2**63}


def element_type(name: str) -> ElementType:
    if name not in SPELLINGS:
        raise Invalid(f"Triton has no type '{name}'{suggestion(name, SPELLINGS)}")
    return SPELLINGS[name]


class Tensor:
    """As much of a contiguous torch.Tensor as the launcher and common heuristics use."""

    def __init__(self, argument: Json) -> None:
        self.dtype = element_type("u8" if argument["type"] in PACKED_TYPES else argument["type"])
        self._argument = argument

    def data_ptr(self) -> int:
        return 4096 if self._argument.get("is_aligned", True) else 4096 + min(self.dtype.itemsize, 8)

    def ptr_range(self) -> int:
        return 0 if self._argument.get("is_within_2gb", True) else 2**31

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._argument["shape"])

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def dim(self) -> int:
        return self.ndim

    def __len__(self) -> int:
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def size(self, axis: int | None = None) -> int | tuple[int, ...]:
        return self.shape if axis is None else self.shape[axis]

    def stride(self, axis: int | None = None) -> int | tuple[int, ...]:
        strides = tuple(math.prod(self.shape[index + 1 :]) for index in range(self.ndim))
        return strides if axis is None else strides[axis]

    def numel(self) -> int:
        return math.prod(self.shape)

    def element_size(self) -> int:
        return self.dtype.itemsize

    def is_contiguous(self) -> bool:
        return True


def descriptor(argument: Json) -> Any:
    box = list(argument["box"])
    # Only the type and the box are compiled in, so any aligned shape will do.
    base = Tensor({"shape": [16] * len(box), **argument})
    try:
        return releases.tensor_descriptor(base, box, argument.get("padding", "zero"))
    except (AssertionError, TypeError, ValueError) as error:
        raise Invalid(f"Triton refuses the descriptor with the box {box}: {error}") from None


def scalar(argument: Json, is_specialised: bool) -> bool | int | float:
    """A value of the same type and class as the argument's."""
    kind = element_type(argument["type"])
    if kind.is_floating_point:
        return 0.5
    if kind.name == "bool":
        return bool(argument.get("is_one"))
    if argument.get("is_one") and is_specialised:
        return 1
    return SMALLEST_OF_TYPE.get(kind.name, 0) + (16 if argument.get("is_multiple_of_16") else 3)


def stand_in(argument: Json, is_specialised: bool) -> Any:
    kind = argument["kind"]
    if kind == "scalar":
        return scalar(argument, is_specialised)
    if kind == "descriptor":
        return descriptor(argument)
    return Tensor(argument) if kind == "pointer" else None


def exact(argument: Json) -> Any:
    """What heuristics see."""
    if argument["kind"] != "scalar":
        return stand_in(argument, is_specialised=True)
    value = argument["value"]
    return type(scalar(argument, is_specialised=True))(value["float"] if isinstance(value, dict) else value)


def constant(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(constant, value))
    if not isinstance(value, dict):
        return value
    if "float" in value:
        return float(value["float"])
    if "integer" in value:
        return int(value["integer"])
    if "text" in value:
        return value["text"]
    name = element_type(value["type"]).language
    if not hasattr(releases.language(), name):
        raise Unsupported(f"Triton {releases.version()} has no type {name}")
    return getattr(releases.language(), name)
