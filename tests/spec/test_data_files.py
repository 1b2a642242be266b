""".npy, .npz and safetensors as inputs, and --dump, with NumPy on the other side."""

import io
import json
import random
import struct
import zipfile

import pytest
from specs import add_one, kernel

np = pytest.importorskip("numpy")

DTYPES = ["?", "i1", "u1", "<i2", ">u2", ">i4", "<u4", "<i8", ">u8", "<f2", ">f2", ">f4", "<f8", "<c8", ">c16"]


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def npz(save=np.savez_compressed, **arrays):
    file = io.BytesIO()
    save(file, **arrays)
    return file.getvalue()


def safetensors(**tensors):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, (dtype, shape, contents) in tensors.items():
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [len(data), len(data) + len(contents)]}
        data += contents
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def idle(**buffers):
    return kernel("", "", buffers, args=[])


def dumped(tool, name="x"):
    return np.load(tool.directory / "dump" / "spec" / f"{name}.npy")


@pytest.mark.parametrize("order", ["C", "F"])
def test_every_type_comes_back_in_either_order_and_endianness(tool, run, order):
    values = np.arange(24).reshape(2, 3, 4)
    arrays = {
        f"x{index}": np.asarray((values * (1 + 2j) if "c" in dtype else values).astype(dtype), order=order)
        for index, dtype in enumerate(DTYPES)
    }
    for index, (name, array) in enumerate(arrays.items()):
        tool.write(f"{name}.npy", npy(array, (1 + index % 3, 0)))
    spec = idle(**{name: {"init": {"file": f"{name}.npy"}} for name in arrays})
    run({**spec, "assert": ["x5[1, 2, 0] == 20", "x14[0, 1, 1, 1] == 10"]}, "--dump", "dump").expect(0)
    for name, array in arrays.items():
        assert dumped(tool, name).dtype == array.dtype.newbyteorder("<")
        assert np.array_equal(dumped(tool, name), array)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0)])
def test_scalars_and_empty_arrays(tool, shape):
    tool.write("x.npy", npy(np.ones(shape, "f4")))
    tool.reported("run", idle(x={"init": {"file": "x.npy"}}), "--device", "cpu", "--dump", "dump").expect(0)
    assert np.array_equal(dumped(tool), np.ones(shape))


def test_floats_are_rounded_to_the_buffer_and_bfloat16_is_dumped_as_float32(tool):
    tool.write("x.npy", npy(np.array([[1 + 2**-8 + 2**-40, 3]])))
    tool.write("bits.npy", npy(np.array([0x3F81, 0x4040], "<u2").view("V2")))
    spec = idle(
        x={"type": "bf16", "shape": 2, "init": {"file": "x.npy"}, "expect": {"file": "bits.npy"}, "tolerance": "exact"}
    )
    tool.reported("run", spec, "--device", "cpu", "--dump", "dump").expect(0)
    assert (dumped(tool).dtype, dumped(tool).tolist()) == (np.float32, [1 + 2**-7, 3])


def test_a_field_may_have_the_name_of_a_key_of_the_header(tool):
    names = ["shape", "fortran_order", "descr"]
    records = np.asfortranarray(np.arange(18, dtype="i4").view([(name, "i4") for name in names]).reshape(2, 3))
    tool.write("x.npy", npy(records))
    spec = idle(x={"shape": [2, 3], "init": {"file": "x.npy"}, "fields": {name: {"type": "i32"} for name in names}})
    tool.check({**spec, "assert": ["x.shape[0, 1] == 3", "x.descr[1, 0] == 11"]}).expect(0)


def test_safetensors(tool):
    tool.write(
        "w.safetensors",
        safetensors(
            odd=("U8", [1], b"\7"), **{"layer.1": ("BF16", [2, 1], b"\x80\x3f\0\x40")}, small=("F8_E4M3", [], b"\x38")
        ),
    )
    tool.write("one.safetensors", safetensors(only=("I64", [1], struct.pack("<q", -5))))
    spec = idle(
        a={"init": {"file": "w.safetensors", "tensor": "layer.${n}"}},
        b={"init": {"file": "w.safetensors", "tensor": "small"}},
        c={"type": "i8", "init": {"file": "one.safetensors"}},
    )
    tool.check({**spec, "vars": {"n": 1}, "assert": ["a[1, 0] == 2", "b[0] == 1", "c[0] == -5"]}).expect(0)


@pytest.mark.parametrize(
    ("contents", "keys", "phrase"),
    [
        (npy(np.ones((3, 4), "f4")), {"shape": [4, 3]}, "has the shape [3, 4], but x has the shape [4, 3]"),
        (npy(np.ones(5, "f4")), {"shape": 4}, "has the shape [5]"),
        (npy(np.ones(4, "u2")), {"type": "bf16"}, "holds u16, but x is bf16"),
        (npy(np.ones(4, "c8")), {"type": "f32"}, "holds c64"),
        (npy(np.array([300])), {"type": "u8"}, "300"),
        (npy(np.ones(4, "u2").view("V2")), {}, "needs a type"),
        (npy(np.ones(4, "u2").view("V2")), {"type": "f32"}, "items of 2 bytes"),
        (npy(np.array(["a"])), {}, "`<U1`"),
        (npy(np.array([None])), {}, "`|O`"),
        (npy(np.ones(1, "f4,f4")), {}, "records"),
        (npy(np.ones([1] * 9)), {}, "9 axes"),
        (npy(np.ones(4))[:-1], {}, "truncated"),
        (b"\x93NUMPY\2\0" + struct.pack("<I", 2**20 + 1), {}, "the limit is 1 MiB"),
        (b"PK\3\4", {}, ".npz"),
        (b"", {}, "not a .npy file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_npy_refusals(tool, contents, keys, phrase):
    tool.write("x.npy", contents)
    tool.check(idle(x={"init": {"file": "x.npy"}, **keys})).expect(2, "spec.json:", phrase)


@pytest.mark.parametrize(
    ("contents", "tensor", "phrase"),
    [
        (safetensors(a=("U8", [], b"1"), b=("U8", [], b"1")), None, 'choose one with "tensor": a, b'),
        (safetensors(weight=("U8", [], b"1")), "wieght", "did you mean `weight`"),
        (safetensors(a=("F6_E2M3", [4], b"123")), "a", 'holds F6_E2M3, which is no type that a buffer can have; "t'),
        (safetensors(a=("TEXT", [1], b"1")), "a", "holds TEXT"),
        (safetensors(a=("F4", [4], b"1234")), "a", "do not fit its shape"),
        (safetensors(a=("U8", [2], b"1")), "a", "do not fit its shape"),
        (safetensors(a=("U8", [-1], b"1")), "a", "not a list of counts"),
        (safetensors(a=("U8", [2**40, 2**40], b"1")), "a", "2^63"),
        (safetensors(a=("U8", [2], b"12"))[:-1], "a", "truncated"),
        (b"version https://git-lfs", "a", "not a safetensors file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_safetensors_refusals(tool, contents, tensor, phrase):
    tool.write("x.safetensors", contents)
    tool.check(idle(x={"init": {"file": "x.safetensors", **({"tensor": tensor} if tensor else {})}})).expect(
        2, "x.safetensors: ", phrase
    )


def test_safetensors_of_every_width_and_after_white_space(tool):
    contents = safetensors(
        four=("F4", [2, 2], b"\x21\xf7"), six=("F6_E3M2", [2, 4], b"abcdef"), scale=("F8_E8M0", [1], b"\x80")
    )
    (size,) = struct.unpack_from("<Q", contents)
    tool.write("w.safetensors", struct.pack("<Q", size + 2) + b" \n" + contents[8:])

    def tensor(name, **keys):
        return {"init": {"file": "w.safetensors", "tensor": name}, **keys}

    spec = idle(a=tensor("four"), b=tensor("four", type="u8"), c=tensor("six", type="u8"), d=tensor("scale"))
    facts = ["a[0, 0] == 0.5 and a[1, 1] == -6", "b[1, 0] == 0xf7", "c[1, 2] == 102", "d[0] == 2"]
    tool.check({**spec, "assert": facts}).expect(0)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("is_zip64", [False, True])
def test_npz(tool, monkeypatch, save, is_zip64):
    if is_zip64:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    contents = npz(save, a=np.arange(100_000).reshape(4, -1), b=np.array([2.5], ">f4"))
    assert (b"PK\6\6" in contents) == is_zip64
    tool.write("x.npz", contents)
    spec = idle(**{name: {"init": {"file": "x.npz", "tensor": name}} for name in "ab"})
    tool.check({**spec, "assert": ["a[3, 24999] == 99999", "b[0] == 2.5"]}).expect(0)


@pytest.mark.parametrize(
    ("contents", "phrase"),
    [
        (npz(a=1, b=2), 'choose one with "tensor": a, b'),
        (npz(), "no tensors"),
        (npz(a=1)[:-30], "not a zip archive"),
        (npz(np.savez, a=np.frombuffer(b"good", "u1")).replace(b"good", b"evil"), "a.npy: the zip archive is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_npz_refusals(tool, contents, phrase):
    tool.write("x.npz", contents)
    tool.check(idle(x={"init": {"file": "x.npz"}})).expect(2, "x.npz: ", phrase)


@pytest.mark.parametrize(
    ("name", "loader"), [("x.csv", "loadtxt"), ("x.TXT", "loadtxt"), ("x.pt", "torch.load"), ("x.pkl", "pickle.load")]
)
def test_formats_that_are_not_read_fill_only_bytes(tool, name, loader):
    tool.write(name, "1,2\n")
    tool.check(idle(x={"type": "f32", "shape": 1, "init": {"file": name}})).expect(2, name, "numpy.save", loader)
    tool.check({**idle(x={"type": "u8", "shape": 4, "init": {"file": name}}), "assert": ["x[1] == 44"]}).expect(0)


def test_a_raw_file_needs_a_type_and_a_shape(tool):
    tool.write("x.bin", bytes(4))
    tool.check(idle(x={"type": "f32", "init": {"file": "x.bin"}})).expect(2, "needs a shape")


@pytest.mark.parametrize(
    ("name", "intact"),
    [
        ("x.npy", npy(np.ones((2, 3), ">f4", order="F"))),
        ("x.safetensors", safetensors(a=("F32", [2], bytes(8)))),
        ("x.npz", npz(a=np.ones(3))),
    ],
    ids=["npy", "safetensors", "npz"],
)
def test_damaged_files_are_read_or_refused(tool, name, intact):
    generator = random.Random(0)
    for index in range(300):
        damaged = bytearray(intact)
        damaged[generator.randrange(len(damaged))] = generator.choice(b"0123456789(),'\"[]{}-\0\xff")
        tool.write(f"{index}{name}", bytes(damaged))
    cases = tool.check({**idle(x={"init": {"file": "${n}" + name}}), "sweep": {"n": list(range(300))}}).cases
    assert {case["status"] for case in cases} == {"pass", "invalid"}


def test_dump_holds_what_failed_under_safe_and_distinct_names(tool, run):
    tool.write("specs/a.json", add_one(name="../../x", y={"expect": "0"}, sweep={"k": ["a/b", "a*b"]}))
    tool.write("specs/b.json", add_one(name="../../x", sweep={"k": ["A/B"]}, vars={"n": 3}, x={"init": "i"}))
    run(tool.directory / "specs", "--dump", "dump").expect(1)
    names = ["_.._.._x_k=A_B~3", "_.._.._x_k=a_b", "_.._.._x_k=a_b~2"]
    assert sorted(path.name for path in (tool.directory / "dump").iterdir()) == names
    assert np.load(tool.directory / "dump" / names[0] / "y.npy").tolist() == [1, 2, 3]
    x, y = (np.load(tool.directory / "dump" / names[1] / f"{name}.npy") for name in "xy")
    assert np.array_equal(y, x + np.float32(1))


def test_dump_leaves_no_stale_file_and_replaces_no_input(tool, run):
    run(add_one(), "--dump", "dump").expect(0)
    run(add_one(y={"expect": {"file": "dump/spec/y.npy"}}), "--dump", "dump").expect(2, "would be overwritten")
    run(add_one(launch={"args": [None, "y", {"i64": 1}]}), "--dump", "dump").expect(1)
    assert list((tool.directory / "dump" / "spec").iterdir()) == []
