"""Pointers in files, fixed addresses, and fills and copies of parts of buffers."""

import struct

import pytest

OLD = 0x7F2A40000000
FOLLOW = """extern "C" __global__ void follow(int** table, int* y) {
  y[threadIdx.x] = *table[threadIdx.x];
  ++table[threadIdx.x];
}"""
WHERE = 'extern "C" __global__ void where(int* x, long* y) { *y = (long)x + x[64]; }'


def table_spec(tool, pointers):
    """The table points into a, to b, which began at a's end, and past b's end. Its last word is no pointer."""
    tool.write("before.bin", struct.pack("4Q", OLD + 8, OLD + 16, OLD + 20, 7))
    tool.write("after.bin", struct.pack("4Q", OLD + 12, OLD + 20, OLD + 20, 7))
    files = {
        key: {"file": f"{name}.bin", "pointers": pointers} for key, name in [("init", "before"), ("expect", "after")]
    }
    return {
        "module": {"code": FOLLOW},
        "buffers": {
            "a": {"type": "i32", "shape": 4, "init": "10 + i"},
            "b": {"type": "i32", "shape": 1, "init": 20},
            "table": {"type": "u64", "shape": 4, **files},
            "y": {"type": "i32", "shape": 2, "expect": [12, 20]},
        },
        "launches": [{"kernel": "follow", "grid": 1, "block": 2, "args": ["table", "y"]}],
    }


def test_pointers_in_files_follow_their_buffers(tool, both_ways):
    both_ways(table_spec(tool, {"a": hex(OLD), "b": OLD + 16}))[0].expect(0)


@pytest.mark.parametrize(
    ("pointers", "phrase"),
    [({"c": OLD}, "there is no buffer `c`"), ({"a": OLD, "b": OLD + 8}, "b overlaps a"), ({"a": 0}, "an address")],
)
def test_wrong_pointers(tool, pointers, phrase):
    tool.check(table_spec(tool, pointers)).expect(2, phrase)


def neighbours(**changes):
    return {
        "module": {"code": WHERE},
        "buffers": {
            "x": {"type": "i32", "shape": 64, "init": 0, "address": "0x610000000000 - 256"},
            "next": {"type": "i32", "shape": 1, "init": 5, "address": "0x610000000000", **changes},
            "y": {"type": "i64", "shape": 1, "expect": "0x610000000000 - 256 + 5"},
        },
        "launches": [{"kernel": "where", "grid": 1, "block": 1, "args": ["x", "y"]}],
    }


@pytest.mark.parametrize("options", [[], ["--thorough"], ["--deterministic"]])
def test_buffers_lie_at_their_addresses(run, options):
    run(neighbours(), *options).expect(0)


@pytest.mark.parametrize(
    ("changes", "phrase"),
    [
        ({"address": "0x610000000004"}, "a multiple of 256"),
        ({"address": "0x610000000000 - 256"}, "overlaps"),
        ({"memory": "pinned"}, "fixed address"),
    ],
)
def test_wrong_addresses(tool, changes, phrase):
    tool.check(neighbours(**changes)).expect(2, phrase)


def transfers(step, expect=0):
    return {
        "buffers": {
            "x": {"type": "i32", "shape": 4, "init": "i + 1", "mutable": True},
            "y": {"type": "i16", "shape": 6, "init": 0, "expect": expect},
            "z": {"type": "u4", "shape": 8, "init": 0},
        },
        "launches": [step],
    }


@pytest.mark.parametrize(
    ("step", "expect"),
    [
        ({"fill": "y", "value": 9, "offset": 4}, [0, 0, 0, 0, 9, 9]),
        ({"fill": "y", "value": -2, "offset": 1, "count": 2}, [0, -2, -2, 0, 0, 0]),
        ({"copy": "x", "to": "y", "offset": 1}, [2, 0, 3, 0, 4, 0]),
        ({"copy": "x", "to": "y", "offset": 2, "to_offset": 1, "count": 2}, [0, 3, 0, 4, 0, 0]),
    ],
)
def test_parts_of_buffers_are_filled_and_copied(run, step, expect):
    run(transfers(step, expect)).expect(0)


@pytest.mark.parametrize(
    ("step", "phrase"),
    [
        ({"fill": "y", "value": 0, "offset": 7}, "an offset into y"),
        ({"fill": "y", "value": 0, "offset": 4, "count": 3}, "count"),
        ({"fill": "z", "value": 0, "count": 2}, "no offset or count"),
        ({"copy": "x", "to": "y", "count": 3, "to_offset": 1}, "y has room for 10"),
        ({"copy": "x", "to": "x", "count": 2, "to_offset": 1}, "copied to itself"),
    ],
)
def test_wrong_parts(tool, step, phrase):
    tool.check(transfers(step)).expect(2, phrase)
