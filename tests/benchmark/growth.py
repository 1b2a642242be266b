"""Ten times the input should take about ten times the time and memory, and not a hundred."""

import io
import json
import struct
import zipfile

from measure import CASES

PTX = CASES / "images" / "basic.ptx"
PTX_START = ".version 8.0\n.target sm_90\n.address_size 64\n"
LAUNCH = {"kernel": "nothing", "grid": 1, "block": 1}
NPY = b"\x93NUMPY\1\0\x36\0" + b"{'descr': '|u1', 'fortran_order': False, 'shape': ()}\n" + b"\7"


def floats(count, init):
    return {"type": "f32", "shape": count, "init": init}


def spec(**keys):
    return {"input": {"module": str(PTX), "launches": [LAUNCH], **keys}}


def zipped(members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        for name, contents in members.items():
            writer.writestr(name, contents)
    return archive.getvalue()


def asserted_buffers(count):
    buffers = {f"x{k}": floats(1, 1) for k in range(count)}
    return spec(buffers=buffers, **{"assert": [f"{x}[0] == 1" for x in buffers]})


def fields(count):
    record = {"shape": 4, "fields": {f"f{k}": {"type": "u8", "init": 1} for k in range(100)}}
    return spec(buffers={f"x{k}": record for k in range(count // 100)})


def chain_of_lets(count):
    lets = {f"v{k}": {"shape": 1000, "value": f"v{k - 1}[i] + 1" if k else "i"} for k in range(count)}
    return spec(let=lets, **{"assert": f"v{count - 1}[0] == {count - 1}"})


def recurrence(count):
    let = {"shape": count, "value": "s[i - 1] + 1 if i else 0"}
    return spec(let={"s": let}, **{"assert": f"s[{count - 1}] == {count - 1}"})


def loop(count):
    body = [{"fill": "x", "value": "k"}, LAUNCH]
    return spec(buffers={"x": floats(1, 1)}, launches=[{"for": f"k in range({count})", "launches": body}])


def one_tensor_of(name, contents):
    return {**spec(buffers={"x": {"init": {"file": name, "tensor": "t0"}}}), name: contents}


def safetensors(count):
    entry = {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}
    header = json.dumps({f"t{k}": entry for k in range(count)}).encode()
    return one_tensor_of("x.safetensors", struct.pack("Q", len(header)) + header + b"\7")


def database(count):
    entries = [{"directory": ".", "file": f"k{k}.cu", "command": f"nvcc -DN={k} -c k{k}.cu"} for k in range(count)]
    files = {"k0.cu": "__global__ void nothing() {}", "compile_commands.json": entries}
    return {**spec(module={"path": "k0.cu", "database": "."}), **files}


def clusters(count):
    code = '__global__ void nothing() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;"); }'
    return spec(module={"code": code}, launches=[{**LAUNCH, "grid": 4 * count, "cluster": 4, "block": 64}])


def kernels(count):
    return {"input": PTX_START + "".join(f".entry k{k}() {{ ret; }}\n" for k in range(count))}


# The command, the smaller size, and the files of a size. The command is given the one named "input".
WORKS = {
    "Cases": ("run", 2000, lambda n: spec(sweep={"n": list(range(n))})),
    "Cases that `only` rules out": ("run", 10_000, lambda n: spec(sweep={"n": list(range(n))}, only="n == 0")),
    "Launches": ("run", 3000, lambda n: spec(launches=[LAUNCH] * n)),
    "Iterations of a loop": ("run", 4000, loop),
    "Buffers": ("check", 400, lambda n: spec(buffers={f"x{k}": floats(1, 1) for k in range(n)})),
    "Buffers with assertions": ("run", 400, asserted_buffers),
    "Fields": ("run", 1600, fields),
    "Lets in a chain": ("run", 100, chain_of_lets),
    "Elements": ("run", 2 * 10**6, lambda n: spec(buffers={"x": floats(n, "i * i")})),
    "Elements of a recurrence": ("run", 200_000, recurrence),
    "Listed values": ("check", 30_000, lambda n: spec(buffers={"x": floats(n, [1] * n)})),
    "Variables": ("check", 10_000, lambda n: spec(vars={f"v{k}": k for k in range(n)})),
    "Tensors in safetensors": ("run", 20_000, safetensors),
    "Arrays in .npz": ("run", 5000, lambda n: one_tensor_of("x.npz", zipped({f"t{k}.npy": NPY for k in range(n)}))),
    "Entries of a database": ("run", 5000, database),
    "Clusters": ("run", 2000, clusters),
    "Kernels, inspected": ("inspect", 10_000, kernels),
    "Kernels, audited": ("audit", 10_000, kernels),
    "Members of a wheel": ("audit", 500, lambda n: {"input": zipped({f"{k}.ptx": PTX.read_text() for k in range(n)})}),
}


def write_files(folder, files):
    folder.mkdir(exist_ok=True)
    for name, contents in files.items():
        text = json.dumps(contents) if isinstance(contents, dict | list) else contents
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)


def run(bench):
    for label, (verb, size, make) in WORKS.items():
        commands = []
        for count in (size, 10 * size):
            write_files(bench.scratch / str(count), make(count))
            commands.append([bench.tool, verb, f"{count}/input", *["--device", "cpu"] * (verb == "run")])
        small, large = bench.medians(commands, rounds=3)
        bench.as_long(f"{label}: {10 * size:,} against {size:,}", large, small, at_most=20)
        small, large = map(bench.peak_mebibytes, commands)
        bench.hold("  memory", large / small, "x as much", f"{large:.0f} against {small:.0f} MiB", at_most=12)
