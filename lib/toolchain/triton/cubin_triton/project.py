"""Imports the user's own modules, running only the statements that are needed.

What is needed of a module may come to light after it has run. Running more of it then could reorder its statements,
so the project starts over instead, until nothing new is learned.
"""

from __future__ import annotations

import ast
import contextlib
import importlib
import importlib.abc
import importlib.util
import itertools
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import NoReturn, TypeVar

from cubin_refusals import Refusal

from .inputs import Inputs, is_installed
from .module_run import ModuleRun
from .slicing import Demand
from .source import Source, parse

T = TypeVar("T")
Edit = Callable[[str, ast.Module], None]  # Changes the syntax of the module of that name before it is sliced.


class Project(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, name: str, path: str, inputs: Inputs, edit: Edit) -> None:
        """`name` and `path` are those of the kernel's module."""
        self.name = name
        self.inputs = inputs
        self._edit = edit
        self.sources: dict[str, Source] = {}
        self._read(name, path, name if path.endswith("/__init__.py") else name.rpartition(".")[0])
        self.demands: dict[str, Demand] = {}
        self.runs: dict[str, ModuleRun] = {}
        # The first failure that code has run into. It is kept here since that code may catch the exception.
        self.failure: Refusal | None = None

    def _read(self, name: str, path: str, package: str) -> None:
        self.inputs.note_source(path)
        tree = parse(path)
        self._edit(name, tree)
        self.sources[name] = Source(path, package, tree)

    @property
    def files(self) -> set[str]:
        return {source.path for source in self.sources.values()}

    def demand(self, module: str) -> Demand:
        return self.demands.setdefault(module, Demand())

    def fail(self, failure: Refusal) -> NoReturn:
        self.failure = self.failure or failure
        raise failure

    def evaluate(self, name: str, use: Callable[[ModuleType], T]) -> T:
        """Calls `use` with the kernel's module, in which `name` and all that it needs have their values."""
        self.demand(self.name).wanted.add(name)
        while True:
            known = self._knowledge()
            with self._attempt():
                try:
                    module = importlib.import_module(self.name)
                    if self._knowledge() > known:
                        continue
                    outcome = use(module)
                except Exception as error:
                    if self._knowledge() == known:
                        raise self.failure or error from None
                if self._knowledge() == known:
                    if self.failure is not None:
                        raise self.failure
                    return outcome

    @contextlib.contextmanager
    def _attempt(self) -> Iterator[None]:
        """Afterwards undoes what the user's modules have done to the process."""
        path, environment, directory = list(sys.path), os.environb.copy(), os.getcwd()
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            for name in self.runs:
                sys.modules.pop(name, None)
                package, _, member = name.rpartition(".")
                if package in sys.modules:
                    vars(sys.modules[package]).pop(member, None)  # A package without __init__.py stays.
            self.runs, self.failure, sys.path[:] = {}, None, path
            os.environb.clear()
            os.environb.update(environment)
            os.chdir(directory)

    def _knowledge(self) -> int:
        return sum(demand.size() for demand in self.demands.values())

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name == self.name:
            return importlib.util.spec_from_file_location(name, self.sources[name].path, loader=self)
        specs = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if name.rpartition(".")[0] in self.runs:
            self.inputs.note_search(name, path or [], spec)
        if spec is None or not isinstance(spec.loader, SourceFileLoader) or not self._is_own(spec):
            return spec
        self.inputs.note_search(name, path or sys.path, spec)
        spec.loader = self
        return spec

    def _is_own(self, spec: ModuleSpec) -> bool:
        package = spec.name.partition(".")[0]
        return package == self.name.partition(".")[0] or (package != "triton" and not is_installed(spec))

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if name not in self.sources:
            self._read(name, str(module.__file__), module.__package__ or "")
        self.runs[name] = ModuleRun(self, module)
        self.runs[name].run()

    def visit(self, path: str) -> None:
        """Follows an import that is not needed for its name, since the user's modules may change one another."""
        for name in itertools.accumulate(path.split("."), "{}.{}".format):
            is_loaded = name in sys.modules
            spec = getattr(sys.modules[name], "__spec__", None) if is_loaded else importlib.util.find_spec(name)
            if spec is None or not self._is_own(spec) or (spec.has_location and spec.loader is not self):
                return
            try:
                importlib.import_module(name)
            except Refusal:
                if name in self.sources:
                    raise
                return  # A module that cannot be parsed changes nothing.
            if spec.submodule_search_locations is None:
                return
