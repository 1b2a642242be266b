"""Tells the extension how to read the values of a type. It asks once for each type. No framework is imported here."""

import ctypes
import enum
import operator
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from . import _native
from ._errors import ArgumentError


class Kind(enum.IntEnum):
    """In the order of Reader::Kind in native/readers.hpp."""

    OTHER = 0
    INTEGER = 1
    REAL = 2
    BYTES = 3
    ADDRESS = 4
    DLPACK = 5
    CUPY = 6
    STREAM = 7


class Reader(NamedTuple):
    kind: Kind
    read: Callable[[Any], object] | None = None
    """Gives a value's bytes, an array's capsule, a stream's handle, or for CuPy the name of a dtype."""
    element: str | None = None
    """The type of a scalar."""
    exchange: object = None
    """DLPack's table of C functions, if the type has one."""
    current_stream: Callable[[int], object] | None = None
    """Of an array's framework, on a GPU."""
    handle_name: str | None = None
    """The attribute that has a stream's handle."""
    is_never_read_only: bool = False
    """Then an array is read by DLPack's quickest function, which gives no flags."""


_CTYPES_NAMES = {
    "?": "bool",
    "c": "char",
    "b": "signed char",
    "B": "unsigned char",
    "h": "short",
    "H": "unsigned short",
    "i": "int",
    "I": "unsigned",
    "l": "long",
    "L": "unsigned long",
    "q": "long long",
    "Q": "unsigned long long",
    "f": "float",
    "d": "double",
}
_to_bytes = operator.methodcaller("tobytes")


def _derives(cls: type, module: str, name: str) -> bool:
    base = getattr(sys.modules.get(module), name, None)
    return isinstance(base, type) and issubclass(cls, base)


def _export(array: Any) -> object:
    try:
        return array.__dlpack__(max_version=(1, 0))
    except TypeError:  # The producer is older than DLPack 1.
        return array.__dlpack__()


def _export_from_jax(array: Any) -> object:
    """A versioned export would be read-only, and then no kernel could have an output."""
    return array.block_until_ready().__dlpack__()


def _array_reader(cls: type) -> Reader:
    exchange = getattr(cls, "__dlpack_c_exchange_api__", None)
    if _derives(cls, "torch", "Tensor"):
        torch = sys.modules["torch"]
        return Reader(
            Kind.DLPACK,
            torch.to_dlpack,
            exchange=exchange,
            current_stream=torch.cuda.current_stream,
            is_never_read_only=True,
        )
    if _derives(cls, "cupy", "ndarray"):
        return Reader(
            Kind.CUPY, operator.attrgetter("name"), current_stream=sys.modules["cupy"].cuda.get_current_stream
        )
    if _derives(cls, "jax", "Array"):
        return Reader(Kind.DLPACK, _export_from_jax)
    return Reader(Kind.DLPACK, _export, exchange=exchange)


def _value_reader(cls: type) -> Reader:
    if _derives(cls, "numpy", "void"):
        return Reader(Kind.BYTES, _to_bytes)
    if _derives(cls, "numpy", "generic"):
        dtype = sys.modules["numpy"].dtype(cls)
        if not _native.element_type(dtype.name):
            return Reader(Kind.OTHER)
        is_extension = dtype.isbuiltin == 2  # Such as bfloat16, which the buffer protocol has no format for.
        return Reader(Kind.BYTES, _to_bytes if is_extension else None, dtype.name)
    if issubclass(cls, bytes | bytearray | ctypes.Structure | ctypes.Union | ctypes.Array):
        return Reader(Kind.BYTES)
    if issubclass(cls, ctypes.c_void_p):
        return Reader(Kind.ADDRESS)
    if issubclass(cls, ctypes._SimpleCData) and (name := _CTYPES_NAMES.get(getattr(cls, "_type_", ""))):
        return Reader(Kind.BYTES, element=name)
    if issubclass(cls, int):
        return Reader(Kind.INTEGER)
    return Reader(Kind.REAL if issubclass(cls, float) else Kind.OTHER)


def reader_for(cls: type) -> Reader:
    if hasattr(cls, "__dlpack__"):
        return _array_reader(cls)
    # The frameworks' own attributes are quicker than the protocol, and older.
    if hasattr(cls, "cuda_stream"):
        return Reader(Kind.STREAM, handle_name="cuda_stream")
    if _derives(cls, "cupy.cuda", "Stream") or _derives(cls, "cupy.cuda", "ExternalStream"):
        return Reader(Kind.STREAM, handle_name="ptr")
    if hasattr(cls, "__cuda_stream__"):
        return Reader(Kind.STREAM, lambda stream: stream.__cuda_stream__()[1])
    return _value_reader(cls)


def ambient_stream(device: int) -> int:
    """For a launch whose arguments tell no stream: the one that PyTorch or CuPy has been switched to, if any."""
    streams = set()
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        streams.add(torch.cuda.current_stream(device).cuda_stream)
    if cupy := sys.modules.get("cupy"):
        streams.add(cupy.cuda.get_current_stream(device).ptr)
    streams -= {0, 1}  # The legacy default stream has both handles.
    if len(streams) > 1:
        raise ArgumentError("PyTorch and CuPy have different current streams; choose one with `stream`")
    return int(streams.pop()) if streams else 0
