"""Error messages for exceptions in the user's modules, and for misspelt names."""

from __future__ import annotations

import difflib
import traceback
from collections.abc import Container, Iterable

from cubin_refusals import Invalid, Refusal, Unsupported


def suggestion(name: str, choices: Iterable[str]) -> str:
    by_lower_case = {choice.lower(): choice for choice in choices}
    closest = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    return f" (did you mean '{by_lower_case[closest[0]]}'?)" if closest else ""


def describe(error: BaseException) -> str:
    text = str(error)
    if isinstance(error, AssertionError) and not text and (frames := traceback.extract_tb(error.__traceback__)):
        text = f"`{frames[-1].line}` fails in {frames[-1].name}"
    return f"{type(error).__name__}: {text}".removesuffix(": ")


def refusal_for(error: BaseException, files: Container[str], purpose: str) -> Refusal:
    """Words an exception of the user's code, at the innermost line that is in one of `files`."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
    where = f"{frames[-1].filename}:{frames[-1].lineno}: " if frames else ""
    if isinstance(error, Refusal):
        is_placed = str(error).partition(":")[0] in files
        return error if is_placed else type(error)(f"{where}{error}")
    is_missing = isinstance(error, ImportError) and getattr(error, "path", None) not in files
    # What PyTorch raises without a GPU has no type of its own.
    needs_gpu = any(word in str(error) for word in ("CUDA", "NVIDIA", "HIP GPU"))
    kind = Unsupported if is_missing or needs_gpu else Invalid
    return kind(f"{where}{describe(error)} ({purpose})")
