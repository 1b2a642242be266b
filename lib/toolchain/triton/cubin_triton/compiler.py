"""Answers a request: finds the kernel, and has Triton's own launcher specialise and compile it."""

from __future__ import annotations

import ast
import json
import os
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from cubin_refusals import Invalid, Refusal, Unsupported

from . import releases
from .arguments import Json
from .decorators import skip_autotune, skip_other_tuners
from .diagnostics import causes, compile_refusal, logging_to
from .errors import suggestion
from .inputs import Inputs
from .launch import Launch, NeedsConfigs, NeedsValues
from .project import Edit, Project
from .source import Source, parse
from .usage import ANY_NAME
from .wrappers import Wrappers


def answer(request: Json, scratch: Path) -> Json:
    try:
        return compile_request(request, scratch)
    except NeedsValues:
        return {"needs_values": True}
    except Refusal as refusal:
        return refusal.as_answer()


def compile_request(request: Json, scratch: Path) -> Json:
    os.environ["TRITON_CACHE_DIR"] = str(scratch / "cache")
    for variable in ("TRITON_CACHE_MANAGER", "TRITON_INTERPRET"):
        os.environ.pop(variable, None)
    inputs = Inputs(scratch)
    inputs.note_import("triton", list(sys.path))
    releases.load(request["target"])
    inputs.files.update(releases.native_files())
    inputs.variables.update(releases.variables())
    inputs.start_user_code()

    job = Job(request, scratch, inputs)
    try:
        result = job.compile(job.without_autotune)
    except Unsupported:
        result = job.compile(job.without_any_tuner)  # A library's own autotuner may be what needs a GPU.
    return {**result, **inputs.report()}


class Job:
    """Imports the kernel as often as it takes, with more or fewer of its autotuners."""

    def __init__(self, request: Json, scratch: Path, inputs: Inputs) -> None:
        self._request = request
        self._scratch = scratch
        self._inputs = inputs
        self._path = os.path.realpath(request["path"])
        include = [os.path.realpath(folder) for folder in request.get("include", [])]
        self._module = place_on_path(Path(self._path), include, inputs)
        self._source = Source(self._path, "", parse(self._path))
        self._name = kernel_name(request["kernel"], self._source)

    def without_autotune(self, module: str, tree: ast.Module) -> None:
        skip_autotune(tree)

    def without_any_tuner(self, module: str, tree: ast.Module) -> None:
        skip_autotune(tree)
        if module == self._module:
            skip_other_tuners(tree, self._name)

    def compile(self, edit: Edit) -> Json:
        try:
            return self._compile(edit, None)
        except NeedsConfigs:
            return self._compile(edit, self._real_wrappers(edit))

    def _compile(self, edit: Edit, real: Wrappers | None) -> Json:
        project = Project(self._module, self._path, self._inputs, edit)

        def use(module: ModuleType) -> Json:
            launch = Launch(self._name, self._kernel_of(module), self._request, real)
            compiled = warm_up(launch, project, self._scratch / "compiler.log")
            self._inputs.files.update(function.fn.__code__.co_filename for function in releases.jit_functions())
            return {"passed": launch.passed(releases.signature(compiled)), **write_outputs(compiled, self._scratch)}

        return project.evaluate(self._name, use)

    def _real_wrappers(self, fallback: Edit) -> Wrappers:
        try:
            return self._wrappers(lambda module, tree: None)
        except Refusal:
            return self._wrappers(fallback)

    def _wrappers(self, edit: Edit) -> Wrappers:
        project = Project(self._module, self._path, self._inputs, edit)
        return project.evaluate(self._name, lambda module: Wrappers(self._name, self._kernel_of(module)))

    def _kernel_of(self, module: ModuleType) -> Any:
        if not hasattr(module, self._name):
            raise no_such_kernel(self._name, self._source)
        return getattr(module, self._name)


def place_on_path(path: Path, include: list[str], inputs: Inputs) -> str:
    """Makes the file's package and siblings importable, and returns the name of its module."""
    imports = [node for node in ast.walk(parse(str(path))) if isinstance(node, ast.ImportFrom)]
    least_depth = max((node.level for node in imports), default=0)
    root, packages = path.parent, list[str]()
    while root.name and "." not in root.name:
        # A package needs no __init__.py. Relative imports give one away, as does a package in it named `triton`.
        is_name_taken = bool(packages) and packages[0] in sys.modules
        if not ((root / "__init__.py").exists() or len(packages) < least_depth or is_name_taken):
            break
        root, packages = root.parent, [root.name, *packages]
    inputs.absent.add(str(root / "__init__.py"))
    sys.path[:0] = [str(root), *include]
    if packages:
        sys.path.append(str(path.parent))  # Last, since a package's modules may have names such as `types`.

    name = ".".join(packages if path.name == "__init__.py" and packages else [*packages, path.stem.replace(".", "_")])
    return f"{name}_" if name in sys.modules else name


def kernel_name(pattern: str, source: Source) -> str:
    if "*" not in pattern:
        if not any({pattern, ANY_NAME} & statement.usage.binds for statement in source.statements):
            raise no_such_kernel(pattern, source)
        return pattern
    expression = ".*".join(map(re.escape, pattern.split("*")))
    matches = [name for name in source.kernels if re.fullmatch(expression, name)]
    if len(matches) > 1:
        raise Invalid(f"'{pattern}' matches more than one kernel of {source.path}: {', '.join(matches)}")
    if not matches:
        raise no_such_kernel(pattern, source)
    return matches[0]


def no_such_kernel(name: str, source: Source) -> Invalid:
    if name in source.kernels:
        return Invalid(f"{source.path} defines '{name}' only under a condition that does not hold")
    known = f"its kernels are {', '.join(source.kernels)}" if source.kernels else "it has no top-level jit function"
    return Invalid(f"{source.path} has no kernel '{name}'{suggestion(name, source.kernels)}; {known}")


def warm_up(launch: Launch, project: Project, log: Path) -> Any:
    values = launch.values()
    try:
        with logging_to(log):
            return launch.kernel.run(grid=(1,), warmup=True, **values)
    except Exception as error:
        for cause in causes(error):
            if isinstance(cause, Refusal):
                raise cause from None
        # Triton looks globals up by itself, and finds none where a statement has failed.
        undefined = re.findall(r"(\w+) is not defined", " ".join(map(str, causes(error))))
        lost = [run.lost[name] for run in project.runs.values() for name in undefined if name in run.lost]
        raise lost[0] if lost else compile_refusal(error, log.read_text(errors="replace")) from None


def write_outputs(compiled: Any, scratch: Path) -> Json:
    contents = {
        "cubin": compiled.asm["cubin" if "cubin" in compiled.asm else "hsaco"],
        "metadata": json.dumps(releases.metadata(compiled), default=vars).encode(),
    }
    if "ptx" in compiled.asm:
        contents["ptx"] = compiled.asm["ptx"].encode()
    paths = {key: scratch / f"kernel.{'json' if key == 'metadata' else key}" for key in contents}
    for key, path in paths.items():
        path.write_bytes(contents[key])
    return {key: str(path) for key, path in paths.items()}
