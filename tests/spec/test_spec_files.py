"""How specs are read, and how mistakes in them are reported."""

import json
import random
import re

import pytest
from conftest import CASES, ROOT
from specs import add_one, buffer

COMMENTED = '// größe\n/* "a": [,\n */' + json.dumps(add_one(name="a//b,]"), indent=1)[:-1] + ", // end\n}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_specs_are_read_as_editors_save_them(tool, encoding, line_end):
    [case] = tool.check(COMMENTED.replace("\n", line_end).encode(encoding)).expect(0).cases
    assert case["name"] == "a//b,]"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "spec.json: the file is empty"),
        ("[]", "1:1: a spec must be an object, but this is a list"),
        ("{}", "1:1: this is not a launch spec"),
        ('{"launches": [],\r\n /* é */ "modul": 1}', "2:10: unknown key `modul` in a spec; did you mean `module`?"),
        ('{"seed": 12,"seed": 1}', "1:13: the key `seed` is repeated"),
        ('{"seed": 1\n "name": "a"}', "2:2: invalid JSON: unexpected string literal; expected '}'; is a comma missing"),
        ("{'seed': 1}", "1:2: invalid JSON: strings and keys take double quotes"),
        ('{"launches": [,]}', "1:15: invalid JSON"),
        ('{"launches": []} x', "1:18: invalid JSON"),
        ('{"launches": [], "seed": 1e999}', "1:26: invalid JSON: number overflow"),
        ('{"version": 2, "new_key": 1}', "1:13: this is a version 2 spec"),
        ('{"launches": [], "vars": {"n": "1 + * 2"}}', "1:37: expected a number, a name or `(`, found `*`"),
        ('{"launches": [], "vars": {"n": "2 * (7 // 0)"}}', "1:40: integer division by zero"),
        ("[" * 100_000, "1:201: this nests more than 200 levels"),
    ],
    ids=lambda value: value[:30],
)
def test_errors_are_located(tool, text, message):
    outcome = tool.check(text).expect(2)
    assert message in outcome.stderr
    assert outcome.cases[0]["status"] == "invalid"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (add_one(vars={"n": "a", "a": "b", "b": "a + 1"}), "cycle: a -> b -> a"),
        (add_one(vars={"n": 1, "i0": 1}), "`i0` is reserved"),
        (add_one(vars={"n": 1, "x": 1}), "`x` already names a variable"),
        (add_one(vars={"n": "x[0]"}), "buffers can be used only in"),
        (add_one(vars={"count": 1, "n": "cuont"}), "did you mean `count`?"),
        (add_one(sweep={"k": []}), "no case"),
        (add_one(sweep={"k": [1, 1]}), "spec[k=1] twice"),
        (add_one(sweep={name: list(range(50)) for name in "abc"}), "100000 cases"),
        (add_one(module=None), "no module"),
        (add_one(module="absent.cubin"), "absent.cubin: cannot open"),
        (add_one(module="${absent}"), "no variable `absent`"),
        (add_one(timeout=0), "more than 0"),
        (add_one(requires={"sm": "hopper"}), "not an architecture"),
        (add_one(x={"type": "f33"}), "no type `f33`"),
        (add_one(x={"shape": -1}), "at least 0"),
        (add_one(x={"shape": [1] * 9}), "9 axes"),
        (add_one(x={"shape": [2**31, 2**30]}), "2^63 bytes"),
        (add_one(x={"init": [1, 2]}), "shape [2], but x has the shape [100]"),
        (add_one(x={"init": [[1], [2, 3]]}), "ragged"),
        (add_one(x={"init": "x[0]"}), "cycle: x -> x"),
        (add_one(x={"init": "final.y[i]"}), "`final` can be read only in"),
        (add_one(x={"type": "u8", "init": "3 * i"}), "computing x[86]: 258 does not fit u8"),
        (add_one(x={"type": "i32", "init": "i / 2"}), "computing x[1]: 0.5 is not a whole number"),
        (add_one(x={"type": "u8", "init": {"uniform": [0, 257]}}), "does not fit u8"),
        (add_one(x={"type": "i32", "init": {"normal": [0, 1]}}), "use uniform"),
        (add_one(x={"tolerance": "exact"}), "has no expect"),
        (add_one(y={"expect": "x[i - 1]"}), "index -1 is outside x"),
        (add_one(y={"expect": "final.x[i + 1]"}), "index 100 is outside x"),
        (add_one(y={"expect": "x[i / 2]"}), "an index is an integer"),
        (add_one(y={"expect": "x[i1]"}), "no `i1`"),
        (add_one(y={"expect": "x[0, 0]"}), "one flat index or one for each axis"),
        (add_one(y={"expect": "x + 1"}), "`x` is a buffer"),
        (add_one(y={"tolerance": {"ulp": 1, "rtol": 1}}), "either ulp"),
        (add_one(y={"tolerance": {"atol": "inf"}}), "must be finite"),
        (add_one(y={"expect": "sum(k for k in range(10 ** 15))"}, timeout=0.05), "more than the timeout"),
        (add_one(launch={"repeat": 0}), "repeat must be at least 1"),
        (add_one(launch={"block": None}), "needs the key `block`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mistakes_are_refused(tool, spec, message):
    outcome = tool.check(spec).expect(2, message)
    assert re.match(r"error: spec\.json:\d+:\d+: ", outcome.stderr)


def test_sweeps_name_their_cases(tool):
    grid = tool.write("grid.json", add_one(vars=None, sweep={"n": [255, "2 * k"], "k": [8, 9]}))
    assert tool("run", "--list", grid).stdout.split("\n")[:2] == ["grid[k=8,n=255]", "grid[k=8,n=2 * k]"]
    assert len(tool.check(grid).expect(0).cases) == 4
    pairs = add_one(x={"type": "${t}"}, sweep=[{"t": "f32", "a": 1}, {"t": "half", "a": 0.5}], name="p")
    assert [case["name"] for case in tool.check(pairs).expect(0).cases] == ["p[a=1,t=f32]", "p[a=0.5,t=half]"]


def test_expressions_see_variables_buffers_and_the_device(tool):
    spec = {
        "vars": {"pi": 3, "k": "sum(k for k in range(pi))", "big": 2**64 + 1},
        "buffers": {
            "a": buffer("i32", [2, 3], init="sum[i0] + i1"),
            "sum": buffer("i32", 2, init=["sum(10 for k in range(2))", 7]),
            "z": buffer("c64", 2, init=[[1, 2], [3, 4]]),
            "none": buffer("f32", [0, 5], init="1 // 0"),
        },
        "assert": ["k == 3", "big - 2 ** 64 == 1", "a[1, 2] == a[5] == 9", "z[1, 0] == 3", "device.sms == 4"],
    }
    tool.check(spec).expect(0)
    spec["assert"] = ["a[0] == 21", "nan"]
    assert tool.check(spec).expect(1).kinds == ["assert", "assert"]


@pytest.mark.parametrize("seed", range(3))
def test_batches_give_the_same_bits_as_single_elements(tool, seed):
    """A conditional is never computed in batches, so wrapping an expression in one gives its reference."""
    pick = random.Random(seed)

    def integer(depth):
        if depth == 0:
            return pick.choice(["i", "i0", "-i1", "n[i]", "n[i1, i0]", "7", "-3", "0", "2 ** 40", str(2**49 + 1)])
        a, b = integer(depth - 1), integer(pick.randrange(depth))
        forms = [f"{a} + {b}", f"{a} - {b}", f"{a} % 99991 * {b}", f"{a} // (2 * {b} + 1)", f"{a} % (1 - 2 * {b})"]
        return "(" + pick.choice([*forms, f"sum({a} * k for k in range(1, 6, 2))", f"n[{a} % 169]", f"abs({a})"]) + ")"

    def real(depth):
        if depth == 0:
            return pick.choice(["x[i]", "h[i0, i1]", "-0.0", "0.1", f"float({integer(2)})"])
        a, b = real(depth - 1), real(pick.randrange(depth))
        forms = [f"{a} {symbol} {b}" for symbol in "+-*/"]
        return "(" + pick.choice([*forms, f"sqrt({a})", f"exp(-{a})", f"sum({a} * x[k] for k in range(9))"]) + ")"

    shape = [13, 13]
    buffers = {
        "n": buffer("i16", shape, init={"uniform": [-999, 999]}),
        "x": buffer("f32", shape, init={"normal": [0, 1]}),
        "h": buffer("bf16", shape, init={"normal": [0, 1]}),
    }
    assertions = []
    for number in range(200):
        text = pick.choice([integer, real])(pick.randint(1, 3))
        buffers[f"a{number}"] = buffer("f64", shape, init=text)
        buffers[f"b{number}"] = buffer("f64", shape, init=f"{text} if 1 else 0")
        assertions.append(f"all(bits_f64(a{number}[k]) == bits_f64(b{number}[k]) for k in range(169))")
    tool.check({"buffers": buffers, "assert": assertions}).expect(0)


def test_check_does_not_refuse_what_depends_on_the_results(tool):
    tool.check(add_one(y={"expect": "x[int(final.x[i]) - 2] + 1 // int(final.x[0] - 1)"})).expect(0)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (add_one(y={"expect": "x[i] * 1e-6"}), "all zeros would pass"),
        (add_one(y={"init": 100, "expect": "100.00001"}), "its initial contents would pass"),
        (add_one(y={"where": "i < 0"}), "true of no element"),
        (add_one(y={"expect": None}), "checks no result"),
        (add_one(launches=[]), "launches no kernel"),
    ],
)
def test_vacuous_specs_get_a_warning(tool, spec, message):
    [warning] = tool.check(spec).expect(0, message).cases[0]["warnings"]
    assert warning["kind"] == "vacuous"
    tool.check(spec, "--strict").expect(1, message)


def test_expecting_zeros_is_not_vacuous(tool):
    tool.check(add_one(y={"expect": 0}), "--strict").expect(0)


def test_an_allowed_finding_is_not_reported(tool, run):
    spec = add_one(y={"expect": None}, allow=["race", "vacuous"])
    assert tool.check(spec, "--strict").expect(0).cases[0]["warnings"] == []
    assert run(spec, "--strict").expect(0).cases[0]["warnings"] == []
    run({**spec, "allow": "race"}, "--strict").expect(1, "checks no result")
    assert run(add_one(y={"expect": 7}, allow="vacuous")).expect(1).kinds == ["mismatch"]


def test_only_some_findings_can_be_allowed(tool, schema):
    tool.check(add_one(allow=["races"])).expect(2, "allow cannot be `races`", "did you mean `race`")
    choices = tool.check(add_one(allow=["mismatch"])).expect(2).stderr.partition("the choices are ")[2]
    assert choices.strip().split(", ") == schema["$defs"]["allowable"]["enum"]


@pytest.fixture
def schema():
    return json.loads((ROOT / "schemas" / "launch-spec.schema.json").read_text())


def test_the_schema_accepts_good_specs_and_rejects_bad_ones(schema):
    validator = pytest.importorskip("jsonschema").Draft202012Validator
    validator.check_schema(schema)
    for path in [
        *ROOT.glob("samples/specs/*.json"),
        *ROOT.glob("samples/pytorch/*.json"),
        *ROOT.glob("samples/failing/*.json"),
        *CASES.glob("pass/*.json"),
        *CASES.glob("fail/*.json"),
    ]:
        if path.stem != "as_typed":  # It has comments.
            validator(schema).validate(json.loads(path.read_text()))
    for name in ("unknown_key", "bare_number"):
        assert not validator(schema).is_valid(json.loads((CASES / "refuse" / f"{name}.json").read_text()))


@pytest.mark.parametrize(
    ("definition", "spec"),
    [
        (None, add_one(zzzzzzzz=1)),
        ("buffer", add_one(x={"zzzzzzzz": 1})),
        ("field", add_one(x={"type": None, "fields": {"a": {"zzzzzzzz": 1}}})),
        ("launch", add_one(launch={"zzzzzzzz": 1})),
        ("tolerance", add_one(y={"tolerance": {"zzzzzzzz": 1}})),
        ("file", add_one(x={"init": {"file": "a", "zzzzzzzz": 1}})),
        ("tensorMap", add_one(launch={"args": [{"tensor_map": {"zzzzzzzz": 1}}]})),
        ("texture", add_one(launch={"args": [{"texture": {"zzzzzzzz": 1}}]})),
        ("moduleObject", add_one(module={"zzzzzzzz": 1})),
    ],
)
def test_the_schema_and_the_parser_know_the_same_keys(tool, schema, definition, spec):
    parser_keys = tool.check(spec).expect(2).stderr.partition("the keys are ")[2].strip().split(", ")
    assert set(parser_keys) == set((schema["$defs"][definition] if definition else schema)["properties"])
