"""Matches a request's arguments and constants to a kernel's parameters."""

from __future__ import annotations

import inspect
from pathlib import Path
from typing import Any

from cubin_refusals import Invalid, Unsupported

from . import releases
from .arguments import SPELLINGS, Json, constant, element_type, exact, stand_in
from .decorators import config_with
from .errors import refusal_for, suggestion
from .wrappers import Wrappers


class NeedsValues(Exception):
    """A heuristic has to see the arguments."""


class NeedsConfigs(Exception):
    """A parameter is left to its default, which an autotuner's configs may override."""


class Launch:
    def __init__(self, name: str, wrapped: Any, request: Json, real: Wrappers | None) -> None:
        """`real` are the wrappers with no autotuner skipped, or as in `wrapped` if they cannot be made."""
        self.name = name
        self._wrappers = Wrappers(name, wrapped)
        self._real = real
        self.kernel, self._heuristics = self._wrappers.kernel, self._wrappers.heuristics
        self._request = request
        self._parameters = {parameter.name: parameter for parameter in self.kernel.params}
        self._constants = {key: constant(value) for key, value in request.get("constants", {}).items()}
        self._check_constants()
        self._arguments = self._match(request["arguments"])

    def values(self) -> dict[str, Any]:
        """The keyword arguments of the launch."""
        self._check_complete()
        if releases.is_gluon(self.kernel) and any(entry["kind"] == "descriptor" for entry in self._arguments.values()):
            raise Unsupported("the descriptors of a Gluon kernel need a layout, which a spec cannot give")
        values = {
            name: stand_in(argument, not self._parameters[name].do_not_specialize)
            for name, argument in self._arguments.items()
        }
        return {**values, **self._constants, **self._evaluate_heuristics()}

    def passed(self, signature: dict[str, str]) -> list[bool]:
        """Which arguments are parameters of the compiled kernel, whose types `signature` gives."""
        for name, compiled in signature.items():
            if name not in self._arguments:
                raise Invalid(f"'{name}' of {self.name} is not a tl.constexpr, so its value must be among the args")
            self._check_type(name, self._arguments[name], compiled)
        return [name in signature for name in self._arguments]

    def _check_constants(self) -> None:
        options = releases.option_names()
        for name, value in self._constants.items():
            if name in options and isinstance(value, float):
                if not value.is_integer():
                    raise Invalid(f"the option {name} must be a whole number, but is {value}")
                self._constants[name] = int(value)
            if name not in self._parameters and name not in options:
                own = [key for key, parameter in self._parameters.items() if parameter.is_constexpr]
                raise Invalid(
                    f"{self.name} has no constant '{name}'{suggestion(name, [*self._parameters, *options])}; "
                    f"it takes {', '.join([*own, 'options such as num_warps and num_stages'])}"
                )

    def _match(self, arguments: list[Json]) -> dict[str, Json]:
        names = [
            key for key, entry in self._parameters.items() if not entry.is_constexpr and key not in self._constants
        ]
        required = [name for name in names if not self._is_optional(name)]
        if len(arguments) > len(names) or not set(required) <= set(names[: len(arguments)]):
            count = f"{len(names)} argument{'' if len(names) == 1 else 's'}"
            raise Invalid(f"{self.name} takes {count} ({', '.join(names)}), but the launch gives {len(arguments)}")
        return dict(zip(names, arguments))

    def _is_optional(self, name: str) -> bool:
        return self._parameters[name].default is not inspect.Parameter.empty or name in dict(self._heuristics)

    def _check_complete(self) -> None:
        given = {*self._arguments, *self._constants}
        omitted = [name for name in self._parameters if name not in given and name not in dict(self._heuristics)]
        defaulted = [name for name in omitted if self._is_optional(name)]
        if defaulted and self._wrappers.has_skipped_tuner and self._real is None:
            raise NeedsConfigs
        wrappers = self._real or self._wrappers
        missing = [name for name in omitted if name not in defaulted or name in wrappers.tuned]
        if missing:
            config = config_with(Path(self.kernel.fn.__code__.co_filename).read_bytes(), missing[0])
            example = f"; they stand for an autotuner's config, such as {config}" if config else ""
            raise Invalid(f"{self.name} needs {', '.join(missing)} among the launch's constants{example}")
        if defaulted and (wrappers.has_skipped_tuner or wrappers.has_unknown):
            raise Invalid(
                f"the launch must give {', '.join(defaulted)}, since the defaults of {self.name} may be overridden "
                "by an autotuner or another wrapper that cannot be evaluated here"
            )

    def _evaluate_heuristics(self) -> dict[str, Any]:
        given = {*self._arguments, *self._constants}
        pending = [(name, heuristic) for name, heuristic in self._heuristics if name not in given]
        if not pending:
            return {}
        if not self._request.get("has_values"):
            raise NeedsValues
        known = {**{name: exact(argument) for name, argument in self._arguments.items()}, **self._constants}
        for name, heuristic in pending:
            try:
                known[name] = heuristic(dict(known))
            except Exception as error:
                purpose = f"in the heuristic for {name}, which is skipped if that is among the constants"
                raise refusal_for(error, {self.kernel.fn.__code__.co_filename}, purpose) from None
        return {name: known[name] for name, _ in pending}

    def _check_type(self, name: str, argument: Json, compiled: str) -> None:
        given = element_type(argument["type"]).name if argument["kind"] == "scalar" else argument["kind"]
        if compiled.startswith("*"):
            taken, fits = "pointer", given in ("pointer", "null", "i64", "u64")
        else:
            taken = SPELLINGS[compiled].name if compiled in SPELLINGS else "descriptor"
            fits = given == taken
        if not fits:
            is_annotated = bool(self._parameters[name].annotation)
            reason = "with its annotation" if is_annotated else "without an annotation"
            raise Invalid(f"the launch gives '{name}' of {self.name} as {given}, but {reason} Triton passes {taken}")
