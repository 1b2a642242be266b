"""Watches what the user's code asks of the system, where Python has no audit event for it."""

from __future__ import annotations

import functools
import itertools
import os
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

# Only these files are watched for what they probe and list. Installed packages do that to find modules and tools.
USER_FILES: set[str] = set()
# These parts of the standard library look around for their own ends, whoever calls them.
TRUSTED_PACKAGES = (__package__, "importlib", "platform", "subprocess", "tempfile")
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
STANDARD_ARCHIVE = STANDARD_LIBRARY.with_name(f"python{sys.version_info.major}{sys.version_info.minor}.zip")


def is_standard(path: Path) -> bool:
    is_inside = path.is_relative_to(STANDARD_LIBRARY) or path.is_relative_to(STANDARD_ARCHIVE)
    return is_inside and not {"site-packages", "dist-packages"} & set(path.parts)


def caller() -> tuple[str, str]:
    """The package and the file that called the watched function, perhaps through the standard library."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    for frame in itertools.dropwhile(lambda frame: frame.f_globals.get("__package__") == __package__, frames):
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        file = frame.f_code.co_filename
        if package in TRUSTED_PACKAGES or not (file.startswith("<frozen ") or is_standard(Path(file))):
            return package, file
    return str(__package__), __file__


def is_user_calling() -> bool:
    return caller()[1] in USER_FILES


def watch_function(name: str, note: Callable[[Any], None]) -> None:
    """Tells `note` the path that the user's code gives to this function of `os`, or "." if it takes none."""
    function = getattr(os, name)

    class Watched:  # Unlike a function, this does not become a method where a class keeps it.
        def __call__(self, *arguments: Any, **keywords: Any) -> Any:
            if is_user_calling():
                note(arguments[0] if arguments else keywords.get("path", os.curdir))
            return function(*arguments, **keywords)

    setattr(os, name, functools.update_wrapper(Watched(), function))


def watch_environment(note_variable: Callable[[str], None], note_listing: Callable[[], None]) -> None:
    class Watched(os._Environ):  # type: ignore[type-arg]
        def __getitem__(self, name: str) -> Any:
            if caller()[0] not in ("platform", "subprocess"):  # These copy every variable for a child process.
                note_variable(name)
            return super().__getitem__(name)

        def __iter__(self) -> Iterator[Any]:
            if is_user_calling():
                note_listing()
            return super().__iter__()

    os.environ.__class__ = Watched
