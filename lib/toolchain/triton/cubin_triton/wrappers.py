"""What the objects around a jit function add to its launch."""

from __future__ import annotations

from typing import Any

from cubin_refusals import Invalid

from . import releases


class SkippedTuner:
    """Stands in for an autotuner that was not made."""

    def __init__(self, fn: Any) -> None:
        self.fn = fn
        self.arg_names = getattr(fn, "arg_names", None)


class Wrappers:
    def __init__(self, name: str, wrapped: Any) -> None:
        self.heuristics: list[tuple[str, Any]] = []  # In the order in which they run.
        self.tuned: set[str] = set()  # The parameters that an autotuner's configs set.
        self.has_skipped_tuner = False
        self.has_unknown = False  # Such a wrapper may set any parameter.
        while not releases.is_jit_function(wrapped):
            self._note(wrapped)
            wrapped = getattr(wrapped, "fn", None) or getattr(wrapped, "__wrapped__", None)
            if wrapped is None:
                raise Invalid(f"'{name}' is not a @triton.jit function, and has none as its `fn` or `__wrapped__`")
        self.kernel = wrapped

    def _note(self, wrapper: Any) -> None:
        if isinstance(wrapper, SkippedTuner):
            self.has_skipped_tuner = True
        elif releases.is_heuristics(wrapper):
            self.heuristics += wrapper.values.items()
        elif releases.is_autotuner(wrapper):
            self.tuned.update(name for config in wrapper.configs for name in config.all_kwargs())
        else:
            self.has_unknown = True
