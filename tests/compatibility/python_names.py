"""Prints what a script may name in the package cubin_tool: its members, theirs, and each one's parameters."""

import inspect

import cubin_tool


def print_names(name, value):
    print(name)
    if inspect.isfunction(value):
        for position, parameter in enumerate(inspect.signature(value).parameters.values()):
            print(f"{name}({parameter.name}{'' if parameter.kind == parameter.KEYWORD_ONLY else f' at {position}'})")


for name in cubin_tool.__all__:
    value = getattr(cubin_tool, name)
    print_names(name, value)
    if inspect.isclass(value) and value.__module__.startswith("cubin_tool"):
        for member in sorted({*vars(value), *inspect.get_annotations(value)}):
            if not member.startswith("_"):
                print_names(f"{name}.{member}", getattr(value, member, None))
