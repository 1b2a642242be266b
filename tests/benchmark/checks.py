"""What the CPU device's checks for races and unset values cost, beside the same run with --no-races."""

import json

from measure import ROOT, need

MEBI = 1 << 20
SIZES = {"u8": 1, "f16": 2, "i32": 4, "f32": 4}


def given(element, count, low=-1, high=1):
    return {"type": element, "shape": count, "init": {"uniform": [low, high]}}


def changing(element, count, low=-1, high=1):
    return {**given(element, count, low, high), "mutable": True}


def output(element, count):
    return {"type": element, "shape": count}


def zeros(element, count):
    return {"type": element, "shape": count, "init": 0, "mutable": True}


def workloads():
    """Each is a label, a kernel, its grid and block, its buffers and its integer arguments."""
    many = 8 * MEBI
    yield "axpy", "axpy", many // 256, 256, [given("f32", many), changing("f32", many)], []
    yield "Block sum", "block_sum", many // 512, 256, [given("f32", many // 2), zeros("f32", 1)], []
    square = 384 * 384
    yield (
        "Tiled matmul",
        "tiled_matmul",
        [24, 24],
        [16, 16],
        [*[given("f32", square)] * 2, output("f32", square)],
        [384],
    )
    yield "wmma matmul", "wmma_matmul", [24, 24], 32, [*[given("f16", square)] * 2, output("f32", square)], [384]
    yield "Attention", "attention", 8, 128, [*[given("f32", 1024 * 32)] * 3, output("f32", 1024 * 32)], [1024]
    yield "Mandelbrot", "mandelbrot", 2304, 256, [output("i32", 768 * 768)], [768]
    yield "A sort in each thread", "sort_rows", 256, 128, [given("i32", MEBI, 0, 1000), output("i32", MEBI)], [32]
    yield "Histogram", "histogram", many // 4096, 256, [given("u8", many, 0, 256), zeros("i32", 256)], []
    yield "Transpose", "transpose", [64, 64], [32, 8], [given("f32", 4 * MEBI), output("f32", 4 * MEBI)], [2048]
    yield (
        "Convolution within one buffer",
        "convolve",
        4096,
        256,
        [changing("f32", 2 * MEBI + 31)],
        [31],
    )
    indexes = given("i32", 4 * MEBI, 0, 4 * MEBI)
    yield (
        "Random gather",
        "gather",
        16384,
        256,
        [indexes, changing("f32", 4 * MEBI), output("f32", 4 * MEBI)],
        [],
    )
    yield "Bytes, in place", "invert_bytes", 2 * many // 256, 256, [changing("u8", 2 * many, 0, 256)], []
    blocks = 32768
    yield (
        "A chain of blocks",
        "chain",
        blocks,
        256,
        [given("i32", 256 * blocks, 0, 9), output("i32", blocks), zeros("i32", blocks)],
        [],
    )


def specs():
    for label, kernel, grid, block, buffers, integers in workloads():
        named = {f"b{index}": buffer for index, buffer in enumerate(buffers)}
        launch = {"kernel": kernel, "grid": grid, "block": block, "args": [*named, *({"i32": n} for n in integers)]}
        yield label, {"module": "all.ptx", "buffers": named, "launches": [launch], "timeout": 120}


def compile_workloads(bench):
    bench.run(
        [need("nvcc"), "-ptx", "-arch=compute_90", ROOT / "tests" / "benchmark" / "workloads.cu", "-o", "all.ptx"]
    )


def run(bench):
    compile_workloads(bench)
    for label, spec in specs():
        (bench.scratch / "spec.json").write_text(json.dumps(spec))
        checked = [bench.tool, "run", "--device", "cpu", "spec.json"]
        unchecked = [*checked, "--no-races"]
        bench.as_long(label, *bench.medians([checked, unchecked], rounds=5), at_most=3)
        size = sum(buffer["shape"] * SIZES[buffer["type"]] for buffer in spec["buffers"].values()) / MEBI
        extra = bench.peak_mebibytes(checked) - bench.peak_mebibytes(unchecked)
        bench.hold("    memory", extra, "MiB more", f"for {size:.0f} MiB of buffers", at_most=round(8 * size + 64))
