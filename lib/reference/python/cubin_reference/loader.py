"""Imports the files that specs name."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from cubin_refusals import Invalid


class Loader:
    """Runs each file once. It can import its neighbours, though another spec's folder has some of the same names."""

    def __init__(self) -> None:
        self.files: dict[Path, ModuleType] = {}
        self.folder: Path | None = None
        self.set_aside: dict[Path, dict[str, ModuleType]] = {}

    def function(self, path: Path, name: str) -> Callable[..., Any]:
        self.enter(path.parent)
        if path not in self.files:
            self.files[path] = run_file(path, f"cubin_reference_{len(self.files)}")
        module = self.files[path]
        function: object = getattr(module, name, None)
        if callable(function):
            return function
        defined = [
            key
            for key, value in vars(module).items()
            if inspect.isfunction(value) and value.__module__ == module.__name__
        ]
        raise Invalid("is no function of that file" + (f", which has {', '.join(defined)}" if defined else ""))

    def enter(self, folder: Path) -> None:
        if folder == self.folder:
            return
        if self.folder:
            names = [name for name, module in list(sys.modules.items()) if is_from(self.folder, name, module)]
            self.set_aside[self.folder] = {name: sys.modules.pop(name) for name in names}
            if str(self.folder) in sys.path:
                sys.path.remove(str(self.folder))
        sys.modules.update(self.set_aside.pop(folder, {}))
        sys.path.insert(0, str(folder))
        self.folder = folder


def is_from(folder: Path, name: str, module: ModuleType) -> bool:
    """Whether it was found in the folder itself, and not in a virtual environment below it."""
    namespace = getattr(module, "__dict__", {})  # A lazy module would answer getattr with an import.
    start = str(folder / name.partition(".")[0])
    return str(namespace.get("__file__")).startswith((f"{start}.", f"{start}/"))


def run_file(path: Path, name: str) -> ModuleType:
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    specification = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert specification
    module = sys.modules[name] = importlib.util.module_from_spec(specification)
    loader.exec_module(module)
    return module
