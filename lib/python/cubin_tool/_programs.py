"""Compiles CUDA source with NVRTC, which needs no GPU, and asks the compiler about its kernels' parameters."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from . import _native
from ._errors import InvalidError
from ._signatures import split_declaration

# An instance of this has the parameters of the kernel whose type it is cast to, and they show in its symbol.
_PROBE = b"\n\ntemplate <typename... Types> __global__ void cubin_tool_probe(Types...) {}\n"


@dataclass(frozen=True)
class _Request:
    source: bytes
    name: str
    architecture: str
    options: tuple[str, ...]
    name_expressions: tuple[str, ...]
    headers: dict[str, str]
    cache_directory: str | None

    def compile(self) -> tuple[bytes, str, dict[str, str], str]:
        return _native.compile(
            self.source,
            os.fsencode(self.name),
            self.architecture,
            self.options,
            self.name_expressions,
            self.headers,
            self.cache_directory,
        )


@dataclass(frozen=True, eq=False)
class Program:
    """Compiled code. `load` takes it."""

    image: bytes = field(repr=False)
    """The cubin, or else the PTX."""
    ptx: str = field(repr=False)
    symbols: Mapping[str, str]
    """For each name expression."""
    log: str
    """Warnings."""
    _request: _Request = field(repr=False)
    _types: dict[str, list[str] | None] = field(default_factory=dict, repr=False)

    def _parameter_types(self, kernel: str) -> list[str] | None:
        """Of an `extern "C"` kernel, whose symbol has none. One more compilation usually answers for all of them."""
        if not self._types:
            self._probe([name for name in re.findall(r"\.entry\s+(\w+)", self.ptx) if not name.startswith("_Z")])
        if kernel not in self._types:
            self._probe([kernel])
        return self._types.setdefault(kernel, None)

    def _probe(self, kernels: list[str]) -> None:
        expressions = {kernel: f"static_cast<decltype(&{kernel})>(&cubin_tool_probe)" for kernel in kernels}
        request = replace(
            self._request,
            source=self._request.source + _PROBE,
            architecture=self._request.architecture.replace("sm_", "compute_"),
            name_expressions=(*kernels, *expressions.values()),
        )
        try:
            symbols = request.compile()[2]
        except InvalidError:
            return  # One of them is in a namespace.
        for kernel, expression in expressions.items():
            if symbols[kernel] == kernel:  # Otherwise the name means another kernel at the end of the source.
                self._types[kernel] = _native.demangle(symbols[expression])[1]

    def _parameter_names(self, kernel: str, count: int) -> list[str | None]:
        """Only messages use them, so they are read from the text, and left out unless that is plain."""
        bare = re.escape(kernel.partition("<")[0].rpartition("::")[2])
        text = re.sub(r"//[^\n]*|/\*.*?\*/", " ", self._request.source.decode(errors="replace"), flags=re.DOTALL)
        lists = re.findall(rf"\b{bare}\s*\(([^(){{}};=#]*)\)\s*{{", text)
        names = [split_declaration(each)[1] for each in _native.split_parameters(lists[0])] if len(lists) == 1 else []
        return names if len(names) == count else [None] * count


def _texts(values: Iterable[str], name: str) -> tuple[str, ...]:
    if isinstance(values, str):
        raise TypeError(f"`{name}` takes a list of strings, not one string")
    return tuple(values)


def build(
    source: str | os.PathLike[str],
    *,
    architecture: str | None = None,
    options: Iterable[str] = (),
    name_expressions: Iterable[str] = (),
    headers: Mapping[str, str] | None = None,
    cache_directory: str | os.PathLike[str] | None = None,
) -> Program:
    """Compiles source text, or the file that a path object names. With an architecture, it needs no GPU.

    architecture: such as "sm_90a", or "compute_90" for PTX alone. The default is the current GPU's.
    options: the compiler's, such as "-DSTEP=2" and "-Iinclude".
    name_expressions: template kernels to instantiate, such as "scale<float>".
    headers: text to include, by name.
    cache_directory: "" for no cache. The default is the tool's.
    """
    if isinstance(source, str) and re.fullmatch(r"[^\s;{}#]+\.cuh?", source):
        raise InvalidError(f"a string is source text; to compile that file, pass pathlib.Path({source!r})")
    request = _Request(
        source.encode() if isinstance(source, str) else Path(source).read_bytes(),
        "source.cu" if isinstance(source, str) else os.path.abspath(source),
        architecture or _native.device_info(None)[2],
        _texts(options, "options"),
        _texts(name_expressions, "name_expressions"),
        dict(headers or {}),
        None if cache_directory is None else os.fspath(cache_directory),
    )
    return Program(*request.compile(), request)
