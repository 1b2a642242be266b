"""Loads or compiles GPU code, launches its kernels on the arrays of PyTorch, CuPy and JAX, and runs specs.

module = cubin_tool.compile(source)
module.kernel("add_one").launch(blocks, 256, x, y, len(x))
"""

from ._errors import ArgumentError, Error, FaultError, InvalidError, SpecWarning, UnsupportedError
from ._installation import cmake_dir, tool_path
from ._modules import (
    Attributes,
    Device,
    Kernel,
    Module,
    Occupancy,
    Variable,
    compile,
    device,
    device_count,
    load,
)
from ._native import VERSION
from ._programs import Program, build
from ._signatures import Parameter
from ._specs import Case, Finding, Report, SpecError, run

__version__ = VERSION

__all__ = [
    "ArgumentError",
    "Attributes",
    "Case",
    "Device",
    "Error",
    "FaultError",
    "Finding",
    "InvalidError",
    "Kernel",
    "Module",
    "Occupancy",
    "Parameter",
    "Program",
    "Report",
    "SpecError",
    "SpecWarning",
    "UnsupportedError",
    "Variable",
    "build",
    "cmake_dir",
    "compile",
    "device",
    "device_count",
    "load",
    "run",
    "tool_path",
]
