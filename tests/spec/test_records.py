"""Buffers with fields. The kernels' own structs say what the layout must be."""

import pytest
from specs import buffer, kernel

np = pytest.importorskip("numpy")

ITEM = "struct Item { signed char tag; float value; unsigned char q[2]; };"  # Padding follows tag and q.
TYPES = {"tag": {"type": "i8"}, "value": {"type": "f32"}, "q": {"type": "u4", "shape": 3}}
COPY = "y[t].tag = x[t].tag; y[t].value = x[t].value; y[t].q[0] = x[t].q[0]; y[t].q[1] = x[t].q[1];"


def items(key=None, values=(), **keys):
    fields = {name: dict(field) for name, field in TYPES.items()}
    for field, value in zip(fields.values(), values, strict=False):
        field[key] = value
    return {"shape": 32, "fields": fields, **keys}


def copying(body=COPY, prelude="", **changes):
    buffers = {
        "x": items("init", ["i % 100 - 9", {"normal": [0, 1]}, {"uniform": [0, 16]}]),
        "y": items("expect", ["x.tag[i]", "x.value[i]", "x.q[i0, i1]"]),
        **changes,
    }
    return kernel("Item* x, Item* y", body, buffers, ["x", "y"], prelude=ITEM + prelude)


@pytest.mark.parametrize(
    ("struct", "record", "b"),
    [
        ("struct S { char a; double b; short c; };", {}, {}),
        ("struct __attribute__((packed)) S { char a; double b; short c; };", {"packed": True}, {}),
        ("struct alignas(64) S { char a; double b; short c; };", {"align": 64}, {}),
        ("struct S { char a; alignas(32) double b; short c; };", {}, {"align": 32}),
        ("struct S { char a; char skipped[20]; double b; short c; };", {}, {"offset": 24}),
    ],
    ids=["natural", "packed", "aligned", "aligned_field", "offset"],
)
def test_the_layout_is_the_compilers(both_ways, struct, record, b):
    fields = {
        "a": {"type": "i8", "init": "i"},
        "b": {"type": "f64", "init": "i / 4", **b},
        "c": {"type": "i16", "expect": "x.a[i] + x.b[i] * 4"},
    }
    buffers = {"x": {"shape": [4, 8], "fields": fields, **record}}
    outcome, jobs = both_ways(kernel("S* x", "x[t].c = x[t].a + x[t].b * 4;", buffers, prelude=struct), "--strict")
    assert (outcome.code, jobs) == (0, ["filled", "checked"]), outcome.text


# Not clock(): ptxas 13.0 miscompiles a read of %clock64 that is cut to 16 bits.
SCRIBBLE = """unsigned noise; asm volatile("mov.u32 %0, %%clock;" : "=r"(noise));
    noise %= 251; ((char*)(y + t))[1] = ((char*)(x + t))[2] = noise; y[t].q[1] ^= noise << 4;"""


@pytest.mark.parametrize("body", [COPY, "y[t] = x[t];", COPY + SCRIBBLE], ids=["fields", "struct", "padding"])
def test_padding_is_free(run, body):
    run(copying(body), "--strict", "--thorough", "--deterministic").expect(0)


@pytest.mark.parametrize(
    ("body", "kind", "phrase"),
    [
        (COPY + "if (t == 7) y[t].q[0] ^= 0x10;", "mismatch", "y.q[7, 1] is"),
        (COPY.replace("y[t].value", "if (t != 5) y[t].value"), "unwritten", "y.value[5]"),
        (COPY + "if (t == 3) x[t].tag = 0;", "modified", "x.tag[3] is 0, and was -6"),
        (COPY + "if (t == 31) y[32].value = 1;", "overrun", "of y"),
    ],
    ids=["mismatch", "unwritten", "modified", "overrun"],
)
def test_a_problem_names_its_field(both_ways, body, kind, phrase):
    assert both_ways(copying(body))[0].expect(1, phrase).kinds == [kind]


def test_the_cpu_device_tracks_what_is_unset_in_each_field(tool):
    spec = copying(COPY + "y[t].value += 0 * (float)y[t].tag;")
    tool.reported("run", spec, "--device", "cpu").expect(0)
    spec = copying(COPY.replace("y[t].value = x[t].value", "y[t].value = fminf(y[t].value, x[t].value)"))
    outcome = tool.reported("run", spec, "--device", "cpu").expect(1, "of y.value depend on values that were never")
    assert {problem["buffer"] for problem in outcome.problems} == {"y.value"}


def test_each_field_has_its_own_rules(both_ways):
    y = items(init=0)
    y["fields"]["tag"].update(expect=1, where="i < 5")
    y["fields"]["value"].update(expect="100 + 10 * i", tolerance={"atol": 0.5})
    y["fields"]["q"].update(mutable=True)
    spec = copying("if (t < 5) y[t].tag = 1; y[t].value = 100.25f + 10 * t; y[t].q[1] = 9;", y=y)
    both_ways({**spec, "assert": ["final.y.q[4, 2] == 9 and y.q[4, 2] == 0"]})[0].expect(0)


def test_a_variable_of_records_starts_with_the_modules_values(both_ways):
    table = items(shape=2, symbol="table")
    table["fields"]["tag"]["init"] = 3
    y = buffer("f32", 2, expect="3 * table.value[i] + table.q[i, 1]")
    prelude = ITEM + "__constant__ Item table[2] = {{1, 2.5f, {0x21}}, {1, 4.f, {0x70}}};"
    body = "y[t] = table[t].tag * table[t].value + (table[t].q[0] >> 4);"
    spec = kernel("float* y", body, {"table": table, "y": y}, ["y"], prelude=prelude, block=2)
    outcome, jobs = both_ways({**spec, "assert": ["final.y[1] == 19"]})
    assert (outcome.code, jobs) == (0, ["filled", "checked"]), outcome.text


def test_offsets_and_addresses_count_records(run):
    buffers = {"x": items("init", ["i", 0, 0]), "y": buffer("i32", 2, expect=[5, 7])}
    arguments = [{"buffer": "x", "offset": 5}, {"u64": "address(x, 7)"}, "y"]
    run(kernel("Item* a, Item* b, int* y", "y[t] = (t ? b : a)->tag;", buffers, arguments, ITEM, block=2)).expect(0)


def test_a_dump_is_a_structured_array_that_can_be_read_back(tool, run):
    run(copying(), "--dump", "dump").expect(0)
    y = np.load(tool.directory / "dump/spec/y.npy")
    assert y.dtype == np.dtype([("tag", "i1"), ("value", "<f4"), ("q", "u1", 3)])
    assert y["tag"].tolist() == list(range(-9, 23))
    y["q"][2, 1] ^= 1
    np.savez(tool.directory / "changed.npz", y=y)
    x = {"fields": TYPES, "init": {"file": "dump/spec/x.npy"}}
    run(copying(x=x, y=items(expect={"file": "dump/spec/y.npy"}))).expect(0)
    run(copying(x=x, y=items(expect={"file": "changed.npz"}))).expect(1, "1 of 96 elements of y.q", "y.q[2, 1]")


def test_files_in_other_layouts(tool, run):
    other = np.zeros(32, np.dtype([("q", "u1", 3), ("note", "U2"), ("value", ">f8"), ("tag", "i2")], align=True))
    other["q"], other["value"], other["tag"] = [1, 2, 3], np.arange(32) / 2, -4
    np.save(tool.directory / "other.npy", other)
    raw = np.zeros(32, np.dtype([("tag", "i1"), ("value", "f4"), ("q", "u1", 2)], align=True))
    raw["q"], raw["value"], raw["tag"] = [0x21, 0xF3], np.arange(32) / 2, -4
    tool.write("raw.bin", raw.tobytes())
    spec = copying(x=items(init={"file": "other.npy"}), y=items(expect={"file": "raw.bin"}))
    run({**spec, "assert": ["x.q[31, 2] == 3 and x.value[31] == 15.5"]}).expect(0)
    tool.write("raw.bin", bytes(5))
    tool.check(spec).expect(2, "but y needs 384: 32 records of 12 bytes")


@pytest.mark.usefixtures("own_python")
def test_python_gets_and_gives_structured_arrays(tool, run):
    tool.write(
        "reference.py",
        "def make():\n    return {'tag': [1] * 32, 'value': range(32), 'q': [[1, 2, 3]] * 32}\n"
        "def same(x, final):\n    assert x.shape == final.y.shape == (32,) and x['q'][5, 2] == 3\n    return x\n",
    )
    x, y = items(init={"python": "reference.py:make"}), items(expect={"python": "reference.py:same"})
    run(copying(x=x, y=y)).expect(0)
    run(copying(COPY + "y[t].value += t == 4;", x=x, y=y)).expect(1, "y.value[4] is 5")


@pytest.mark.gpu
def test_large_records_stay_on_the_gpu_and_can_be_timed(tool):
    spec = copying("y[blockIdx.x * 256 + t] = x[blockIdx.x * 256 + t];")
    for records in spec["buffers"].values():
        records["shape"] = 2**24
    spec["launches"][0].update(grid=2**16, block=256)
    (case,) = tool.reported("bench", spec, "--device", "cuda").expect(0).cases
    assert case["filled_on_device"]
    assert case["checked_on_device"]


@pytest.mark.parametrize(
    ("x", "phrase"),
    [
        (items(type="u8"), "has fields, so type belongs to each of them"),
        (items(fields={}), "1 to 256 fields, not 0"),
        (items(fields={"in": {"type": "u8"}}), "`in` cannot name a field"),
        (items("offset", [0, 4, 7]), "x.q at offset 7 overlaps x.value, which has the bytes from 4 to 7"),
        (items(align=12), "power of two"),
        (items("tolerance", ["exact"]), "field x.tag has no expect"),
        (buffer("u8", packed=True), "packed does nothing, because buffer x has no fields"),
        (items(init="x[0]"), "x holds records; read a field: x.tag[...], x.value[...], x.q[...]"),
        (items(init="address(x.q)"), "x.q is a field"),
        (items(), "x.tag has no init"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(tool, x, phrase):
    tool.check(copying(x=x)).expect(2, "spec.json:", phrase)
