"""Answers the tool's requests."""

from __future__ import annotations

import importlib
import inspect
import random
import sys
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from cubin_refusals import Invalid

from .errors import lacking, refusal_for
from .loader import Loader

Json = Any
VALUE_TYPES: dict[str, Callable[[str], object]] = {
    "bool": lambda text: text == "1",
    "int": int,
    "float": float,
    "str": str,
}


class Final:
    """What the launches left, as `final.y` or `final["y"]`. Only the buffers that are used are fetched."""

    def __init__(self, names: Collection[str], fetch: Callable[[str], Any]) -> None:
        self.__names = names
        self.__fetch = fetch

    def __getattr__(self, name: str) -> Any:
        if name not in self.__names:
            raise AttributeError(f"there is no buffer {name}; the buffers are {', '.join(self.__names)}")
        setattr(self, name, self.__fetch(name))
        return getattr(self, name)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)


class Server:
    def __init__(self, folder: Path, ask: Callable[[Json], Json]) -> None:
        self.folder = folder
        self.ask = ask
        self.loader = Loader()

    def answer(self, request: Json) -> Json:
        try:
            return {"prepare": self.prepare, "describe": self.describe, "call": self.call}[request["do"]](request)
        except BaseException as error:  # Also a sys.exit() of the user's.
            return refusal_for(error).as_answer()

    def prepare(self, request: Json) -> Json:
        for module, package in [("numpy", "NumPy")] + [("torch", "PyTorch")] * request["uses_torch"]:
            try:
                importlib.import_module(module)
            except ImportError as error:
                raise lacking(error, package) from None
        return {}

    def describe(self, request: Json) -> Json:
        parameters = named_parameters(self.loader.function(Path(request["path"]), request["function"]))
        return {
            "parameters": [{"name": each.name, "has_default": each.default is not each.empty} for each in parameters]
        }

    def call(self, request: Json) -> Json:
        from . import arrays  # It needs NumPy.

        def fetch(name: str, is_final: bool) -> Any:
            file = self.ask({"read": name, "is_final": is_final})["file"]
            return arrays.load(
                self.folder / file, request["final" if is_final else "initial"][name], request["uses_torch"]
            )

        def fetch_buffer(name: str, is_final: bool) -> Any:
            offered = request["final" if is_final else "initial"]
            if name in offered:
                return fetch(name, is_final)
            names = [each for each in offered if each.startswith(f"{name}.")]
            fields = {each.partition(".")[2]: fetch(each, is_final) for each in names}
            return fields if request["uses_torch"] else arrays.as_records(fields, offered[names[0]]["record_axes"])

        function = self.loader.function(Path(request["path"]), request["function"])
        given = {name: VALUE_TYPES[kind](text) for name, (kind, text) in request["values"].items()}
        given.update({name: fetch_buffer(name, False) for name in buffers_in(request["initial"])})
        if "final" in request:
            given["final"] = Final(buffers_in(request["final"]), lambda name: fetch_buffer(name, True))
        seed_generators(request["seed"])
        positional = [
            given.pop(each.name, each.default)
            for each in named_parameters(function)
            if each.kind == each.POSITIONAL_ONLY
        ]
        result = function(*positional, **given)

        files = {}
        for index, buffer in enumerate(request["outputs"]):
            files[buffer] = f"result{index}.npy"
            arrays.save(self.folder / files[buffer], entry_for(buffer, result), buffer)
        return {"results": files}


def buffers_in(arrays: Collection[str]) -> list[str]:
    """Records come as an array for each field, named as in `x.q`."""
    return sorted({name.partition(".")[0] for name in arrays})


def named_parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    parameters = inspect.signature(function).parameters.values()
    return [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]


def entry_for(buffer: str, result: Any) -> Any:
    """For a field `x.q`, records may come as a structured array or a dict, by themselves or under the key `x`."""
    records, _, field = buffer.partition(".")
    if field and isinstance(result, Mapping) and buffer not in result:
        result = result.get(records, result)
        buffer = field if isinstance(result, Mapping) and field in result else buffer
    if field and field in (getattr(getattr(result, "dtype", None), "names", None) or ()):
        return result[field]
    if not isinstance(result, Mapping):
        return result
    if buffer not in result:
        raise Invalid(f"returns a dict without '{buffer}'; its keys are {list(result)}")
    return result[buffer]


def seed_generators(seed: int) -> None:
    """So that a case's data does not depend on the cases before it."""
    random.seed(seed)
    importlib.import_module("numpy.random").seed([seed % 2**32, seed >> 32])
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)
