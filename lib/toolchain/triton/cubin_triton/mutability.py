"""Whether a value can be changed by code that merely has a reference to it."""

from __future__ import annotations

import dataclasses
import enum
import functools
import inspect
from collections.abc import Mapping
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from .source import Source

MAX_DEPTH = 8  # A value may contain itself.
# No use of their objects changes what a kernel computes.
INERT_PACKAGES = (__package__, "__future__", "logging", "triton", "typing")


class Mutability(enum.IntEnum):
    CONSTANT = 0
    SHALLOW = 1  # It can change, but its parts cannot.
    DEEP = 2


def mutability(value: Any, own_modules: Mapping[str, Source], depth: int = 0) -> Mutability:
    is_fixed, parts = class_anatomy(value, own_modules) if isinstance(value, type) else anatomy(value)
    if parts is None or depth > MAX_DEPTH or any(mutability(part, own_modules, depth + 1) for part in parts):
        return Mutability.DEEP
    return Mutability.CONSTANT if is_fixed else Mutability.SHALLOW


def class_anatomy(value: type, own_modules: Mapping[str, Source]) -> tuple[bool, list[Any] | None]:
    """Only the user's classes are taken to hold state, in a member, through a method or in their list of subclasses."""
    if value.__module__ not in own_modules or issubclass(value, enum.Enum) or hasattr(value, "__triton_aggregate__"):
        return True, []
    if any(source.lists_subclasses for source in own_modules.values()):
        return True, None
    own_bases = [base for base in value.__mro__ if base.__module__ in own_modules]
    if any(reaches_its_class(member) for base in own_bases for member in vars(base).values()):
        return True, None
    members = [
        member for name, member in vars(value).items() if not name.startswith(("__", "_abc_", "_field", "_make"))
    ]
    return True, [member for member in members if not inspect.isdatadescriptor(member)]


def reaches_its_class(member: Any) -> bool:
    """Whether this is a method that may change its class, as by `type(self).count += 1`."""
    if not isinstance(member, FunctionType) or member.__code__.co_filename.startswith("<"):  # As a dataclass's are.
        return False
    return member.__name__ != "__repr__" and not {"type", "__class__"}.isdisjoint(member.__code__.co_names)


def anatomy(value: Any) -> tuple[bool, list[Any] | None]:
    """Whether the value itself is fixed, and its parts, if they are known."""
    kind = type(value)
    if isinstance(value, dict):
        return False, list(value.values())
    if isinstance(value, (frozenset, list, set, tuple)):
        return isinstance(value, (frozenset, tuple)), list(value)
    if kind.__module__.partition(".")[0] in INERT_PACKAGES:
        return True, [value.value] if kind.__name__ == "constexpr" else []
    if isinstance(value, BuiltinFunctionType):
        return True, [value.__self__]  # As in `add = TABLE.append`.
    if value is None or isinstance(value, (ModuleType, staticmethod)) or repr(kind) == "<class 'torch.dtype'>":
        return True, []
    if isinstance(value, functools.partial):
        return True, [value.func, *value.args, *value.keywords.values()]
    if callable(value) and isinstance(function := inspect.unwrap(value), FunctionType):
        defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        return not set(function.__code__.co_freevars) - {"__class__"}, defaults
    if dataclasses.is_dataclass(value):
        return kind.__hash__ is not None, [getattr(value, member.name) for member in dataclasses.fields(value)]
    hasher: object = kind.__hash__
    # By convention only what cannot change is hashed by value. Tensors break it.
    return (True, []) if hasher not in (None, object.__hash__) and not hasattr(value, "data_ptr") else (False, None)
