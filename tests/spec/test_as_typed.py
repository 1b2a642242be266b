"""What people really type gives the clean result, or a message that names the cause; and no name drives a tool."""

import json
import os
import stat

import pytest
from conftest import IMAGES
from specs import FATBIN, add_one, buffer, kernel


@pytest.mark.parametrize(
    ("value", "phrase"),
    [
        ("\u201cn\u201d", "curly quote"),
        ("\u00a01", "non-breaking space"),
        ('"1\u00a0+ 1"', "non-breaking space"),
        ('"\u22121"', "type a plain `-`"),
        ("0,5", "decimals take a point"),
        ('"0,5"', "decimals take a point"),
        ("1.0f", "no suffix"),
        (".5", "as in 0.5"),
        ("True", "lower case"),
        ("1 # why", "comments start with //"),
        ("1 /* why", "never closed"),
        ('"f32"', "a sweep can hold text"),
    ],
)
def test_a_slip_is_named(tool, value, phrase):
    tool.check(f'{{"buffers": {{}}, "vars": {{"a": {value}}}}}').expect(2, "spec.json:1:", phrase)


@pytest.mark.parametrize("path", [r"sub\k.cu", r"sub\\k.cu", r"sub\new.cu", r"sub\utils.cu"])
def test_a_windows_path_is_named(tool, path):
    tool.check(f'{{"module": "{path}"}}').expect(2, "write paths with /")


@pytest.mark.parametrize(("argument", "phrase"), [("8", '{"i64": "8"}'), ("null", "without quotes")])
def test_an_argument_in_quotes_is_named(tool, argument, phrase):
    tool.check(add_one(launch={"args": ["x", "y", argument]})).expect(2, phrase)


def test_letter_case_accents_and_the_locale_change_nothing(tool):
    tool.write("d\u00e9j\u00e0 vu/k.fatbin", FATBIN.read_bytes())
    spec = add_one(x={"type": "Float32"}, y={"expect": "x[i] + 0.5 * 2"}, module="k.fatbin", requires={"sm": "SM_80"})
    path = tool.write("d\u00e9j\u00e0 vu/\u00e9t\u00e9.json", json.dumps(spec, ensure_ascii=False))
    for locale in ("C", "tr_TR.UTF-8", "de_DE.ISO-8859-1"):
        environment = {**os.environ, "LC_ALL": locale}
        tool("run", path, "--device", "CPU", env=environment).expect(0, "pass  \u00e9t\u00e9")
    tool("check", path, "--arch", "SM_90").expect(0)


@pytest.mark.parametrize("options", [["-Iinc"], ["-I", "inc"], ["-I inc"], ["--include-path=inc"]])
def test_an_include_option_is_relative_to_the_spec(tool, options):
    tool.write("inc/v.h", "#error the wrong one")
    tool.write("sub/inc/v.h", "")
    spec = kernel("", "", {}, prelude="#include <v.h>")
    spec["module"]["options"] = options
    tool.check(tool.write("sub/spec.json", spec)).expect(0)


def test_another_module_gets_the_defines_whatever_its_extension(tool):
    spec = kernel("int* y", "y[t] = N;", {"y": buffer("i32", expect=3)})
    spec["module"]["defines"] = {"N": 3}
    tool.check(spec, "--module", tool.write("other.CUH", spec["module"]["code"])).expect(0)


def test_a_name_cannot_drive_the_terminal_or_forge_a_line(tool):
    tool.write("spec.json", add_one(name="a\u009b31m\u202e\n  pass  b"))
    assert tool("check", "spec.json", "--list").stdout == "a\\u009b31m\\u202e\\x0a  pass  b\n"


def test_a_file_name_cannot_become_a_recipe(tool):
    ptx = (IMAGES / "basic.ptx").read_bytes()
    tool("embed", f"k={tool.write('a;echo', ptx).name}", "-o", "k.o", "--depfile", "k.d").expect(2, "cannot name")


def test_an_output_keeps_its_permissions_and_a_log_its_contents(tool):
    output = tool.write("k.o", "old")
    output.chmod(0o600)
    log = tool.write("log", "earlier\n")
    tool.shell("sh", "-c", f'"$0" embed k={FATBIN} -o k.o --depfile /dev/stderr 2>>log', tool.path)
    assert (stat.S_IMODE(output.stat().st_mode), log.read_text()[:12]) == (0o600, "earlier\nk.o:")
