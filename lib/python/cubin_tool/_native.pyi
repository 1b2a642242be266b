from collections.abc import Iterable, Sequence
from typing import SupportsIndex, TypeAlias, TypeVar, final

from ._signatures import Parameter

VERSION: str

Sizes: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
_Extent: TypeAlias = tuple[int, int, int] | None
_Self = TypeVar("_Self")

@final
class Handle: ...

class Launcher:
    def __new__(cls: type[_Self], kernel: Handle, name: str, parameters: tuple[Parameter, ...], /) -> _Self: ...
    def launch(
        self,
        grid: Sizes,
        block: Sizes,
        /,
        *arguments: object,
        stream: object = None,
        shared_bytes: SupportsIndex = 0,
        cluster: Sizes | None = None,
        cooperative: bool = False,
        dependent: bool = False,
        priority: int | None = None,
        strided: bool = False,
    ) -> None:
        """Checks the arguments, and queues a launch."""

def device_count() -> int: ...
def device_info(ordinal: int | None, /) -> tuple[int, str, str, int, int, int]: ...
def load_image(image: bytes, /) -> Handle: ...
def load_file(path: bytes, /) -> Handle: ...
def kernel_symbols(module: Handle, /) -> list[str]: ...
def find_variable(module: Handle, symbol: str, /) -> tuple[int, int]: ...
def find_kernel(module: Handle, name: str, /) -> tuple[Handle, str, list[int] | None]: ...
def attributes(kernel: Handle, /) -> tuple[int, int, int, int, int, int, _Extent, _Extent]: ...
def occupancy(kernel: Handle, block: Sizes, shared_bytes: int, cluster: Sizes | None, /) -> tuple[int, int]: ...
def demangle(symbol: str, /) -> tuple[str, list[str] | None]: ...
def split_parameters(text: str, /) -> list[str]: ...
def element_type(name: str, /) -> tuple[str, int] | None: ...
def ptx_types(image: bytes, /) -> dict[str, list[str]]: ...
def compile(
    source: bytes,
    name: bytes,
    architecture: str,
    options: Iterable[str],
    name_expressions: Iterable[str],
    headers: dict[str, str],
    cache_directory: str | None,
    /,
) -> tuple[bytes, str, dict[str, str], str]: ...
