"""Records the files and environment variables that the result depends on, for the caller's cache."""

from __future__ import annotations

import collections
import functools
import os
import sys
from collections.abc import Iterable
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from .watching import USER_FILES, is_standard, is_user_calling, watch_environment, watch_function

IMPORT_VARIABLES = {"PYTHONHOME", "PYTHONNOUSERSITE", "PYTHONOPTIMIZE", "PYTHONPATH", "PYTHONUSERBASE"}
FOLDER_VARIABLES = ("PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE")
MAX_PACKAGE_FILES = 100  # Checking more, as of PyTorch, would make the cache slow.
# These have the same effect in every run, whatever the caller's values are.
OVERRIDDEN_VARIABLES = {"TEMP", "TMP", "TMPDIR", "TRITON_CACHE_DIR", "TRITON_CACHE_MANAGER", "TRITON_INTERPRET"}


@functools.cache
def holds_packages(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages") or any(folder.glob("*.dist-info"))


def is_installed(spec: ModuleSpec) -> bool:
    """Whether a module came with Python or from a package manager."""
    locations = list(spec.submodule_search_locations or [])
    if not locations and not spec.has_location:
        return True
    path = Path(locations[0] if locations else str(spec.origin))
    depth = min(spec.name.count("."), len(path.parents) - 1)
    return is_standard(path) or holds_packages(path.parents[depth])


class Inputs:
    def __init__(self, scratch: Path) -> None:
        self.files: set[str] = {sys.executable}
        self.absent: set[str] = set()
        self.variables = set(IMPORT_VARIABLES)
        self._scratch = scratch
        self._opened: set[str] = set()
        self._imports: dict[str, list[str]] = {}
        self._probed: set[str] = set()
        self._preloaded: set[str] = set()
        self._is_repeatable = True
        settings = filter(None, map(os.environ.get, FOLDER_VARIABLES))
        self._uses_directory = not all(os.path.isabs(part) for text in settings for part in text.split(os.pathsep))
        sys.addaudithook(self._audit)
        watch_environment(self.variables.add, self._note_listing)

    def start_user_code(self) -> None:
        self._preloaded = {name.partition(".")[0] for name in sys.modules}
        for name in ("access", "stat"):
            watch_function(name, self._note_probe)
        watch_function("getcwd", self._note_directory)

    def note_source(self, path: str) -> None:
        self.files.add(path)
        USER_FILES.add(path)

    def note_import(self, package: str, folders: list[str]) -> None:
        self._imports[package] = folders

    def note_search(self, name: str, folders: Iterable[str], found: ModuleSpec | None) -> None:
        """Notes where a module would have been found first."""
        for folder in folders:
            stem = Path(self._absolute(folder), name.rpartition(".")[2])
            for candidate in (f"{stem}/__init__.py", f"{stem}.py"):
                if found is not None and candidate == found.origin:
                    return
                self.absent.add(candidate)
            if found is not None and found.has_location and Path(str(found.origin)).parent == stem.parent:
                return

    def report(self) -> dict[str, Any]:
        specs = {
            name: getattr(module, "__spec__", None) for name, module in list(sys.modules.items()) if "." not in name
        }
        for package, folders in self._imports.items():
            if package not in sys.builtin_module_names:
                self.note_search(package, folders, specs.get(package))

        # Triton and other large packages change as a whole, so their first file stands for the rest.
        packages = [Path(spec.origin) for spec in specs.values() if spec is not None and spec.has_location]
        opened = [path for path in map(Path, set(self._opened)) if not any(map(holds_packages, path.parents))]
        files = self._outside([*packages, *self._files_of_small_packages(), *opened, *map(Path, self.files)])
        absent = self._outside([*opened, *map(Path, self.absent)])
        # This file does not outlast the run, so a result that depends on it is never reused.
        transient = [] if self._is_repeatable else [str(self._scratch / "request.json")]
        probed = self._outside([*map(Path, self._probed)])
        return {
            "files": [path for path in files if os.path.isfile(path)] + transient,
            "absent": sorted({*probed, *(path for path in absent if not os.path.exists(path))}),
            "environment": sorted(self.variables - OVERRIDDEN_VARIABLES),
            **({"uses_directory": True} if self._uses_directory else {}),
        }

    def _files_of_small_packages(self) -> list[Path]:
        packages = collections.defaultdict(list)
        for name, module in list(sys.modules.items()):
            package = name.partition(".")[0]
            spec = None if package in self._preloaded else getattr(module, "__spec__", None)
            if spec is not None and spec.has_location:
                packages[package].append(Path(spec.origin))
        return [path for paths in packages.values() if len(paths) <= MAX_PACKAGE_FILES for path in paths]

    def _absolute(self, path: Any) -> str:
        text = os.fsdecode(path)
        if os.path.isabs(text):
            return text
        self._uses_directory = True
        return os.path.join(os.fsdecode(os.getcwdb()), text)

    def _note_probe(self, path: Any) -> None:
        if not isinstance(path, int):
            self._probed.add(self._absolute(path))

    def _note_directory(self, _: object) -> None:
        self._uses_directory = True

    def _note_listing(self) -> None:
        """A list of names cannot say that no other file or variable may appear."""
        self._is_repeatable = False

    def _outside(self, paths: list[Path]) -> list[str]:
        """Without what is ours, Python's or the system's."""
        ignored = (self._scratch, Path(__file__).parent, Path("/dev"), Path("/proc"), Path("/sys"))
        kept = (path for path in paths if not is_standard(path) and not any(map(path.is_relative_to, ignored)))
        return sorted({str(path) for path in kept if path.suffix != ".pyc"})

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int) and arguments[2] & os.O_ACCMODE == os.O_RDONLY:
            self._opened.add(self._absolute(arguments[0]))
        elif event == "subprocess.Popen" and os.sep in os.fsdecode(arguments[0]):
            self.files.add(self._absolute(arguments[0]))  # Such as ptxas.
        elif event == "os.chdir" and is_user_calling():
            self._note_probe(arguments[0])
        elif event in ("os.listdir", "os.scandir") and is_user_calling():
            self._note_listing()
