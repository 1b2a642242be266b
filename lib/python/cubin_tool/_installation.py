"""Finds the tool and the CMake package. A wheel has the whole installed tree inside the package's folder."""

import os
import shutil
from pathlib import Path

from ._errors import UnsupportedError

_PACKAGE = Path(__file__).resolve().parent


def _is_program(path: str) -> bool:
    """The `cubin-tool` script that pip installs is not: it would only come back here."""
    with open(path, "rb") as file:
        return b"cubin_tool.__main__" not in file.read(1024)


def tool_path() -> Path:
    """The package's own tool, or else the one that CUBIN_TOOL names, or else the one on PATH."""
    if (own := _PACKAGE / "bin" / "cubin-tool").exists():
        return own
    name = os.environ.get("CUBIN_TOOL") or "cubin-tool"
    for folder in os.get_exec_path():
        if (found := shutil.which(name, path=folder)) and _is_program(found):
            return Path(found).absolute()
    raise UnsupportedError(f"cannot find the program {name}; set CUBIN_TOOL to the path of cubin-tool")


def cmake_dir() -> Path:
    """The folder of cubin-config.cmake, for `cmake -Dcubin_DIR=...`."""
    prefix = tool_path().resolve().parent.parent
    for pattern in ("lib*/cmake/cubin/cubin-config.cmake", "lib/*/cmake/cubin/cubin-config.cmake"):
        for found in sorted(prefix.glob(pattern)):
            return found.parent
    raise UnsupportedError(f"there is no CMake package under {prefix}")
