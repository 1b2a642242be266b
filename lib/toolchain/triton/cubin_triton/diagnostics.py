"""Turns the exceptions of Triton's compiler into messages for the author of the kernel."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from cubin_refusals import Invalid, Refusal, Unsupported

from . import releases
from .errors import describe

MAX_LOG_LINES = 12
# Signs of a linker that is missing or too old, and of a GPU that ptxas or LLVM does not know.
TOOL_PROBLEMS = (
    "ld.lld",
    "is not defined for option 'gpu-name'",
    "is not a recognized processor",
    "unsupported target",
)


@contextlib.contextmanager
def logging_to(log: Path) -> Iterator[None]:
    """MLIR writes its diagnostics to standard error, and raises an exception that says nothing."""
    sys.stderr.flush()
    original = os.dup(2)
    with log.open("wb") as file:
        os.dup2(file.fileno(), 2)
    try:
        yield
    finally:
        sys.stderr.flush()
        os.dup2(original, 2)
        os.close(original)


def causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def position(error: Any, functions: Iterable[Any]) -> tuple[str, str] | None:
    """`file:line:column` and the marked line. Triton counts lines from the `def`, and does not name the file."""
    if not hasattr(getattr(error, "node", None), "lineno") or not error.src:
        return None
    text = error.src.split("\n")[error.node.lineno - 1]
    excerpt = f"{text}\n{' ' * error.node.col_offset}^"
    for function in functions:
        if function.src == error.src:
            path, line = releases.definition_of(function)
            return f"{path}:{line + error.node.lineno - 1}:{error.node.col_offset + 1}", excerpt
    return None


def without_temporary_files(message: str) -> str:
    """They are gone by the time the message is read."""
    message = re.sub(r"\s*Repro command:.*", "", message)
    return re.sub(r"/.*\.ptx, line (\d+)", r"at line \1 of the kernel's PTX", message)


def compile_refusal(error: Exception, log: str) -> Refusal:
    chain = list(causes(error))
    last = chain[-1]
    message = getattr(last, "error_message", None) or describe(last)
    functions = releases.jit_functions()
    positions = [found for link in chain if (found := position(link, functions))]
    if positions:
        # The innermost that is not in Triton's own library.
        own = [found for found in positions if not found[0].startswith(releases.folder())] or positions
        callers = [f"called from {where}" for where, _ in reversed(own[:-1])]
        return Invalid("\n".join([f"{own[-1][0]}: {message}", own[-1][1], *callers]))

    errors = [line for line in log.splitlines() if "error" in line.lower()]
    message = without_temporary_files("\n".join([*errors, *message.splitlines()][:MAX_LOG_LINES]))
    is_machine = isinstance(last, (ImportError, OSError)) or any(text in log + message for text in TOOL_PROBLEMS)
    return (
        Unsupported(f"Triton {releases.version()} cannot compile here: {message}") if is_machine else Invalid(message)
    )
