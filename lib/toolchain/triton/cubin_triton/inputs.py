"""Records the files and environment variables that the result depends on, for the caller's cache."""

from __future__ import annotations

import functools
import os
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
STANDARD_ARCHIVE = STANDARD_LIBRARY.with_name(f"python{sys.version_info.major}{sys.version_info.minor}.zip")
IMPORT_VARIABLES = {"PYTHONHOME", "PYTHONNOUSERSITE", "PYTHONOPTIMIZE", "PYTHONPATH", "PYTHONUSERBASE"}
# These have the same effect in every run, whatever the caller's values are.
OVERRIDDEN_VARIABLES = {"TEMP", "TMP", "TMPDIR", "TRITON_CACHE_DIR", "TRITON_CACHE_MANAGER", "TRITON_INTERPRET"}


def is_standard(path: Path) -> bool:
    is_inside = path.is_relative_to(STANDARD_LIBRARY) or path.is_relative_to(STANDARD_ARCHIVE)
    return is_inside and not {"site-packages", "dist-packages"} & set(path.parts)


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
        sys.addaudithook(self._audit)
        self._watch_environment()

    def note_import(self, package: str, folders: list[str]) -> None:
        self._imports[package] = folders

    def note_search(self, name: str, folders: Iterable[str], found: ModuleSpec | None) -> None:
        """Notes where a module would have been found first."""
        for folder in folders:
            stem = Path(folder, name.rpartition(".")[2]).absolute()
            for candidate in (f"{stem}/__init__.py", f"{stem}.py"):
                if found is not None and candidate == found.origin:
                    return
                self.absent.add(candidate)
            if found is not None and found.has_location and Path(str(found.origin)).parent == stem.parent:
                return

    def report(self) -> dict[str, list[str]]:
        specs = {
            name: getattr(module, "__spec__", None) for name, module in list(sys.modules.items()) if "." not in name
        }
        for package, folders in self._imports.items():
            if package not in sys.builtin_module_names:
                self.note_search(package, folders, specs.get(package))

        # An installed package changes as a whole, so its first file stands for the rest.
        packages = [Path(spec.origin) for spec in specs.values() if spec is not None and spec.has_location]
        opened = [path for path in map(Path, set(self._opened)) if not any(map(holds_packages, path.parents))]
        files = self._outside([*packages, *opened, *map(Path, self.files)])
        absent = self._outside([*opened, *map(Path, self.absent)])
        return {
            "files": [path for path in files if os.path.isfile(path)],
            "absent": [path for path in absent if not os.path.exists(path)],
            "environment": sorted(self.variables - OVERRIDDEN_VARIABLES),
        }

    def _outside(self, paths: list[Path]) -> list[str]:
        """Without what is ours, Python's or the system's."""
        ignored = (self._scratch, Path(__file__).parent, Path("/dev"), Path("/proc"), Path("/sys"))
        kept = (path for path in paths if not is_standard(path) and not any(map(path.is_relative_to, ignored)))
        return sorted({str(path) for path in kept if path.suffix != ".pyc"})

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int) and arguments[2] & os.O_ACCMODE == os.O_RDONLY:
            self._opened.add(os.path.abspath(os.fsdecode(arguments[0])))
        elif event == "subprocess.Popen" and os.path.isabs(arguments[0]):
            self.files.add(os.fsdecode(arguments[0]))  # Such as ptxas.

    def _watch_environment(self) -> None:
        variables = self.variables

        class Watched(os._Environ):  # type: ignore[type-arg]
            def __getitem__(self, name: str) -> Any:
                callers = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(sys._getframe(1)))
                # These two copy every variable for a child process.
                if next(caller for caller in callers if caller != "collections.abc") not in ("platform", "subprocess"):
                    variables.add(name)
                return super().__getitem__(name)

        os.environ.__class__ = Watched
