"""Error messages for exceptions in the user's functions, and for missing packages."""

from __future__ import annotations

import sys
import traceback
from pathlib import Path

from cubin_refusals import Invalid, Refusal, Unsupported

LONGEST_TRACEBACK = 10_000


def lacking(error: ImportError, package: str) -> Unsupported:
    return Unsupported(
        f"needs {package}, but {sys.executable} cannot import it ({error}); CUBIN_PYTHON chooses another"
    )


def refusal_for(error: BaseException) -> Refusal:
    """Words an exception of the user's code."""
    if isinstance(error, Refusal):
        return error
    if isinstance(error, ModuleNotFoundError) and error.name == "torch":
        return lacking(error, "PyTorch")
    report = traceback.TracebackException.from_exception(error)
    own = (str(Path(__file__).parent), "<frozen importlib")
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(own)]
    text = "".join(report.format()).rstrip()
    if len(text) > LONGEST_TRACEBACK:
        text = f"{text[: LONGEST_TRACEBACK // 2]}\n...\n{text[-LONGEST_TRACEBACK // 2 :]}"
    return Invalid(f"raised {type(error).__name__}\n{text}")
