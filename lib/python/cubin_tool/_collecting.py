"""Collects specs as tests, one for each case. pytest_plugin registers this when it is asked to.

The first test of a spec to run starts the tool once, for all of the spec's chosen cases, and the others look their
results up. Workers of xdist share that run through a locked file.
"""

import fcntl
import hashlib
import json
import os
import shlex
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from fnmatch import fnmatch
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

import pytest

from . import _specs
from ._errors import Error, SpecWarning

_SHARED_FOLDER = "cubin_shared_folder"

# By path, and not in SpecFile: pytest makes one of those for each case that the command line names.
_chosen = pytest.StashKey[dict[Path, list[str]]]()
_results = pytest.StashKey[dict[Path, dict[str, _specs.Case] | Error]]()
_shared_folder = pytest.StashKey[str]()


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """Called by xdist for each worker. One on another machine, or meant to repeat all tests, runs specs by itself."""
    config = node.config
    if not node.gateway.spec.popen or config.getoption("dist") == "each":
        return
    if _shared_folder not in config.stash:
        folder = config.stash[_shared_folder] = tempfile.mkdtemp(prefix="cubin-pytest-")
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
    node.workerinput[_SHARED_FOLDER] = config.stash[_shared_folder]


def _may_be_spec(path: Path) -> bool:
    """What Python cannot parse is left to the tool, which allows comments and reports mistakes."""
    try:
        contents = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return True
    return isinstance(contents, dict) and not contents.keys().isdisjoint(("module", "buffers", "launches"))


def _is_escaped(name: str) -> bool:
    """--list writes unprintable characters as escapes, which neither a filter nor the report has."""
    return "\\" in name


def _matches(path: Path, pattern: str, root: Path) -> bool:
    """`*` also matches `/`, `**/` may match no folder, and a folder stands for all that it holds."""
    name = os.path.relpath(path, root)
    pattern = os.path.relpath(root / pattern, root)
    return pattern == "." or any(fnmatch(name, each) for each in (pattern, pattern.replace("**/", ""), f"{pattern}/*"))


def pytest_sessionstart(session: pytest.Session) -> None:
    """A misspelt pattern would leave its specs out of a run that passes."""
    root = session.config.rootpath
    for pattern in session.config.getini("cubin_specs"):
        start = root.joinpath(*takewhile(lambda part: set(part).isdisjoint("*?["), Path(pattern).parts))
        files = (Path(folder, name) for folder, _, names in os.walk(start, followlinks=True) for name in names)
        if not start.is_file() and not any(_matches(file, pattern, root) for file in files):
            raise pytest.UsageError(f"cubin_specs: no file in {root} matches {pattern}")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> "SpecFile | None":
    config = parent.config
    if file_path.suffix.lower() != ".json":
        return None
    patterns = config.getini("cubin_specs")
    is_wanted = config.getoption("cubin_specs") or any(_matches(file_path, each, config.rootpath) for each in patterns)
    return SpecFile.from_parent(parent, path=file_path) if is_wanted and _may_be_spec(file_path) else None


def pytest_collection_finish(session: pytest.Session) -> None:
    for item in session.items:
        if isinstance(item, CaseItem):
            session.stash.setdefault(_chosen, {}).setdefault(item.path, []).append(item.name)


class SpecFile(pytest.File):
    @cached_property
    def options(self) -> list[str]:
        device = self.config.getoption("cubin_device")
        words = [*self.config.getini("cubin_options"), *shlex.split(self.config.getoption("cubin_options"))]
        return [*words, f"--device={device}"] if device else words

    @cached_property
    def case_names(self) -> list[str]:
        return _specs.list_cases(self.path, self.options)

    def collect(self) -> Iterator["CaseItem"]:
        try:
            names = self.case_names
        except Error as error:
            raise self.CollectError(str(error)) from None
        for name in names:
            yield CaseItem.from_parent(self, name=name)

    def take_result(self, name: str) -> _specs.Case:
        """A result is used once, so a test that is run again launches its kernels again."""
        results = self.session.stash.setdefault(_results, {})
        if self.path not in results:
            try:
                results[self.path] = self._run_chosen()
            except Error as error:
                results[self.path] = error
        cases = results[self.path]
        if isinstance(cases, Error):
            raise cases
        if case := cases.pop(name, None) or self._by_name(self._run([name])).get(name):
            return case
        raise Error(f"{self.path} no longer has the case {name}")

    def _run(self, names: list[str]) -> str:
        most_filters = 1000  # More might not fit a command line.
        can_filter = (
            len(names) < min(len(self.case_names), most_filters)
            and not any(_is_escaped(name) for name in names)
            and not any(option.startswith("--shard") for option in self.options)  # A filter would change the shards.
        )
        return _specs.report_text(self.path, [*self.options, *(f"--filter={name}" for name in names if can_filter)])

    def _by_name(self, text: str) -> dict[str, _specs.Case]:
        cases = _specs.read_report(text).cases
        found = {case.name: case for case in cases}
        if len(cases) == len(self.case_names):
            found.update((name, case) for name, case in zip(self.case_names, cases, strict=True) if _is_escaped(name))
        return found

    def _run_chosen(self) -> dict[str, _specs.Case]:
        names = self.session.stash[_chosen][self.path]
        folder = getattr(self.config, "workerinput", {}).get(_SHARED_FOLDER)
        if not folder:
            return self._by_name(self._run(names))
        with open(Path(folder, hashlib.sha256(bytes(self.path)).hexdigest()), "a+", encoding="utf-8") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            if not (text := file.read()):
                file.write(text := self._run(names))
        return self._by_name(text)


class CaseItem(pytest.Item):
    def __init__(self, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.add_marker("cubin_spec")

    def runtest(self) -> None:
        assert isinstance(self.parent, SpecFile)
        case = self.parent.take_result(self.name)
        self.add_report_section("call", "kernel output", case.output)
        self.add_report_section("call", "notes", "\n".join(case.notes))
        if case.status == "skip":
            # Otherwise the summary would give this line as the place of the skip.
            raise pytest.skip.Exception(case.reason, _use_item_location=True)
        if not case.ok:
            raise Error(_specs.explain(case, self.parent.options))
        for warning in case.warnings:
            warnings.warn_explicit(str(warning), SpecWarning, str(self.path), 1)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, Error | SpecWarning):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
