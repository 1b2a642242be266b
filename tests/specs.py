"""Small specs for tests to vary."""

from conftest import CASES

FATBIN = CASES / "images" / "basic.fatbin"


def add_one(x=None, y=None, launch=None, **top):
    """A spec that passes. The arguments add or replace keys, and remove those that they set to None."""

    def merged(base, changes):
        return {key: value for key, value in {**base, **(changes or {})}.items() if value is not None}

    buffers = {
        "x": merged({"type": "f32", "shape": "n", "init": {"uniform": [-1, 1]}}, x),
        "y": merged({"type": "f32", "shape": "n", "expect": "x[i] + 1"}, y),
    }
    launches = [
        merged({"kernel": "add_one", "grid": "cdiv(n, 256)", "block": 256, "args": ["x", "y", {"i64": "n"}]}, launch)
    ]
    return merged({"module": str(FATBIN), "vars": {"n": 100}, "buffers": buffers, "launches": launches}, top)


def kernel(parameters, body, buffers, args=None, prelude="", attributes="", top=None, **launch):
    """One launch of a kernel `k`, in which `t` is the thread's index. By default it is given every buffer."""
    code = f"{prelude}\n__global__ void {attributes} k({parameters}) {{ const int t = threadIdx.x; (void)t; {body} }}"
    launch = {"kernel": "k", "grid": 1, "block": 32, "args": list(buffers) if args is None else args, **launch}
    return {"module": {"code": code}, "buffers": buffers, "launches": [launch], **(top or {})}


def buffer(type_name, shape=32, **keys):
    return {"type": type_name, "shape": shape, **keys}


def axpy(module, **launch):
    """A spec that passes with cases/kernels/axpy.hip, or an image of it."""
    buffers = {name: buffer("f32", 1024, init=init) for name, init in (("x", "i"), ("b", "1000 - i"))}
    buffers["y"] = buffer("f32", 1024, expect="2 * x[i] + b[i]")
    launch = {"kernel": "axpy", "grid": 16, "block": 64, "args": [{"f32": 2}, "x", "b", "y", {"i32": 1024}], **launch}
    return {"module": str(module), "buffers": buffers, "launches": [launch]}
