"""s4, u4, e2m1 and e8m0, with NumPy and ml_dtypes on the other side."""

import pytest
from specs import buffer, kernel

np = pytest.importorskip("numpy")

PEERS = {"s4": "int4", "u4": "uint4", "e2m1": "float4_e2m1fn", "e8m0": "float8_e8m0fnu"}


@pytest.fixture
def ml_dtypes(build_dir, monkeypatch):
    monkeypatch.syspath_prepend(build_dir / "peers" / "ml_dtypes")
    return pytest.importorskip("ml_dtypes", minversion="0.5")


def idle(*assertions, **buffers):
    return kernel("", "", buffers, args=[], top={"assert": list(assertions)})


def dumped(tool, name):
    return np.load(tool.directory / "dump" / "spec" / f"{name}.npy")


def packed(codes):
    codes = np.append(codes & 15, np.zeros(len(codes) % 2, "u1"))
    return codes[::2] | codes[1::2] << 4


def values_for(name):
    """Seeded, with every tie. They are float32's, through which ml_dtypes converts."""
    generator = np.random.default_rng(0)
    if name == "e2m1":
        return np.append(generator.uniform(-8, 8, 501), np.arange(-32, 32) / 4).astype("f4")
    if name == "e8m0":
        return np.append(2 ** generator.uniform(-125, 127, 501), 1.5 * 2.0 ** np.arange(-125, 127)).astype("f4")
    return generator.integers(0, 16, 501) - (8 if name == "s4" else 0)


@pytest.mark.parametrize("name", PEERS)
def test_a_kernel_sees_the_bits_that_ml_dtypes_gives(tool, both_ways, ml_dtypes, name):
    values = values_for(name)
    theirs = values.astype(getattr(ml_dtypes, PEERS[name]))
    codes = theirs.view("u1") if name == "e8m0" else packed(theirs.view("u1"))
    np.save(tool.directory / "values.npy", values)
    np.save(tool.directory / "theirs.npy", theirs)
    tool.write("codes.bin", codes.tobytes())
    buffers = {
        "v": {"init": {"file": "values.npy"}},
        "x": buffer(name, len(values), init="v[i]"),
        "bits": buffer("u8", len(codes), expect={"file": "codes.bin"}),
        "y": buffer(name, len(values), expect={"file": "theirs.npy"}),
        "z": buffer(name, len(values), init={"file": "codes.bin"}),
    }
    body = f"for (int k = t; k < {len(codes)}; k += 32) bits[k] = y[k] = x[k];"
    if name != "e8m0":  # The counts are odd, and the last half byte is padding.
        body += f"if (t == {(len(codes) - 1) % 32}) bits[{len(codes) - 1}] &= 15;"
    spec = kernel("const char* x, char* bits, char* y", body, buffers, ["x", "bits", "y"])
    outcome, jobs = both_ways(spec)
    assert (outcome.code, jobs) == (0, ["filled", "checked"]), outcome.text
    both_ways(spec, "--dump", "dump")[0].expect(0)
    for each in "xyz":
        assert np.array_equal(dumped(tool, each), theirs.astype("f4"))


def test_the_edges_of_each_type(tool):
    facts = ["u4(17) == 1", "s4(9) == -7", "e2m1(1e9) == 6", "e2m1(nan) == 6", "bits_e2m1(-0.5) == 9"]
    facts += ["bits_e8m0(0) == 0", "e8m0(inf) == 2.0 ** 127", "isnan(e8m0(-1))", "from_bits_e8m0(0) == 2.0 ** -127"]
    tool.reported("run", idle(*facts), "--device", "cpu").expect(0)


def test_random_data_covers_its_range(tool, both_ways):
    ranges = {"s4": [-8, 8], "u4": [0, 16], "e2m1": [-1, 6], "e8m0": [0.25, 8]}
    spec = idle(**{name: buffer(name, 999, init={"uniform": bounds}) for name, bounds in ranges.items()})
    both_ways(spec, "--dump", "dump")[0].expect(0)
    assert {name: sorted(set(dumped(tool, name))) for name in ranges} == {
        "s4": list(range(-8, 8)),
        "u4": list(range(16)),
        "e2m1": [-1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4],
        "e8m0": [0.25, 0.5, 1, 2, 4],
    }


@pytest.mark.parametrize("name", ["s4", "u4", "e2m1"])
def test_one_unwritten_nibble_is_found_though_values_equal_poison(both_ways, name):
    buffers = {"x": buffer(name, 64, init={"uniform": [0, 6]}), "y": buffer(name, 64, expect="x[i]")}
    body = "y[t] = t == 9 ? (y[t] & 0xf0) | (x[t] & 15) : x[t];"
    outcome, _ = both_ways(kernel("char* x, char* y", body, buffers, top={"allow": ["unset"]}))
    outcome.expect(1, "1 of 64 elements of y was never written", "y[19]")


def test_offsets_scalars_and_fills_count_nibbles(run):
    buffers = {"x": buffer("u4", 8, init="i"), "y": buffer("u8", 4, expect=[0x54, 0x21, 0xEE, 0x76])}
    buffers["z"] = buffer("s4", 3)
    arguments = [{"buffer": "x", "offset": 4}, {"struct": [{"u4": [1, 2]}]}, "z", {"u64": "address(x, 6)"}, "y"]
    body = "y[0] = *x; y[1] = pair.x; y[2] = *z; y[3] = *last;"
    spec = kernel("char* x, char1 pair, char* z, char* last, char* y", body, buffers, arguments, block=1)
    spec["launches"].insert(0, {"fill": "z", "value": -2})
    run(spec).expect(0)
    arguments[0]["offset"] = 3
    run(spec).expect(2, "an offset into it is even, not 3")


@pytest.mark.parametrize(
    ("name", "init", "phrase"),
    [
        ("u4", 16, "does not fit u4, which holds 0 to 15"),
        ("s4", {"uniform": [0, 9]}, "whose range is [-8, 8)"),
        ("e8m0", {"uniform": [-1, 1]}, "whose values are positive"),
        ("e8m0", {"normal": [0, 1]}, "negative numbers"),
    ],
)
def test_values_that_do_not_fit(tool, name, init, phrase):
    tool.check(idle(x=buffer(name, init=init))).expect(2, phrase)
