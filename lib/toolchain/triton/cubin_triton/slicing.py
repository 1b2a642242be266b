"""Chooses the top-level statements of a module that decide the values of some of its names."""

from __future__ import annotations

from dataclasses import dataclass, field

from .mutability import Mutability
from .source import Source, Statement
from .usage import ANY_NAME, Usage, roots

# Changing these changes what is imported, or how it is compiled.
PROCESS_STATE = ("os.chdir.", "os.environ.", "os.putenv.", "os.unsetenv.", "site.addsitedir.", "sys.path.")


@dataclass
class Interest:
    """The names of a module whose changes matter."""

    read: set[str] = field(default_factory=set)
    mutable: dict[str, Mutability] = field(default_factory=dict)
    setters: set[str] = field(default_factory=set)  # Functions that may change any of them.

    def is_touched(self, *, changes: set[str], exposes: set[str], reads: set[str]) -> bool:
        deep = {name for name, kind in self.mutable.items() if kind is Mutability.DEEP}
        return bool(changes & self.read or exposes & self.mutable.keys() or reads & deep)


@dataclass
class Demand:
    """What has been learned about a module by running it. It only grows."""

    wanted: set[str] = field(default_factory=set)  # By other modules, or by the request.
    interest: Interest = field(default_factory=Interest)

    def size(self) -> int:
        interest = self.interest
        return len(self.wanted) + len(interest.read) + sum(interest.mutable.values()) + len(interest.setters)


class Slice:
    def __init__(self, source: Source, demand: Demand, others: dict[str, Interest]) -> None:
        self.source = source
        self.statements: set[Statement] = set()
        self.effects: set[Statement] = set()  # Those that are there for more than the names that they bind.
        self.final: set[str] = set()  # The names that end up as after a real import.
        self._interest = demand.interest
        self._others = others

        self._need_final(demand.wanted)
        while effects := [s for s in source.statements if s not in self.effects and self._has_effect(s.usage)]:
            for statement in effects:
                self.effects.add(statement)
                self._include(statement)
                self._interest.read |= statement.usage.binds  # They may be aliases.
        for name, binders in source.binders.items():
            if any(self._is_setter(binder) for binder in binders):
                self._interest.setters.add(name)

    def _need_final(self, names: set[str]) -> None:
        for name in names - self.final:
            self.final.add(name)
            self._need(name, len(self.source.statements))

    def _need(self, name: str, position: int) -> None:
        self._interest.read.add(name)
        for statement in reversed(self.source.statements[:position]):
            if name in statement.usage.binds or ANY_NAME in statement.usage.binds:
                self._include(statement)
                if statement.always_binds(name) and not self._is_submodule_import(statement):
                    break

    def _is_submodule_import(self, statement: Statement) -> bool:
        """`import a.b` adds to what an earlier `import a.c` bound."""
        return any("." in alias.name and not alias.asname for _, alias in self.source.imports_in(statement.node))

    def _include(self, statement: Statement) -> None:
        if statement in self.statements:
            return
        self.statements.add(statement)
        if statement.condition is not None:
            self._include(statement.condition)
        for name in roots(statement.usage.reads):
            self._need(name, statement.position)
        self._need_final(roots(statement.scan.later_reads))

    def _is_setter(self, definition: Statement) -> bool:
        body = definition.scan.when_called
        calls_setter = roots(body.reads) & self._interest.setters
        return bool(body.binds & self._interest.read or calls_setter) or self._has_effect(body)

    def _has_effect(self, usage: Usage) -> bool:
        changes = self.source.foreign(usage.changes)
        touched = changes | self.source.foreign(usage.exposes)
        is_global = any(f"{path}.".startswith(PROCESS_STATE) for path in touched)
        return is_global or "triton" in roots(changes) or self._changes_values(usage)

    def _changes_values(self, usage: Usage) -> bool:
        paths = {"changes": usage.changes, "exposes": usage.exposes, "reads": usage.reads}
        if self._interest.is_touched(**{use: roots(paths[use]) for use in paths}):
            return True
        # An import may pass through other modules, so a name counts wherever it stands in a path.
        parts = {use: {part for path in self.source.foreign(paths[use]) for part in path.split(".")} for use in paths}
        if not parts["reads"]:
            return False
        changes = self.source.foreign(usage.changes)
        for module, interest in self._others.items():
            if interest.is_touched(**parts) or parts["reads"] & interest.setters:
                return True
            if f"{module}.{ANY_NAME}" in changes:
                return True
        return False
