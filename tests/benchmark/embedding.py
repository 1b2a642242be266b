"""embed and inspect, beside objcopy, cp, bin2c and cuobjdump."""

import os
import struct

from measure import CASES, SkippedError, need

CUBIN = CASES / "images" / "basic.sm_90.cubin"
OBJCOPY = ["objcopy", "-I", "binary", "-O", "default"]


def write_fatbin(path, mebibytes):
    """Real machine code, and compressed PTX, repeated."""
    sample = (CASES / "images" / "basic.fatbin").read_bytes()
    entries = sample[16:] * (mebibytes * 2**20 // len(sample[16:]) + 1)
    path.write_bytes(sample[:8] + struct.pack("<Q", len(entries)) + entries)


def embed(bench):
    def remove_outputs():
        for path in bench.scratch.glob("out*"):
            path.unlink()

    def medians(*works, rounds=11):
        return bench.medians(works, rounds, remove_outputs)

    def sync_outputs():
        for path in bench.scratch.glob("old*"):
            with open(path, "rb") as file:
                os.fsync(file.fileno())

    def rebuilds(*works):
        """Each replaces its own output, which is on disk, as that of an earlier build would be."""
        bench.medians(works, rounds=1)
        return bench.medians(works, before=sync_outputs)

    command = [bench.tool, "embed"]
    times = medians([*command, CUBIN, "-o", "out.o"], [*OBJCOPY, CUBIN, "out.o"], rounds=201)
    bench.faster("A 12 KiB cubin to an object, against objcopy", *times, at_least=1)

    write_fatbin(bench.scratch / "large.fatbin", 256)
    large = [*command, "large.fatbin", "-o", "out.o"]
    bench.as_long(
        "A 256 MiB fatbin to an object, against cp", *medians(large, ["cp", "large.fatbin", "out"]), at_most=1.25
    )
    bench.hold("  its peak memory", bench.peak_mebibytes(large), "MiB", at_most=32)
    times = rebuilds([*command, "large.fatbin", "-o", "old.o"], ["cp", "large.fatbin", "old"])
    bench.as_long("  over an existing file", *times, at_most=1)

    names = [f"k{index}.cubin" for index in range(1000)]
    for name in names:
        (bench.scratch / name).write_bytes(CUBIN.read_bytes())
    loop = ["sh", "-c", f'for name in k*.cubin; do {" ".join(OBJCOPY)} "$name" "out.$name.o"; done']
    bench.faster(
        "1,000 cubins, against a loop of objcopy",
        *medians([*command, *names, "-o", "out.o"], loop, rounds=5),
        at_least=50,
    )

    need("bin2c")
    write_fatbin(bench.scratch / "k.fatbin", 8)
    ours, theirs = [*command, "imageBytes=k.fatbin", "-o"], ["bin2c", "--const", "k.fatbin"]
    times = medians([*ours, "out.h"], lambda: bench.run(theirs, "out.h"))
    bench.faster("8 MiB to a header, against bin2c", *times, at_least=15)
    times = rebuilds([*ours, "old.h"], lambda: bench.run(theirs, "old.bin2c.h"))
    bench.faster("  over an existing file", *times, at_least=20)

    bench.run([*ours, "ours.h"])
    bench.run(theirs, "theirs.h")
    (bench.scratch / "user.cpp").write_text("const void* image() { return imageBytes; }")
    builds = (["g++", "-O2", "-c", "-include", name, "user.cpp"] for name in ("ours.h", "theirs.h"))
    bench.faster("  g++ -O2 on it, against bin2c's", *medians(*builds, rounds=1), at_least=10)


def inspect(bench):
    cuobjdump = need("cuobjdump")
    library = next(need("nvcc").resolve().parent.parent.glob("lib*/libcublas.so"), None)
    if not library:
        raise SkippedError("needs libcublas")
    command = [bench.tool, "inspect", library]
    times = bench.medians([[*command, "--images"], [cuobjdump, "-lelf", library]])
    bench.faster("--images on libcublas, against cuobjdump -lelf", *times, at_least=10)
    times = bench.medians([command, [cuobjdump, "-res-usage", library]])
    bench.faster("All of libcublas, against cuobjdump -res-usage", *times, at_least=2)
