"""Whether a value can be changed by code that merely has a reference to it."""

from __future__ import annotations

import dataclasses
import enum
import inspect
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

MAX_DEPTH = 8  # A value may contain itself.


class Mutability(enum.IntEnum):
    CONSTANT = 0
    SHALLOW = 1  # It can change, but its parts cannot.
    DEEP = 2


def mutability(value: Any, depth: int = 0) -> Mutability:
    if depth > MAX_DEPTH:
        return Mutability.DEEP
    is_frozen, parts = anatomy(value)
    if parts is None or any(mutability(part, depth + 1) for part in parts):
        return Mutability.DEEP
    return Mutability.CONSTANT if is_frozen else Mutability.SHALLOW


def anatomy(value: Any) -> tuple[bool, list[Any] | None]:
    """Whether the value itself is fixed, and its parts, if they are known."""
    kind = type(value)
    if isinstance(value, dict):
        return False, list(value.values())
    if isinstance(value, (frozenset, list, set, tuple)):
        return isinstance(value, (frozenset, tuple)), list(value)
    if kind.__module__.partition(".")[0] == "triton":
        return True, [value.value] if kind.__name__ == "constexpr" else []
    if isinstance(value, (BuiltinFunctionType, enum.Enum, enum.EnumMeta, ModuleType, property, staticmethod)):
        return True, []
    if isinstance(value, type):
        members = [member for name, member in vars(value).items() if not name.startswith("_")]
        is_plain = value.__module__.partition(".")[0] != "triton" and not hasattr(value, "__triton_aggregate__")
        return True, [member for member in members if is_plain and not inspect.isdatadescriptor(member)]
    if callable(value) and isinstance(function := inspect.unwrap(value), FunctionType):
        return not set(function.__code__.co_freevars) - {"__class__"}, []
    if dataclasses.is_dataclass(value):
        return kind.__hash__ is not None, [getattr(value, member.name) for member in dataclasses.fields(value)]
    hasher: object = kind.__hash__
    if value is None or hasher not in (None, object.__hash__) or repr(kind) == "<class 'torch.dtype'>":
        # By convention only what cannot change is hashed by value. Tensors break it.
        return not hasattr(value, "data_ptr"), []
    return False, None
