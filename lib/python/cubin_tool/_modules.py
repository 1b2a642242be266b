"""GPUs, modules and kernels."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from . import _native, _signatures
from ._errors import InvalidError, UnsupportedError
from ._programs import Program, build
from ._signatures import Parameter

# Neither a queued launch nor a captured graph keeps its code loaded, so the garbage collector must not unload it.
_open_modules: set["Module"] = set()


class Device(NamedTuple):
    ordinal: int
    name: str
    architecture: str
    """Such as "sm_90"."""
    multiprocessors: int
    max_shared_bytes: int
    """For one block, with the opt-in."""
    memory_bytes: int


class Attributes(NamedTuple):
    """What a kernel uses and allows on one GPU."""

    registers: int
    local_bytes: int
    static_shared_bytes: int
    max_dynamic_shared_bytes: int
    max_block_threads: int
    sm: int
    required_block: tuple[int, int, int] | None
    required_cluster: tuple[int, int, int] | None


class Occupancy(NamedTuple):
    """How many blocks can be resident at once."""

    blocks_per_multiprocessor: int
    blocks: int
    """On the whole GPU, in whole clusters: the largest cooperative grid."""


@dataclass(frozen=True)
class Variable:
    """A `__device__` or `__constant__` variable. `torch.as_tensor` and `cupy.asarray` give a view of its bytes."""

    address: int
    size: int
    _module: object = field(repr=False, compare=False)

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        return {"version": 3, "shape": (self.size,), "typestr": "|u1", "data": (self.address, False)}


class Kernel(_native.Launcher):
    """From Module.kernel. Its method `launch` is the extension's."""

    name: str
    """Its C++ name, without parameters."""
    symbol: str
    parameters: tuple[Parameter, ...]
    _handle: "_native.Handle"

    def attributes(self) -> Attributes:
        """On the current GPU."""
        return Attributes(*_native.attributes(self._handle))

    def occupancy(
        self, block: "_native.Sizes", *, shared_bytes: int = 0, cluster: "_native.Sizes | None" = None
    ) -> Occupancy:
        """On the current GPU."""
        return Occupancy(*_native.occupancy(self._handle, block, shared_bytes, cluster))

    def __repr__(self) -> str:
        return f"<cubin_tool.Kernel {self.name}>"


class Module:
    """Loaded GPU code, from `load` or `compile`. It serves every GPU, and stays loaded until it is closed."""

    def __init__(self, handle: "_native.Handle", origin: Program | bytes) -> None:
        self._handle: _native.Handle | None = handle
        self._origin = origin
        self._kernels: dict[tuple[str, str | None], Kernel] = {}
        _open_modules.add(self)

    @property
    def program(self) -> Program | None:
        """If it was compiled from source."""
        return self._origin if isinstance(self._origin, Program) else None

    def kernel(self, name: str, signature: str | None = None) -> Kernel:
        """By symbol, name expression or C++ name.

        `signature`, such as "const float* x, int64_t n", declares types that the module does not tell.
        """
        if (name, signature) not in self._kernels:
            self._kernels[name, signature] = self._find(name, signature)
        return self._kernels[name, signature]

    def kernel_symbols(self) -> list[str]:
        """Sorted. Empty under a driver before CUDA 12.4."""
        return _native.kernel_symbols(self._loaded())

    def variable(self, symbol: str) -> Variable:
        """On the current GPU."""
        if self.program:
            symbol = self.program.symbols.get(symbol, symbol)
        return Variable(*_native.find_variable(self._loaded(), symbol), self._handle)

    def close(self) -> None:
        """Unloads the code, once its Kernels and Variables are gone too. No launch or graph may still need it."""
        self._handle = None
        self._kernels.clear()
        _open_modules.discard(self)

    def _loaded(self) -> "_native.Handle":
        if self._handle is None:
            raise InvalidError("the module is closed")
        return self._handle

    @cached_property
    def _ptx_types(self) -> dict[str, list[str]]:
        with contextlib.suppress(InvalidError, UnsupportedError):  # The driver may know a newer PTX than the parser.
            return _native.ptx_types(self._origin.ptx.encode() if isinstance(self._origin, Program) else self._origin)
        return {}

    def _told_parameters(self, symbol: str, types: list[str] | None) -> list[Parameter] | None:
        if types is None and self.program:
            types = self.program._parameter_types(symbol)
        if types is not None:
            return [_signatures.from_cpp(position, text) for position, text in enumerate(types, start=1)]
        if symbol in self._ptx_types:
            return [_signatures.from_ptx(position, name) for position, name in enumerate(self._ptx_types[symbol], 1)]
        return None

    def _find(self, wanted: str, signature: str | None) -> Kernel:
        if self.program:
            wanted = self.program.symbols.get(wanted, wanted)
        handle, symbol, sizes = _native.find_kernel(self._loaded(), wanted)
        name, types = _native.demangle(symbol)
        parameters = self._told_parameters(symbol, types) if signature is None else _signatures.declared(signature)
        if sizes is not None:
            if signature is not None and parameters is not None:
                _signatures.check_declared(parameters, sizes, name)
            parameters = _signatures.with_sizes(parameters, sizes)
        elif parameters is None:
            raise UnsupportedError(
                f"a driver before CUDA 12.4 does not tell the parameters of {name}; give a signature"
            )
        if self.program and signature is None:
            names = self.program._parameter_names(name, len(parameters))
            parameters = [replace(parameter, name=each) for parameter, each in zip(parameters, names, strict=True)]

        kernel = Kernel(handle, name, tuple(parameters))
        kernel.name, kernel.symbol, kernel.parameters, kernel._handle = name, symbol, tuple(parameters), handle
        return kernel


def device_count() -> int:
    """Raises UnsupportedError if there is no driver, or it sees no GPU."""
    return _native.device_count()


def device(ordinal: int | None = None) -> Device:
    """By default, the calling thread's current GPU."""
    return Device(*_native.device_info(ordinal))


def load(code: Program | bytes | bytearray | memoryview | str | os.PathLike[str]) -> Module:
    """Loads a Program, or a cubin, a fatbin or PTX: from its bytes, or from the file at a path."""
    if isinstance(code, Program):
        return Module(_native.load_image(code.image), code)
    if isinstance(code, str | os.PathLike):
        handle, image = _native.load_file(os.fsencode(code)), Path(code).read_bytes()
    else:
        image = bytes(memoryview(code))
        handle = _native.load_image(image)
    is_text = b"\0" not in image[:64]
    return Module(handle, image if is_text else b"")


def compile(
    source: str | os.PathLike[str],
    *,
    architecture: str | None = None,
    options: Iterable[str] = (),
    name_expressions: Iterable[str] = (),
    headers: Mapping[str, str] | None = None,
    cache_directory: str | os.PathLike[str] | None = None,
) -> Module:
    """`build`, and then `load`."""
    program = build(
        source,
        architecture=architecture,
        options=options,
        name_expressions=name_expressions,
        headers=headers,
        cache_directory=cache_directory,
    )
    return load(program)
