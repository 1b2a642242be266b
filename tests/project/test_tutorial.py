"""Follows the tutorial as a reader would, and holds what it shows against what happens."""

import os
import re
import shutil

from conftest import ROOT


def on_any_compiler(text):
    return re.sub(r"\([\w.]+, line \d+ of the PTX\)", "", text)


def apply_diff(diff, files):
    old, new = ("".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] == sign) for sign in "-+")
    [path] = [path for path in files if old in path.read_text()]
    path.write_text(path.read_text().replace(old, new))


def test_the_tutorial_is_true(tool):
    source, spec = tool.directory / "row_sum.cu", tool.directory / "row_sum.json"
    shutil.copy(ROOT / "samples" / "tutorial" / source.name, source)
    environment = {**os.environ, "PATH": f"{tool.path.parent}:{os.environ['PATH']}"}
    page = (ROOT / "docs" / "tutorial.md").read_text()
    exit_codes = []
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```$", page, re.MULTILINE | re.DOTALL):
        if language == "cuda":
            assert block in source.read_text()
        elif language == "json":
            spec.write_text(block)
        elif language == "diff":
            apply_diff(block, [source, spec])
        else:
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
                done = tool.attempt("sh", "-c", command, env=environment, text=True)
                printed = (done.stdout + done.stderr).replace(str(tool.directory), "/src")
                assert on_any_compiler(printed) == on_any_compiler(shown), command
                exit_codes.append(done.returncode)
    assert exit_codes == [0, 0, 1, 0, 1, 0, 0, 0]
