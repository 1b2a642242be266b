"""All that reaches into Triton, and so all that differs between its releases."""

from __future__ import annotations

import dataclasses
import gc
import importlib
import importlib.abc
import inspect
import pkgutil
import re
import sys
import traceback
from pathlib import Path
from typing import Any, NoReturn

from cubin_refusals import Unsupported

from .errors import describe

OLDEST = (3, 0)  # Earlier launchers ask the GPU itself, not a driver that can be replaced.
# Triton's C++ reads these. Only from 3.9 is the header that lists them installed.
NATIVE_VARIABLES = """
    ALLOW_LHS_TMEM_LAYOUT_CONVERSION AMDGCN_USE_BUFFER_OPS DISABLE_FAST_REDUCTION DISABLE_LLVM_OPT DISABLE_MMA_V3
    DISABLE_MMA_V5 DISABLE_PTXAS_OPT LLVM_PASS_PLUGIN_PATH TRITON_DISABLE_LINE_INFO
    TRITON_DISABLE_RESHAPE_ENCODING_INFERENCE TRITON_ENABLE_ASAN TRITON_PREFER_TMEM_16x256_LAYOUT
"""


class Driver:
    """Stands in for the GPU, as far as the target tells about it."""

    def __init__(self, target: Any) -> None:
        self._target = target

    def get_current_target(self) -> Any:
        return self._target

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: int | None = None) -> int:
        return 0

    def get_benchmarker(self) -> None:
        """Autotuners ask for it when they are made."""

    def get_active_torch_device(self) -> NoReturn:
        raise Unsupported("the kernel depends on PyTorch's device, but it is compiled without a GPU")

    @property
    def utils(self) -> NoReturn:
        raise Unsupported("the kernel depends on the device's properties, but it is compiled without a GPU")


class WithoutTorch(importlib.abc.MetaPathFinder):
    """Triton's launcher imports PyTorch if it is there, only to recognise its tensors. That takes seconds."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        callers = (frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe(1)))
        if name == "torch" and "dynamic_func" in callers:  # The function that it generates to bind the arguments.
            raise ModuleNotFoundError("No module named 'torch'", name=name)


def triton(module: str = "") -> Any:
    return importlib.import_module(f"triton.{module}" if module else "triton")


def language() -> Any:
    return triton("language")


def version() -> str:
    return str(triton().__version__)


def release() -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version())[:2]))


def folder() -> str:
    return str(Path(triton().__file__).parent)


def load(target: dict[str, Any]) -> None:
    """Imports Triton, and makes it take the target for the GPU that is present."""
    advice = "CUBIN_PYTHON chooses another Python"
    try:
        is_too_old = release() < OLDEST
    except Exception as error:
        # A folder that happens to be named triton imports as a package with no version.
        is_absent = isinstance(error, AttributeError) or getattr(error, "name", None) == "triton"
        problem = "has no Triton" if is_absent else f"cannot import Triton ({describe(error)}; 3.0 or later is needed)"
        raise Unsupported(f"{sys.executable} {problem}; {advice}") from None
    if is_too_old:
        raise Unsupported(f"{sys.executable} has Triton {version()}, but the oldest that works is 3.0; {advice}")

    backend, arch = target["backend"], target["arch"]
    warp_size = 64 if backend == "hip" and not re.match(r"gfx1\d\d.", arch) else 32
    triton("runtime").driver.set_active(Driver(triton("backends.compiler").GPUTarget(backend, arch, warp_size)))
    try:
        option_names()
    except Exception as error:
        raise Unsupported(f"Triton {version()} cannot compile for {backend} {arch}: {describe(error)}") from None
    skip_hashing_itself()
    sys.meta_path.insert(0, WithoutTorch())
    if backend == "hip":
        measure_buffers_without_torch()


def active_backend() -> Any:
    return triton("compiler.compiler").make_backend(triton("runtime").driver.active.get_current_target())


def skip_hashing_itself() -> None:
    """Triton keys its cache by a hash of its own files, which takes half of a run. This cache lasts for one run."""

    def key() -> str:
        # The real one imports these packages in passing, and a kernel may rely on that.
        list(pkgutil.walk_packages(language().__path__, "triton.language."))
        return version()

    for module in (triton("compiler.compiler"), triton("runtime.cache")):  # It moved in 3.5.
        if hasattr(module, "triton_key"):
            module.triton_key = key


def measure_buffers_without_torch() -> None:
    """AMD's launcher specialises on buffers of under 2 GiB, and from 3.3 to 3.7 imports PyTorch to tell."""
    backend = type(active_backend())
    if hasattr(backend, "is_within_2gb"):
        backend.is_within_2gb = staticmethod(lambda tensor: tensor.ptr_range() < 2**31)


def option_names() -> list[str]:
    return list(vars(active_backend().parse_options({})))


def native_files() -> list[str]:
    """What a rebuild changes, where Triton is installed from its source."""
    return [triton("_C.libtriton").__file__]


def variables() -> list[str]:
    """The environment variables that Triton reads without os.environ."""
    lists = [Path(folder(), name) for name in ("knobs.py", "include/triton/Tools/Sys/GetEnv.h")]
    text = "".join(path.read_text(encoding="utf-8") for path in lists if path.exists())
    return NATIVE_VARIABLES.split() + re.findall(r'"([A-Z0-9]+_\w+)"', text)


def is_jit_function(value: Any) -> bool:
    return isinstance(value, triton("runtime.jit").JITFunction)


def is_autotuner(value: Any) -> bool:
    return isinstance(value, triton("runtime.autotuner").Autotuner)


def is_heuristics(value: Any) -> bool:
    return type(value) is triton("runtime.autotuner").Heuristics


def is_gluon(function: Any) -> bool:
    return hasattr(function, "is_gluon") and bool(function.is_gluon())


def jit_functions() -> list[Any]:
    kind = triton("runtime.jit").JITFunction
    return [value for value in gc.get_objects() if issubclass(type(value), kind) and hasattr(value, "params")]


def definition_of(function: Any) -> tuple[str, int]:
    """The file and the line of a jit function's `def`."""
    lines, first = inspect.getsourcelines(function.fn)
    decorator_lines = next(index for index, line in enumerate(lines) if line.lstrip().startswith("def "))
    return function.fn.__code__.co_filename, first + decorator_lines


def tensor_descriptor(base: Any, box: list[int], padding: str) -> Any:
    try:
        kind = triton("tools.tensor_descriptor").TensorDescriptor
    except ImportError:
        raise Unsupported(f"Triton {version()} has no tensor descriptors as arguments; they came with 3.4") from None
    if padding != "zero" and "padding" not in {member.name for member in dataclasses.fields(kind)}:
        raise Unsupported(f"Triton {version()} pads descriptors only with zero; NaN came with 3.5")
    # Its checks are of the real shape and strides, which are the caller's to check.
    descriptor = kind(
        base, [16] * len(box), [16] * (len(box) - 1) + [1], box, *([] if padding == "zero" else [padding])
    )
    descriptor.shape, descriptor.strides = base.shape, base.stride()
    return descriptor


def signature(compiled: Any) -> dict[str, str]:
    """The types of the parameters that the compiled kernel still has, by name."""
    source = compiled.src
    names = source.fn.arg_names

    def name_of(key: int | str | tuple[int, ...]) -> str:
        """3.0 to 3.2 go by index or name, and later releases by a path into tuples."""
        first = key[0] if isinstance(key, tuple) else key
        return str(names[first] if isinstance(first, int) else first)

    constants = {name_of(key) for key in source.constants if not isinstance(key, tuple) or len(key) == 1}
    return {name_of(key): kind for key, kind in source.signature.items() if name_of(key) not in constants}


def metadata(compiled: Any) -> dict[str, Any]:
    """Triton's own, with what its launcher knows without being told."""
    implied = {"warp_size": compiled.metadata.target.warp_size}
    if release() >= (3, 3):
        implied["global_scratch_size"] = 0  # AMD's launcher passes a null pointer.
    return {**implied, **compiled.metadata._asdict()}
