"""Runs the slice of one module. A statement that fails loses its names, which is an error once they are read."""

from __future__ import annotations
import __future__

import ast
import builtins
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

from cubin_refusals import Refusal

from .decorators import SKIPPED_TUNER
from .errors import refusal_for
from .mutability import mutability
from .slicing import Slice
from .source import Statement, pruned
from .usage import ANY_NAME
from .wrappers import SkippedTuner

if TYPE_CHECKING:
    from .project import Project


class Builtins(dict[str, Any]):
    """Python looks here for a global that is not defined, which is when a failed statement turns out to be needed."""

    def __init__(self, on_missing: Callable[[str], None]) -> None:
        super().__init__({**vars(builtins), SKIPPED_TUNER: SkippedTuner})
        self._on_missing = on_missing

    def __missing__(self, name: str) -> NoReturn:
        self._on_missing(name)
        raise KeyError(name)


class ModuleRun:
    def __init__(self, project: Project, module: ModuleType) -> None:
        name = module.__name__
        self.lost: dict[str, Refusal] = {}
        self._project = project
        self._globals = vars(module)
        self._source = project.sources[name]
        self._demand = project.demand(name)
        others = {
            other: demand.interest for other, demand in project.demands.items() if other != name and demand.size()
        }
        self._slice = Slice(self._source, self._demand, others)
        self._builtins = Builtins(self._check)
        self._own_getattr: Callable[[str], Any] | None = None

    def run(self) -> None:
        self._globals.update(__builtins__=self._builtins, __getattr__=self._getattr)
        self._announce_imports()
        for top in (statement for statement in self._source.statements if statement.condition is None):
            if top in self._slice.statements:
                self._execute(top)
            elif isinstance(top.node, (ast.Import, ast.ImportFrom, ast.Try)):
                for path, _ in self._source.imports_in(top.node):
                    self._project.visit(path)
        self._note_mutable(self._demand.interest.read)
        self._hide_unfinished()

    def _announce_imports(self) -> None:
        for statement in self._slice.statements:
            for path, alias in self._source.imports_in(statement.node):
                module, _, name = path.rpartition(".")
                if path != alias.name:
                    names = self._demand.interest.read | {"__all__"} if name == ANY_NAME else {name}
                    self._project.demand(module).wanted |= names

    def _execute(self, top: Statement) -> None:
        parts = [statement for statement in self._slice.statements if statement.top is top]
        binds = {name for part in parts for name in part.usage.binds}
        tree = ast.Module([pruned(top.node, {part.node for part in parts})], [])
        is_lazy = "__future__.annotations" in self._source.imported.values()
        flags = __future__.annotations.compiler_flag if is_lazy else 0
        for part in parts:
            for path, _ in self._source.imports_in(part.node):
                self._project.inputs.note_import(path.partition(".")[0], list(sys.path))

        has_effects = ANY_NAME in binds or not self._slice.effects.isdisjoint(parts)
        purpose = "the kernel needs this line"
        if has_effects:
            purpose = f"{self._source.path}:{top.node.lineno} is run since it may change what the kernel needs"

        earlier_failure, self._project.failure = self._project.failure, None
        failure = None
        try:
            exec(compile(tree, self._source.path, "exec", flags, dont_inherit=True), self._globals)
        except (Exception, SystemExit) as error:
            failure = refusal_for(self._project.failure or error, self._project.files, purpose)
        failure, self._project.failure = failure or self._project.failure, earlier_failure
        os.environ.pop("TRITON_INTERPRET", None)

        if failure is None:
            self._note_mutable(binds & self._demand.interest.read)
        elif has_effects:
            self._project.fail(failure)  # What it would have changed is not known.
        else:
            for name in binds:
                self.lost[name] = failure
                self._globals.pop(name, None)
                self._builtins.pop(name, None)

    def _note_mutable(self, names: set[str]) -> None:
        known = self._demand.interest.mutable
        for name in names & self._globals.keys():
            kind = mutability(self._globals[name], self._project.sources)
            if kind > known.get(name, 0) and not name.startswith("__"):
                known[name] = kind

    def _hide_unfinished(self) -> None:
        """A name that was bound in passing may lack a later change, so other modules have to ask for it."""
        bound = {name for statement in self._source.statements for name in statement.usage.binds}
        if ANY_NAME in bound:
            bound |= {name for name in self._globals if not name.startswith("__")}
        if "__getattr__" in bound & self._slice.final:
            self._own_getattr = self._globals.get("__getattr__")
        for name in bound - self._slice.final - {"__path__"}:
            self._globals.pop(name, None)
        self._globals["__getattr__"] = self._getattr
        if "__all__" in self._globals:
            self._globals["__all__"] = [name for name in self._globals["__all__"] if name in self._slice.final]

    def _check(self, name: str) -> None:
        if name in self.lost:
            self._project.fail(self.lost[name])

    def _getattr(self, name: str) -> Any:
        self._check(name)
        if not name.startswith("__") or name in self._source.binders:
            self._demand.wanted |= {name, "__getattr__"} if "__getattr__" in self._source.binders else {name}
            if self._own_getattr is not None:
                return self._own_getattr(name)
        raise AttributeError(f"module '{self._globals['__name__']}' has no attribute '{name}'")
