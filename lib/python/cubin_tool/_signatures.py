"""What is known of a kernel's parameters: sizes from the driver, and types from C++ or from PTX."""

import enum
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from . import _native
from ._errors import InvalidError

_POINTER_SIZE = 8
_QUALIFIERS = re.compile(r"\b(const|volatile|restrict|__restrict|__restrict__|__grid_constant__)\b")
_KEYWORDS = {"bool", "char", "signed", "unsigned", "short", "int", "long", "float", "double", "void"}


class Kind(enum.IntEnum):
    """In the order of Parameter::Kind in native/arguments.hpp."""

    UNKNOWN = 0
    POINTER = 1
    SCALAR = 2
    INTEGER = 3
    """PTX tells neither its sign nor, at 64 bits, whether it is a pointer."""
    OPAQUE = 4
    """A struct, a vector or an enum."""


@dataclass(frozen=True)
class Parameter:
    position: int
    """From 1."""
    size: int = 0
    """In bytes. 0 if neither the driver nor the type tells."""
    type: str | None = None
    """As C++ or PTX spells it."""
    name: str | None = None
    kind: Kind = Kind.UNKNOWN
    element: str | None = None
    """The type of a scalar, or of the elements of an array, such as "f32"."""
    is_written: bool = False
    """It is a pointer, and not to const."""

    def __str__(self) -> str:
        declaration = " ".join(filter(None, (self.type, self.name)))
        return f"argument {self.position}" + (f" ({declaration})" if declaration else "")


def _element_type(text: str, *, allows_aliases: bool) -> tuple[str, int] | None:
    """In a symbol only built-in types and the toolkit's count: a user's struct may well be called `half`."""
    words = _QUALIFIERS.sub(" ", text).split()
    if not words or not (allows_aliases or words[0] in _KEYWORDS or words[0].startswith("__")):
        return None
    if words[-1] == "int" and {"short", "long"} & set(words):
        words.pop()
    return _native.element_type(" ".join(words))


def from_cpp(position: int, text: str, *, allows_aliases: bool = False) -> Parameter:
    plain = _QUALIFIERS.sub("", text).rstrip()
    if "(*)" in plain and not plain.endswith(">"):
        return Parameter(position, _POINTER_SIZE, text, kind=Kind.POINTER)
    if plain.endswith(("*", "&")):
        pointee = text[: text.rindex(plain[-1])]
        # As in C, a plain char is any byte of any object.
        is_raw = _QUALIFIERS.sub("", pointee).strip() == "char"
        found = None if is_raw else _element_type(pointee, allows_aliases=allows_aliases)
        is_written = not re.search(r"\bconst\b", pointee.rpartition("*")[2])
        return Parameter(position, _POINTER_SIZE, text, None, Kind.POINTER, found[0] if found else None, is_written)
    element, size = _element_type(text, allows_aliases=allows_aliases) or (None, 0)
    if element in (None, "c64", "c128"):
        return Parameter(position, size, text, kind=Kind.OPAQUE)
    return Parameter(position, size, text, kind=Kind.SCALAR, element=element)


def from_ptx(position: int, name: str) -> Parameter:
    """`name` is such as "f32", or "ptr". A `.b32` may hold anything, and so may an array of bytes."""
    if name == "ptr":
        return Parameter(position, _POINTER_SIZE, ".ptr", kind=Kind.POINTER)
    if name in ("f16", "f32", "f64"):
        return Parameter(position, int(name[1:]) // 8, f".{name}", kind=Kind.SCALAR, element=name)
    if re.fullmatch(r"[su](8|16|32|64)", name):
        return Parameter(position, int(name[1:]) // 8, f".{name}", kind=Kind.INTEGER)
    return Parameter(position)


def split_declaration(text: str) -> tuple[str, str | None]:
    """A type and, if there is one, a name."""
    match = re.fullmatch(r"(.*[\s*&>])(\w+)\s*(\[\w*\])?", text.strip(), re.DOTALL)
    if (
        not match
        or match[2] in _KEYWORDS
        or _QUALIFIERS.fullmatch(match[2])
        or not _QUALIFIERS.sub("", match[1]).strip()
    ):
        return text.strip(), None
    return match[1].strip() + ("*" if match[3] else ""), match[2]


def declared(signature: str) -> list[Parameter]:
    """From a user's list, such as "const float* x, int64_t n"."""
    text = signature.strip()
    if text.startswith("(") and text.endswith(")"):
        text = text[1:-1]
    declarations = map(split_declaration, _native.split_parameters(text))
    return [
        replace(from_cpp(position, type_text, allows_aliases=True), name=name)
        for position, (type_text, name) in enumerate(declarations, start=1)
    ]


def check_declared(parameters: Sequence[Parameter], sizes: Sequence[int], kernel: str) -> None:
    if len(parameters) != len(sizes):
        noun = "parameter" if len(parameters) == 1 else "parameters"
        raise InvalidError(f"the signature has {len(parameters)} {noun}, but {kernel} has {len(sizes)}")
    for parameter, size in zip(parameters, sizes, strict=True):
        if parameter.size not in (0, size):
            raise InvalidError(f"{parameter} of {kernel} has {size} bytes, but {parameter.size} in the signature")


def with_sizes(parameters: Sequence[Parameter] | None, sizes: Sequence[int]) -> list[Parameter]:
    """The driver is right where the two disagree: the name of a lambda can mislead the demangler."""
    if parameters is None or len(parameters) != len(sizes):
        return [Parameter(position, size) for position, size in enumerate(sizes, start=1)]
    return [
        replace(parameter, size=size) if parameter.size in (0, size) else Parameter(parameter.position, size)
        for parameter, size in zip(parameters, sizes, strict=True)
    ]
