"""What the tests of embed and its drop-in forms share."""

import random
import shutil
from dataclasses import dataclass

import pytest

STRICT = ["-Wall", "-Wextra", "-pedantic-errors", "-Werror"]
LINKERS = [
    pytest.param(
        f"-fuse-ld={name}", id=name, marks=pytest.mark.skipif(not shutil.which(f"ld.{name}"), reason=f"needs ld.{name}")
    )
    for name in ("bfd", "gold", "lld")
]

# Valid as C and as C++. Writes the data out, after checking everything else that is promised about it.
DUMP = """
#include <stdio.h>
#include "data.h"
extern const char misaligner;
const char misaligner = 1;
int main(void) {
  const unsigned char* volatile start = data;
  if ((uintptr_t)start % 16 != 0 || start + data_size != data_end || *data_end != 0) return 1;
  return fwrite(data, 1, data_size, stdout) != data_size;
}
"""


def awkward_bytes():
    """Every byte before a digit, trigraphs, and the characters that end a string or a comment."""
    pairs = b"".join(bytes([byte]) + b"7" for byte in range(256))
    return pairs + b'??/??=???"\\*/\r\n' + random.Random(0).randbytes(110_000)


@dataclass
class Symbol:
    value: int
    size: int
    binding: str
    visibility: str
    section: str


@dataclass
class Section:
    size: int
    flags: str
    alignment: int


def symbols_of(tool, path):
    rows = [line.split() for line in tool.shell("readelf", "-sW", path).decode().splitlines()]
    return {
        row[7]: Symbol(int(row[1], 16), int(row[2], 0), *row[4:7])
        for row in rows
        if len(row) == 8 and row[0][:-1].isdigit() and row[3] not in ("SECTION", "FILE")
    }


def sections_of(tool, path):
    lines = tool.shell("readelf", "-SW", path).decode().splitlines()
    rows = [line.partition("]")[2].split() for line in lines if "PROGBITS" in line]
    return {row[0]: Section(int(row[4], 16), row[6] if len(row) == 10 else "", int(row[-1])) for row in rows}


def has_executable_stack(tool, path):
    [stack] = [line for line in tool.shell("readelf", "-lW", path).decode().splitlines() if "GNU_STACK" in line]
    return "RWE" in stack
