"""Finds the tool and the CMake package."""

import os
import shutil
from pathlib import Path

from ._errors import UnsupportedError

_PACKAGE = Path(__file__).resolve().parent


def tool_path() -> Path:
    """The tool that CUBIN_TOOL names, or else the one that came with the package, or else the one on PATH."""
    # The package is in PREFIX/lib/pythonX.Y/site-packages, or under `pip install --target` in PREFIX itself.
    folders = [str(prefix / "bin") for prefix in _PACKAGE.parents[0:4:3]]
    name = os.environ.get("CUBIN_TOOL") or "cubin-tool"
    if found := shutil.which(name, path=os.pathsep.join([*folders, *os.get_exec_path()])):
        return Path(found).absolute()
    raise UnsupportedError(f"cannot find the program {name}; set CUBIN_TOOL to the path of cubin-tool")


def cmake_dir() -> Path:
    """The folder of cubin-config.cmake, for `cmake -Dcubin_DIR=...`."""
    prefix = tool_path().resolve().parent.parent
    for pattern in ("lib*/cmake/cubin/cubin-config.cmake", "lib/*/cmake/cubin/cubin-config.cmake"):
        for found in sorted(prefix.glob(pattern)):
            return found.parent
    raise UnsupportedError(f"there is no CMake package under {prefix}")
