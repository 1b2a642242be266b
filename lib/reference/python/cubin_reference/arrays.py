"""Turns the tool's .npy files into a function's arguments, and its results into such files."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import numpy
from cubin_refusals import Invalid

# The files hold these as float32.
TORCH_TYPES = {"bf16": "bfloat16", "e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2"}


def load(path: Path, description: dict[str, Any], uses_torch: bool) -> Any:
    """The array is the function's own, so it may change it."""
    array = numpy.load(path)
    if description["is_single_value"]:
        return array.item()
    if not uses_torch:
        return array
    torch = sys.modules["torch"]
    tensor = torch.from_numpy(array)
    return tensor.to(getattr(torch, TORCH_TYPES.get(description["type"], ""), tensor.dtype))


def as_records(fields: dict[str, Any], record_axes: int) -> Any:
    dtype = [(name, array.dtype, array.shape[record_axes:]) for name, array in fields.items()]
    records = numpy.empty(next(iter(fields.values())).shape[:record_axes], dtype)
    for name, array in fields.items():
        records[name] = array
    return records


def from_torch(tensor: Any) -> Any:
    tensor = tensor.detach().cpu()
    tensor = tensor.to_dense() if tensor.is_sparse else tensor.resolve_conj().resolve_neg()
    return (tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor).numpy()


def save(path: Path, value: Any, buffer: str) -> None:
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        value = from_torch(value)
    if isinstance(value, tuple):
        raise Invalid("returns a tuple; several arrays go in a dict, by buffer name")
    if numpy.ma.is_masked(value):
        raise Invalid(f"returns a masked array for {buffer}; the spec's `where` leaves elements out")
    array = numpy.asarray(value)
    if array.dtype.type.__module__ == "ml_dtypes":
        array = array.astype(numpy.int8 if "int" in array.dtype.name else numpy.float32)
    if array.dtype.type in (numpy.longdouble, numpy.clongdouble):
        array = array.astype(complex if array.dtype.kind == "c" else float)
    if array.dtype.kind not in "biufc":
        what = f"an array of {array.dtype}" if array.ndim else "None" if value is None else f"a {type(value).__name__}"
        raise Invalid(f"returns {what} for {buffer}, and not an array of numbers")
    numpy.save(path, numpy.asarray(array, order="C"))
