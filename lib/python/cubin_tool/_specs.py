"""Runs specs through the tool, and reads its report."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ._errors import Error, InvalidError, UnsupportedError
from ._installation import tool_path

_ALL_SKIPPED = 77


@dataclass(frozen=True)
class Finding:
    """A problem or a warning."""

    kind: str
    message: str
    buffer: str | None = None
    count: int | None = None

    def __str__(self) -> str:
        return f"{self.kind}: " + self.message.replace("\n", "\n  ")


@dataclass(frozen=True)
class Case:
    name: str
    spec: str
    device: str
    status: Literal["pass", "fail", "invalid", "unsupported", "skip"]
    problems: tuple[Finding, ...]
    warnings: tuple[Finding, ...]
    notes: tuple[str, ...]
    reason: str
    """Why it was skipped."""
    output: str
    """What its kernels printed."""
    seconds: float

    @property
    def ok(self) -> bool:
        return self.status in ("pass", "skip")


@dataclass(frozen=True)
class Report:
    cases: tuple[Case, ...]
    exit_code: int

    @property
    def ok(self) -> bool:
        """Every case passed or was skipped."""
        return self.exit_code in (0, _ALL_SKIPPED)

    def __bool__(self) -> bool:
        return self.ok


class SpecError(Error, AssertionError):
    """A case failed, was invalid, or cannot run on this machine."""

    report: Report


def _finding(fields: dict[str, Any]) -> Finding:
    return Finding(fields["kind"], fields["message"], fields.get("buffer"), fields.get("count"))


def _case(fields: dict[str, Any]) -> Case:
    return Case(
        fields["name"],
        fields["spec"],
        fields["device"],
        fields["status"],
        tuple(map(_finding, fields["problems"])),
        tuple(map(_finding, fields["warnings"])),
        tuple(note["message"] for note in fields.get("notes", ())),
        fields.get("reason", ""),
        fields.get("output", ""),
        fields["seconds"],
    )


def _execute(path: Path, options: Sequence[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [tool_path(), "run", path.absolute(), *options],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env={"CUBIN_PYTHON": sys.executable, **os.environ},  # For Python references and Triton.
        check=False,
    )


def _refusal(done: subprocess.CompletedProcess[str]) -> Error:
    message = done.stderr.strip().removeprefix("error: ") or f"cubin-tool ended early, with status {done.returncode}"
    return {2: InvalidError, 3: UnsupportedError}.get(done.returncode, Error)(message)


def list_cases(path: Path, options: Sequence[str]) -> list[str]:
    done = _execute(path, [*options, "--list"])
    if done.returncode != 0:
        raise _refusal(done)
    return done.stdout.split("\n")[:-1]


def report_text(path: Path, options: Sequence[str]) -> str:
    """Runs the cases in one process, and returns its JSON report with the exit code added."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "report.json")  # Not standard output, which a Python reference may print to.
        done = _execute(path, [*options, f"--json={file}"])
        fields = json.loads(file.read_text("utf-8", "replace")) if file.exists() else None
    if fields is None or fields.get("unfinished") or done.returncode < 0:
        raise _refusal(done)
    return json.dumps({**fields, "exit_code": done.returncode})


def read_report(text: str) -> Report:
    fields = json.loads(text)
    return Report(tuple(map(_case, fields["cases"])), fields["exit_code"])


def explain(case: Case, options: Sequence[str] | None) -> str:
    """The problems of a case and, given the run's options, the command that repeats it."""
    lines = [str(problem) for problem in case.problems]
    if options is not None and case.status == "fail":
        chosen = ["--filter", case.name] if case.name.endswith("]") else []
        lines.append("repeat: " + shlex.join(["cubin-tool", "run", case.spec, *options, *chosen]))
    return "\n".join(lines)


def _failure(report: Report, options: Sequence[str] | None) -> SpecError:
    most_shown = 5
    failed = [case for case in report.cases if not case.ok]
    lines = [f"{len(failed)} of {len(report.cases)} cases did not pass"]
    lines += [f"{case.name}\n{textwrap.indent(explain(case, options), '  ')}" for case in failed[:most_shown]]
    error = SpecError("\n".join(lines))
    error.report = report
    return error


def _as_json(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a spec cannot hold a {type(value).__name__}")


@contextlib.contextmanager
def _written(spec: Mapping[str, object], directory: Path) -> Iterator[Path]:
    """The file lies where the spec's paths start. Its name does not end in .json, so no search for specs finds it."""
    folder = directory if os.access(directory, os.W_OK) or not directory.is_dir() else None
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=folder, prefix=".", suffix=".spec") as file:
        json.dump({"name": "spec", **spec}, file, indent=1, default=_as_json)
        file.flush()
        yield Path(file.name)


def run(
    spec: str | os.PathLike[str] | Mapping[str, object],
    *,
    device: str | None = None,
    variables: Mapping[str, object] | None = None,
    options: Iterable[str] = (),
    directory: str | os.PathLike[str] = ".",
    check: bool = True,
) -> Report:
    """Runs all cases of a spec, or of a folder of specs, in one process of the tool.

    device: as for --device.
    variables: replace the spec's variables and swept names, as --set does.
    options: any others of `cubin-tool run`, such as "--thorough".
    directory: where relative paths start, of the spec or in a dict.
    check: raise SpecError unless every case passes or is skipped.
    """
    __tracebackhide__ = True  # pytest shows the caller's line, and not this function.
    if isinstance(options, str):
        raise TypeError("`options` takes a list of strings, not one string")
    words = [*([f"--device={device}"] if device else []), *options]
    words += [f"--set={name}={value}" for name, value in (variables or {}).items()]
    if isinstance(spec, Mapping):
        with _written(spec, Path(directory)) as path:
            report = read_report(report_text(path, words))
    else:
        report = read_report(report_text(Path(directory, spec), words))
    if check and not report.ok:
        raise _failure(report, None if isinstance(spec, Mapping) else words)
    return report
