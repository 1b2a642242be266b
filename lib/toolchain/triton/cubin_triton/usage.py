"""What a piece of syntax does with the global names of its module."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property

from .decorators import is_jit

ANY_NAME = "*"  # What `import *`, `exec` and `globals()` may bind.
READ_ONLY_FUNCTIONS = {"all", "any", "enumerate", "len", "list", "max", "min", "print", "sorted", "sum", "tuple", "zip"}
READ_ONLY_METHODS = {"copy", "count", "get", "index", "items", "keys", "values"}
READING_NODES = (ast.BinOp, ast.Compare, ast.comprehension, ast.For, ast.FormattedValue, ast.Starred, ast.UnaryOp)
FUNCTIONS = (ast.AsyncFunctionDef, ast.FunctionDef, ast.Lambda)
COMPREHENSIONS = (ast.DictComp, ast.GeneratorExp, ast.ListComp, ast.SetComp)


@dataclass
class Usage:
    """A path is a global name with the attributes that follow it, as in `os.environ`."""

    binds: set[str] = field(default_factory=set)
    reads: set[str] = field(default_factory=set)  # Paths.
    changes: set[str] = field(default_factory=set)  # Paths that are assigned to, or into.
    exposes: set[str] = field(default_factory=set)  # Paths that are passed on, or whose methods are called.

    def add(self, other: Usage) -> None:
        for member in fields(self):
            getattr(self, member.name).update(getattr(other, member.name))


def roots(paths: Iterable[str]) -> set[str]:
    return {path.partition(".")[0] for path in paths}


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def names_bound_by(node: ast.AST) -> set[str]:
    """By this node alone, not by its children."""
    if isinstance(node, ast.Name):
        return set() if isinstance(node.ctx, ast.Load) else {node.id}
    if isinstance(node, ast.alias):
        return {bound_name(node)}
    if isinstance(node, ast.arg):
        return {node.arg}
    name = getattr(node, "name", None)  # Definitions, `except ... as` and the captures of `match`.
    return {name} if isinstance(name, str) else set()


def body_of(node: ast.AST) -> list[ast.AST]:
    """Of a function or a class."""
    if isinstance(node, ast.Lambda):
        return [node.body]
    return list(node.body) if isinstance(node, (ast.AsyncFunctionDef, ast.ClassDef, ast.FunctionDef)) else []


def local_names(scope: ast.AST) -> set[str]:
    names: set[str] = set()
    declared_global: set[str] = set()
    pending = list(ast.iter_child_nodes(scope))
    while pending:
        node = pending.pop()
        names |= names_bound_by(node)
        if isinstance(node, ast.Global):
            declared_global.update(node.names)
        if not isinstance(node, (ast.ClassDef, *FUNCTIONS, *COMPREHENSIONS)):
            pending.extend(ast.iter_child_nodes(node))
    return names - declared_global


class Scan:
    """The usage of one statement, by when it happens."""

    def __init__(self, node: ast.AST) -> None:
        self.now = Usage()
        self.when_called = Usage()  # The bodies of its functions, but for jit functions.
        self._jit_functions: list[tuple[ast.FunctionDef, set[str]]] = []
        self._visit([node], self.now, set())

    @cached_property
    def later_reads(self) -> set[str]:
        """What all its functions read. Jit functions cannot change anything, so only this looks into them."""
        usage = Usage()
        for function, hidden in self._jit_functions:
            self._visit_function(function, usage, hidden)
        return usage.reads | self.when_called.reads

    def _visit_function(
        self, function: ast.AsyncFunctionDef | ast.FunctionDef | ast.Lambda, usage: Usage, hidden: set[str]
    ) -> None:
        self._visit([function, function.args], usage, hidden)  # Triton reads annotations and defaults again.
        inner = hidden | local_names(function)
        for child in body_of(function):
            self._visit([function, child], usage, inner)

    def _visit(self, trail: list[ast.AST], usage: Usage, hidden: set[str]) -> None:
        """`trail` leads to the node, and `hidden` are the local names there."""
        node = trail[-1]
        if not isinstance(node, ast.arg):
            usage.binds |= names_bound_by(node) - hidden
        if isinstance(node, ast.Name) and node.id not in hidden:
            note_use(node, trail[:-1], usage)

        body = body_of(node)
        if isinstance(node, ast.FunctionDef) and is_jit(node):
            self._jit_functions.append((node, hidden))
        elif isinstance(node, FUNCTIONS):
            self._visit_function(node, self.when_called, hidden)
        elif isinstance(node, ast.ClassDef):
            # A class's names hide no global from its methods, or from the lines before they are bound.
            members = Usage()
            for child in body:
                self._visit([node, child], members, hidden)
            members.binds.clear()
            usage.add(members)
        elif isinstance(node, COMPREHENSIONS):
            self._visit([node.generators[0], node.generators[0].iter], usage, hidden)
            targets = [part for generator in node.generators for part in ast.walk(generator.target)]
            hidden = hidden.union(*map(names_bound_by, targets))
        for child in ast.iter_child_nodes(node):
            if child not in body:
                self._visit([*trail, child], usage, hidden)


def note_use(name: ast.Name, ancestors: list[ast.AST], usage: Usage) -> None:
    # Climb to the end of a chain such as `a.b[0].c`.
    path = name.id
    top: ast.expr = name
    while ancestors and isinstance(outer := ancestors[-1], (ast.Attribute, ast.Subscript)) and outer.value is top:
        path += f".{outer.attr}" if isinstance(outer, ast.Attribute) else ".[]"
        top, ancestors = outer, ancestors[:-1]
    parent = ancestors[-1] if ancestors else None
    is_stored = not isinstance(getattr(top, "ctx", None), ast.Load)

    if is_stored and top is name:
        if isinstance(parent, ast.AugAssign):
            usage.reads.add(path)
            usage.exposes.add(path)
        return
    usage.reads.add(path)
    if is_stored or path.endswith("._unsafe_update_src"):  # Triton's way to edit a jit function.
        usage.changes.add(path)
    elif is_first_argument_of(parent, top, {"setattr", "delattr"}):
        usage.changes.add(f"{path}.{ANY_NAME}")
    elif may_expose(parent, top):
        usage.exposes.add(path)
    if name.id in ("eval", "exec", "globals") or path.startswith("sys.modules.[]"):
        note_reflection(name.id, [*ancestors, top], usage)


def note_reflection(function: str, trail: list[ast.AST], usage: Usage) -> None:
    """Code that reaches globals through strings may bind any of them, and is taken to read those that it spells."""
    is_lookup = any(isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load) for node in trail[-3:-2])
    if function != "eval" and not is_lookup:
        usage.binds.add(ANY_NAME)
    texts = [node.value for node in ast.walk(trail[0]) if isinstance(node, ast.Constant)]
    usage.reads.update(word for text in texts if isinstance(text, str) for word in re.findall(r"\w+", text))


def is_first_argument_of(call: ast.AST | None, node: ast.expr, functions: set[str]) -> bool:
    return isinstance(call, ast.Call) and getattr(call.func, "id", None) in functions and call.args[:1] == [node]


def may_expose(parent: ast.AST | None, node: ast.expr) -> bool:
    """Whether this use could change a container of constants, now or through an alias."""
    if isinstance(parent, ast.Call) and parent.func is node:
        return getattr(node, "attr", None) not in READ_ONLY_METHODS
    if isinstance(node, ast.Subscript) or isinstance(parent, READING_NODES):
        return False
    return not is_first_argument_of(parent, node, READ_ONLY_FUNCTIONS)
