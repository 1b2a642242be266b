"""A Python file as a list of top-level statements, each with the names that it uses."""

from __future__ import annotations

import ast
import copy
import importlib.util
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cubin_refusals import Invalid

from .decorators import defines_kernel
from .usage import ANY_NAME, Scan, Usage, bound_name, roots

ALWAYS_BINDING = (ast.Assign, ast.ClassDef, ast.FunctionDef, ast.Import, ast.ImportFrom)


@dataclass(eq=False)
class Statement:
    """An `if` stands for its test alone. Loops, `try` and `with` stay whole, as each line decides if the next runs."""

    node: ast.stmt
    position: int
    condition: Statement | None  # The `if` that it is in.
    scan: Scan
    usage: Usage = field(default_factory=Usage)  # Includes that of the functions that it may call.

    @property
    def top(self) -> Statement:
        return self.condition.top if self.condition else self

    def always_binds(self, name: str) -> bool:
        return self.condition is None and isinstance(self.node, ALWAYS_BINDING) and name in self.scan.now.binds


def is_main_test(test: ast.expr) -> bool:
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
        return any(map(is_main_test, test.values))
    return ast.unparse(test) in ("__name__ == '__main__'", "'__main__' == __name__")


def simplified(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Without the main program, and with one name to an import."""
    for node in body:
        if isinstance(node, ast.If) and is_main_test(node.test):
            yield from simplified(node.orelse)
        elif isinstance(node, ast.If):
            node.body, node.orelse = list(simplified(node.body)), list(simplified(node.orelse))
            yield node
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            for alias in node.names:
                single = copy.copy(node)
                single.names = [alias]
                yield single
        else:
            yield node


def pruned(node: ast.stmt, kept: Container[ast.stmt]) -> ast.stmt:
    if not isinstance(node, ast.If):
        return node
    body, orelse = ([pruned(child, kept) for child in part if child in kept] for part in (node.body, node.orelse))
    return ast.copy_location(ast.If(node.test, body or [ast.copy_location(ast.Pass(), node)], orelse), node)


def parse(path: str) -> ast.Module:
    try:
        return ast.parse(Path(path).read_bytes(), path)
    except SyntaxError as error:
        raise Invalid(f"{path}:{error.lineno or 1}: {error.msg}") from None
    except (OSError, ValueError) as error:
        raise Invalid(f"{path}: cannot be read: {error}") from None


class Source:
    def __init__(self, path: str, package: str, tree: ast.Module) -> None:
        self.path = path
        self.package = package
        self.statements: list[Statement] = []
        self.binders: dict[str, list[Statement]] = {}
        self.lists_subclasses = any(getattr(node, "attr", None) == "__subclasses__" for node in ast.walk(tree))
        self._add(list(simplified(tree.body)), None)
        for statement in self.statements:
            self._follow_calls(statement)

    @cached_property
    def kernels(self) -> list[str]:
        definitions = [statement for statement in self.statements if defines_kernel(statement.node)]
        return list(dict.fromkeys(name for statement in definitions for name in sorted(statement.scan.now.binds)))

    @cached_property
    def imported(self) -> dict[str, str]:
        """The full path of each name that an import binds."""
        paths = {}
        for statement in self.statements:
            for module, alias in self.imports_in(statement.node):
                is_package = module == alias.name and alias.asname is None
                paths[bound_name(alias)] = bound_name(alias) if is_package else module
        return paths

    def imports_in(self, node: ast.AST) -> Iterator[tuple[str, ast.alias]]:
        """Each name that a statement imports, with its full path: `a.b` for `from a import b`."""
        if isinstance(node, ast.Import):
            yield from ((alias.name, alias) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            try:
                module = importlib.util.resolve_name("." * node.level + (node.module or ""), self.package)
            except ImportError:
                return  # The statement says so itself, if it is run.
            yield from ((f"{module}.{alias.name}", alias) for alias in node.names)
        elif not isinstance(node, (ast.ClassDef, ast.expr, ast.FunctionDef, ast.If)):
            for child in ast.iter_child_nodes(node):
                yield from self.imports_in(child)

    def foreign(self, paths: set[str]) -> set[str]:
        """The full paths of those that lead into other modules."""
        found = set()
        for root, dot, rest in (path.partition(".") for path in paths):
            if root in self.imported:
                found.add(self.imported[root] + dot + rest)
            elif ANY_NAME in self.imported and root not in self.binders:
                found.add(self.imported[ANY_NAME].replace(ANY_NAME, root) + dot + rest)
        return found

    def _add(self, body: list[ast.stmt], condition: Statement | None) -> None:
        for node in body:
            scan = Scan(node.test if isinstance(node, ast.If) else node)
            if isinstance(node, ast.For) and isinstance(node.target, ast.Name):
                # Loops share names such as `i` without depending on each other.
                own = {node.target.id} - roots(Scan(node.iter).now.reads)
                scan.now.reads = {path for path in scan.now.reads if not roots([path]) & own}
            statement = Statement(node, len(self.statements), condition, scan)
            self.statements.append(statement)
            for name in scan.now.binds:
                self.binders.setdefault(name, []).append(statement)
            if isinstance(node, ast.If):
                self._add(node.body + node.orelse, statement)

    def _follow_calls(self, statement: Statement) -> None:
        """Any function that a statement can reach through the names that it reads may be called."""
        usage = statement.usage
        usage.add(statement.scan.now)
        if not isinstance(statement.node, (ast.ClassDef, ast.FunctionDef, ast.Assign)) or has_own_call(statement.node):
            usage.add(statement.scan.when_called)
        pending, seen = roots(usage.reads), {ANY_NAME}
        while pending:
            name = pending.pop()
            seen.add(name)
            for binder in self.binders.get(name, []):
                if binder.position < statement.position:
                    usage.add(binder.scan.when_called)
                    pending |= roots(binder.scan.now.reads | binder.scan.when_called.reads) - seen


def has_own_call(node: ast.stmt) -> bool:
    """Whether an assignment may call its own lambdas."""
    return isinstance(node, ast.Assign) and not isinstance(node.value, ast.Lambda) and not defines_kernel(node)
