"""Watches what the user's code asks of the system, where Python has no audit event for it."""

from __future__ import annotations

import functools
import itertools
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any

# These look around for their own ends, such as finding modules and tools, and not to compute a kernel's globals.
TRUSTED_PACKAGES = (__package__, "importlib", "platform", "subprocess", "tempfile", "torch", "triton")
# The standard modules through which code reaches files and variables.
GO_BETWEENS = ("collections", "contextlib", "copy", "genericpath", "glob", "os", "pathlib", "posixpath", "shutil")


def caller() -> str:
    """The package on whose behalf the watched function was called."""
    frames = traceback.walk_stack(sys._getframe())
    packages = (str(frame.f_globals.get("__name__")).partition(".")[0] for frame, _ in frames)
    outside_the_hook = itertools.dropwhile(lambda package: package == __package__, packages)
    return next((package for package in outside_the_hook if package not in GO_BETWEENS), str(__package__))


def is_user_calling() -> bool:
    return caller() not in TRUSTED_PACKAGES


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
            if caller() not in ("platform", "subprocess"):  # These copy every variable for a child process.
                note_variable(name)
            return super().__getitem__(name)

        def __iter__(self) -> Iterator[Any]:
            if is_user_calling():
                note_listing()
            return super().__iter__()

    os.environ.__class__ = Watched
