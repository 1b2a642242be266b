"""Triton's decorators, as they look in the syntax tree."""

from __future__ import annotations

import ast


def last_name(node: ast.AST) -> str:
    """`jit` for `jit`, `triton.jit` and `triton.jit(...)`."""
    while isinstance(node, ast.Call):
        node = node.func
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))


def is_jit(node: ast.AST) -> bool:
    return isinstance(node, ast.FunctionDef) and "jit" in map(last_name, node.decorator_list)


def defines_kernel(node: ast.AST) -> bool:
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
        return last_name(node.value) in ("autotune", "heuristics", "jit")
    return is_jit(node)


class WithoutTuning(ast.NodeTransformer):
    """Drops what is wrapped around jit functions, but for heuristics. It tends to need a GPU, and it only launches."""

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        names = [last_name(decorator) for decorator in node.decorator_list]
        outer_count = names.index("jit") if "jit" in names else 0
        node.decorator_list = [
            decorator
            for index, (decorator, name) in enumerate(zip(node.decorator_list, names))
            if name == "heuristics" or (index >= outer_count and name != "autotune")
        ]
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        is_tuned = isinstance(node.func, ast.Call) and last_name(node) == "autotune" and len(node.args) == 1
        return node.args[0] if is_tuned else node


def config_with(source: bytes, constant: str) -> str | None:
    """The text of the first `triton.Config` in a file that sets this constant."""
    for call in ast.walk(ast.parse(source)):
        if isinstance(call, ast.Call) and last_name(call) == "Config":
            words = [getattr(node, "arg", None) or getattr(node, "value", None) for node in ast.walk(call)]
            if constant in words:
                return ast.unparse(call)
    return None
