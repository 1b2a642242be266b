"""Runs the examples of the README and the manual, and holds their links and options against the product."""

import json
import os
import re
import shutil

import pytest
from conftest import CASES, IMAGES, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = [page for page in PAGES if page.name != "tutorial.md"]  # Its steps depend on each other.


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```$", re.MULTILINE | re.DOTALL)
    found = [(page.name, text) for page in WITH_EXAMPLES for text in pattern.findall(page.read_text())]
    return [pytest.param(text, id=f"{name}-{number}") for number, (name, text) in enumerate(found)]


def commands():
    """Those in blocks and in tables. One with brackets or capitals is a synopsis, and one for a GPU cannot be run."""
    pattern = re.compile(r"(?:^|`)(cubin-tool \w+ [^`#\n]+)", re.MULTILINE)
    found = {text.strip() for page in WITH_EXAMPLES for text in pattern.findall(page.read_text())}
    return [
        pytest.param(text, marks=[pytest.mark.hiprtc] * ("gfx" in text))
        for text in sorted(found)
        if not re.search(r"[\[A-Z]|--device (cuda|hip)| capture ", text)
    ]


@pytest.fixture
def shell(tool):
    """In a folder that has the files which the examples name."""
    shutil.copytree(ROOT / "samples", tool.directory / "samples")
    shutil.copy(IMAGES / "basic.host.o", tool.directory)
    shutil.copy(CASES / "kernels" / "axpy.hip", tool.directory)
    shutil.copy(IMAGES / "basic.fatbin", tool.directory / "add_one.fatbin")
    for name in ("kernels.cubin", "k.cubin", "k.ptx.gz"):
        shutil.copy(IMAGES / "basic.sm_90.cubin", tool.directory / name)
    spec = {**json.loads((CASES / "pass" / "hip_source.json").read_text()), "module": str(tool.directory / "axpy.hip")}
    for name in ("spec.json", "specs/axpy.json"):
        tool.write(name, spec)
    tool.write("old.s", ".quad __tvm_ffi__cubin_my_kernels, __tvm_ffi__cubin_my_kernels_end\n")
    tool.shell("gcc", "-c", "old.s")
    environment = {**os.environ, "PATH": f"{tool.path.parent}:{os.environ['PATH']}", "CUBIN_TOOL_DEVICE": "cpu"}
    return lambda command: tool.attempt("sh", "-c", command, env=environment, text=True)


@pytest.mark.parametrize("command", commands())
def test_a_command_works(shell, command):
    done = shell(command)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("peer", "declarations", "start", "size"),
    [
        ("ld -r", "extern const char _binary_k_cubin_start[], _binary_k_cubin_end[];", "_binary_k_cubin_start", None),
        ("xxd -i", '#include "k.h"', "k_cubin", "k_cubin_len"),
        (
            "bin2c k",
            "extern const char ff_k_ptx_data[]; extern const unsigned ff_k_ptx_len;",
            "ff_k_ptx_data",
            "ff_k_ptx_len",
        ),
    ],
)
def test_one_call_serves_the_code_that_another_tool_did(tool, shell, peer, declarations, start, size):
    call = re.search(rf"`{peer}.*? \| `(.*?)`", (ROOT / "docs" / "embedding.md").read_text())[1]
    size = size or f"_binary_k_cubin_end - {start}"
    tool.write("main.c", f"#include <stdio.h>\n{declarations}\nint main() {{ fwrite({start}, 1, {size}, stdout); }}")
    assert shell(f"{call} && gcc main.c $(ls k.[co]) && ./a.out | cmp - k.cubin").returncode == 0


@pytest.mark.parametrize("block", blocks("console"))
def test_the_output_is_real(shell, block):
    def on_any_device(text):
        return re.sub(r"Running on .*| --device \w+", "", text)

    command, _, shown = block.removeprefix("$ ").partition("\n")
    assert on_any_device(shell(command).stdout) == on_any_device(shown)


@pytest.mark.parametrize("block", blocks("json"))
def test_json_fits_its_schema(block):
    value = json.loads(block)
    if "kernel" in value:
        case = {"name": "a", "spec": "a", "device": "", "status": "pass", "problems": [], "warnings": [], "seconds": 0}
        value = {"version": 1, "cases": [{**case, "timings": [value]}]}
    if "choice" in value:
        value = {"version": 1, "cases": [], "best": [value]}
    if "fields" in value:
        value = {**json.loads((ROOT / "samples" / "specs" / "add_one.json").read_text()), "buffers": {"x": value}}
    name = "run-report" if "cases" in value else "inspect-report" if "images" in value else "launch-spec"
    pytest.importorskip("jsonschema").validate(
        value, json.loads((ROOT / "schemas" / f"{name}.schema.json").read_text())
    )


def test_the_readmes_spec_is_the_sample_that_it_runs():
    sample = json.loads((ROOT / "samples" / "specs" / "add_one.json").read_text())
    assert json.loads(blocks("json")[0].values[0]).items() <= sample.items()


@pytest.mark.parametrize("block", blocks("cpp"))
def test_cpp_compiles(tool, shell, block):
    assert shell("cubin-tool embed kernels=add_one.fatbin -o kernels.o --declarations kernels.h").returncode == 0
    body = re.sub(r"#include.*", "", block)
    source = '#include <cubin/launcher.hpp>\n#include "kernels.h"\n'
    source += f"void f(int blocks, float* x, float* y, long count) {{{body}}}"
    includes = [f"-I{ROOT}/lib/{module}/include" for module in ("launcher", "support")]
    tool.shell("g++", "-std=c++17", "-fsyntax-only", *includes, tool.write("example.cpp", source))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings], anchor
    assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text()


@pytest.mark.parametrize(
    "command", ["run", "check", "bench", "init", "embed", "inspect", "extract", "audit", "pack", "compile"]
)
def test_every_option_is_in_the_manual(tool, command):
    manual = "".join(page.read_text() for page in PAGES)
    options = [names.split(",") for names in re.findall(r"^  (-\S+)", tool(command, "--help").stdout, re.MULTILINE)]
    assert [names for names in options[1:] if not any(re.search(rf"{name}\b", manual) for name in names)] == []
