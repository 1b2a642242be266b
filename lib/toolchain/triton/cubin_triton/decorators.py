"""Triton's decorators, as they look in the syntax tree."""

from __future__ import annotations

import ast

SKIPPED_TUNER = "__skipped_tuner__"  # The builtin that takes an autotuner's place.
AUTOTUNE_PATHS = ("triton.autotune", "triton.runtime.autotune", "triton.runtime.autotuner.autotune")


def last_name(node: ast.AST) -> str:
    """`jit` for `jit`, `triton.jit` and `triton.jit(...)`."""
    while isinstance(node, ast.Call):
        node = node.func
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))


def is_jit(node: ast.AST) -> bool:
    return isinstance(node, ast.FunctionDef) and "jit" in map(last_name, node.decorator_list)


def defines_kernel(node: ast.AST) -> bool:
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
        return last_name(node.value) in ("autotune", "heuristics", "jit", SKIPPED_TUNER)
    return is_jit(node)


def skipped_tuner(node: ast.AST) -> ast.expr:
    return ast.copy_location(ast.Name(SKIPPED_TUNER, ast.Load()), node)


def imported_paths(tree: ast.Module) -> dict[str, str]:
    paths = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            paths.update({alias.asname: alias.name for alias in node.names if alias.asname})
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            paths.update({alias.asname or alias.name: f"{module}.{alias.name}" for alias in node.names})
    return paths


def skip_autotune(tree: ast.Module) -> None:
    """Leaves out the calls of `triton.autotune`. Their configs tend to need a GPU, and the constants stand for them."""
    paths = imported_paths(tree)

    class Skipper(ast.NodeTransformer):
        def visit_Call(self, node: ast.Call) -> ast.AST:
            if isinstance(node.func, (ast.Attribute, ast.Name)):
                root, dot, rest = ast.unparse(node.func).partition(".")
                if paths.get(root, root) + dot + rest in AUTOTUNE_PATHS:
                    return skipped_tuner(node)
            return self.generic_visit(node)

    Skipper().visit(tree)


def skip_other_tuners(tree: ast.Module, kernel: str) -> None:
    """Leaves out those of a kernel's decorators that take `configs=`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and node.name == kernel:
            for index, decorator in enumerate(node.decorator_list):
                if isinstance(decorator, ast.Call) and any(keyword.arg == "configs" for keyword in decorator.keywords):
                    node.decorator_list[index] = skipped_tuner(decorator)


def config_with(source: bytes, constant: str) -> str | None:
    """The text of the first `triton.Config` in a file that sets this constant."""
    for call in ast.walk(ast.parse(source)):
        if isinstance(call, ast.Call) and last_name(call) == "Config":
            words = [getattr(node, "arg", None) or getattr(node, "value", None) for node in ast.walk(call)]
            if constant in words:
                return ast.unparse(call)
    return None
