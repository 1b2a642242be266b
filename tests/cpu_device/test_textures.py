"""Texture arguments, and the CPU device's sampling of them."""

import pytest
from specs import buffer, kernel

np = pytest.importorskip("numpy")

TEXTURE = "cudaTextureObject_t"
MODES = ["clamp", "wrap", "mirror", "border"]


def sampling(value, x, expect, y="f32", **texture):
    """Thread t stores `value`, which reads the texture `x`, in y[t]."""
    element = {"f32": "float", "i32": "int", "f64": "double"}[y]
    buffers = {"x": x, "y": buffer(y, expect=expect)}
    return kernel(
        f"{TEXTURE} x, {element}* y", f"y[t] = {value};", buffers, [{"texture": {"buffer": "x", **texture}}, "y"]
    )


def ramp(shape, type_name="f32", init="i + 1"):
    return buffer(type_name, shape, init=init)


def in_ptx(instruction):
    """A value: the low 16 bits of h, which the instruction sets, as an f16. %1 is the texture, and %2 is t + 0.5."""
    code = f"{{ .reg .b16 a, b, c, h; .reg .b32 p, q; {instruction} cvt.f32.f16 %0, h; }}"
    return f'[&] {{ float v; asm("{code}" : "=f"(v) : "l"(x), "f"(t + 0.5f)); return v; }}()'


ROW = "tex1D<float>(x, t - 11.5f)"
NORMALIZED_ROW = "tex1D<float>(x, (t - 11.5f) / 8)"
CLAMPED = "x[min(max(i - 12, 0), 7)]"
READS = {
    "clamp": sampling(ROW, ramp(8), CLAMPED),
    "border": sampling(ROW, ramp(8), "x[i - 12] if 12 <= i < 20 else 0", address="border"),
    "wrap": sampling(NORMALIZED_ROW, ramp(8), "x[(i - 12) % 8]", address="wrap", normalized=True),
    "mirror": sampling(
        NORMALIZED_ROW, ramp(8), "x[min((i - 12) % 16, 15 - (i - 12) % 16)]", address="mirror", normalized=True
    ),
    "wrap_needs_normalized": sampling(ROW, ramp(8), CLAMPED, address="wrap"),
    "mode_for_each_axis": sampling(
        "tex2D<float>(x, t % 8 + 0.5f, t / 8 + 0.5f)",
        ramp([2, 3]),
        "x[i // 8, min(i % 8, 2)] if i < 16 else 0",
        address=["border", "clamp"],
    ),
    "weights_have_8_bits": sampling(
        "tex1D<float>(x, 0.5f + (t + 0.3f) / 768)", ramp(2, init="256 * i"), "(i + 1) // 3", filter="linear"
    ),
    "linear_into_border": sampling(
        "tex1D<float>(x, t / 4.0f)", ramp(1, init=4), "max(4 - abs(i - 2), 0)", filter="linear", address="border"
    ),
    "trilinear": sampling(
        "tex3D<float>(x, 0.75f, 1, 0.5f + t / 8.0f)", ramp([5, 2, 2], init="i"), "0.25 + 1 + i / 2", filter="linear"
    ),
    "channels": sampling("tex2D<float4>(x, t % 8, t / 8).z", ramp([4, 8, 4]), "x[4 * i + 2]", channels=4),
    "f16": sampling("tex1D<float2>(x, t).y", ramp([32, 2], "f16", "i / 8"), "x[i, 1]", channels=2),
    "f16_result": sampling(
        in_ptx("tex.1d.v4.f16.f32 {a, h, b, c}, [%1, {%2}];"), ramp([32, 2], "f16"), "x[i, 1]", channels=2
    ),
    "f16x2_result": sampling(
        in_ptx("tex.1d.v2.f16x2.f32 {p, q}, [%1, {%2}]; mov.b32 {a, h}, q;"),
        ramp([32, 4], "f16"),
        "x[i, 3]",
        channels=4,
    ),
    "i8": sampling("tex1D<signed char>(x, t)", ramp(32, "i8", "8 * i - 128"), "x[i]", "i32"),
    "u16": sampling("tex1D<unsigned short>(x, t)", ramp(32, "u16", "2100 * i"), "x[i]", "i32"),
    "u8_normalized": sampling("tex1D<float>(x, t)", ramp(32, "u8", "8 * i + 7"), "x[i] / 255", read="normalized"),
    "i16_normalized": sampling(
        "tex1D<float>(x, t)", ramp(32, "i16", "2000 * i - 32768"), "max(x[i] / 32767, -1)", read="normalized"
    ),
    "u8_filtered": sampling("tex1D<float>(x, t + 0.5f)", ramp(32, "u8"), "x[i] / 255", filter="linear"),
    "f64": sampling(
        "__hiloint2double(tex1Dfetch<int2>(x, t).y, tex1Dfetch<int2>(x, t).x)",
        ramp(32, "f64", "-pi * i"),
        "x[i]",
        "f64",
    ),
    "layered_1d": sampling(
        "tex1DLayered<float>(x, t % 8, t / 8)", ramp([3, 8]), "x[min(i // 8, 2), i % 8]", layered=True
    ),
    "layered_2d": sampling("tex2DLayered<float>(x, t % 4, t / 4 % 2, t / 8)", ramp([4, 2, 4]), "x[i]", layered=True),
    "level": sampling("tex2DLod<float>(x, t % 8, t / 8, 0)", ramp([4, 8]), "x[i]"),
    "gradient": sampling("tex2DGrad<float>(x, t % 8, t / 8, {0, 0}, {0, 0})", ramp([4, 8]), "x[i]"),
    "gather": sampling(
        "[&] { float4 g = tex2Dgather<float4>(x, t / 4 + 1, 1, 1); return (&g.x)[t % 4]; }()",
        ramp([2, 9, 2]),
        "x[i % 4 < 2, i // 4 + (0 < i % 4 < 3), 1]",
        channels=2,
    ),
    "size": sampling(
        '[&] { int n; asm("txq.height.b32 %0, [%1];" : "=r"(n) : "l"(x)); return n; }()', ramp([5, 9]), 5, "i32"
    ),
    "fetch_outside": sampling("tex1Dfetch<float>(x, t - 12)", ramp(8), "x[i - 12] if 12 <= i < 20 else 0"),
    "fetch_from_too_long_for_an_array": sampling("tex1Dfetch<float>(x, 8192 * t)", ramp(2**18), "x[8192 * i]"),
    "fetch_from_two_axes": sampling("tex1Dfetch<float>(x, t - 4)", ramp([3, 8]), "x[i - 4] if 4 <= i < 28 else 0"),
}


@pytest.mark.parametrize("name", READS)
def test_a_texture_is_read(run, name):
    run(READS[name]).expect(0)


def test_ptx_alone_tells_that_a_texture_fits(run):
    spec = sampling("tex1D<float>(x, t)", ramp(32), "x[i]")
    spec["module"]["code"] = 'extern "C" ' + spec["module"]["code"]
    run(spec).expect(0)


def ping_pong():
    code = f"""
    struct Job {{ int shift; {TEXTURE} from; }};
    __global__ void rotate(Job job, float* to) {{
      to[threadIdx.x] = tex1D<float>(job.from, (threadIdx.x + job.shift) % 32);
    }}"""

    def rotate(source, target):
        return {
            "kernel": "rotate",
            "grid": 1,
            "block": 32,
            "args": [{"struct": [{"i32": 1}, {"texture": {"buffer": source}}]}, target],
        }

    buffers = {"a": buffer("f32", init="i", expect="(i + 2) % 32"), "b": buffer("f32", expect="(i + 3) % 32")}
    return {
        "module": {"code": code},
        "buffers": buffers,
        "launches": [rotate("a", "b"), rotate("b", "a"), rotate("a", "b")],
    }


def test_a_texture_holds_what_the_earlier_launches_left(run):
    run(ping_pong(), "--strict", "--deterministic").expect(0)


@pytest.mark.gpu
def test_textures_can_be_timed(tool):
    assert len(tool.reported("bench", ping_pong()).expect(0).cases[0]["timings"]) == 4


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (sampling("tex1D<float>(x + 1, t)", ramp(8), 0), "as a texture object, but it is not one"),
        (sampling("tex1D<float>(x, t)", ramp([4, 8]), 0), "read a 2D texture as a 1D one"),
        (sampling("tex1Dfetch<float>(x, t)", ramp(8), 0, memory="array"), "a GPU reads only zeros"),
        (sampling("tex2D<float>(x, t, 0)", ramp([2, 4, 8]), 0, layered=True), "a layered 2D texture as a 2D one"),
        (sampling("tex1D<float>(x, t)", ramp(8), 0, memory="linear"), "only tex1Dfetch can read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_cpu_device_finds_a_misused_texture(tool, spec, message):
    assert tool.reported("run", spec, "--device", "cpu").expect(1, message).kinds == ["fault"]


@pytest.mark.parametrize(
    ("x", "texture", "message"),
    [
        (ramp(0), {}, "cannot be empty"),
        (ramp([2, 2, 2, 2]), {}, "1 to 3 axes, but x has the shape [2, 2, 2, 2]"),
        (ramp(8), {"layered": True}, "an axis of layers and 1 or 2 more"),
        (ramp([8, 3]), {"channels": 3}, "1, 2 or 4 channels"),
        (ramp([8, 2]), {"channels": 4}, "the 4 channels are the buffer's last axis"),
        (ramp([8, 4], "f64"), {"channels": 4}, "at most 16 bytes"),
        (ramp(8, "bf16"), {}, "no textures of bf16"),
        (ramp(8, "i32"), {"filter": "linear"}, "x is read as i32"),
        (ramp(8, "u8"), {"filter": "linear", "read": "element"}, "x is read as u8"),
        (ramp(8), {"read": "normalized"}, "only 8-bit and 16-bit integers"),
        (ramp(8), {"filter": "linaer"}, "did you mean `linear`"),
        (ramp(8), {"address": ["wrap", "wrap"]}, "the texture has 1, not 2"),
        (ramp(8), {"memory": "linear", "normalized": True}, "linear memory has no"),
        (ramp(2**17 + 1), {"filter": "linear"}, "at most [131072] texels"),
        (ramp(2**28 + 1), {}, "at most 2^28 texels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_texture_that_no_gpu_could_make(tool, x, texture, message):
    tool.check(sampling("0", x, 0, **texture)).expect(2, message)


def test_a_kernel_that_fetches_and_samples_must_be_told_which_memory(tool):
    tool.check(sampling("tex1Dfetch<float>(x, t) + tex1D<float>(x, t)", ramp(8), 0)).expect(2, '"memory": "linear"')


def test_a_texture_is_no_pointer(tool):
    spec = kernel("float* x", "", {"x": ramp(8)}, [{"texture": {"buffer": "x"}}])
    tool.check(spec).expect(2, "the argument is a texture")


@pytest.mark.hiprtc
def test_an_amd_gpu_is_told_to_lack_textures(tool):
    spec = kernel("__hip_texture* x", "", {"x": ramp(8)}, [{"texture": {"buffer": "x"}}], "struct __hip_texture;")
    tool.check(spec, "--arch", "gfx90a").expect(3, "a texture takes an NVIDIA GPU")


def every_mode(axes, type_name, points):
    """Samples a texture of values within 0 to 1 at points in and around it, in a case for each mode."""
    shape = [3, 6, 8][-axes:]
    coordinates = ", ".join(f"at[3 * p + {axis}] / (NORMALIZED ? {size} : 1)" for axis, size in enumerate(shape[::-1]))
    body = f"const int p = 256 * blockIdx.x + t; y[p] = tex{axes}D<float2>(x, {coordinates});"
    limit = {"u8": 256, "i16": 32768}.get(type_name, 1)
    buffers = {
        "x": buffer(type_name, [*shape, 2], init={"uniform": [0, limit]}),
        "steps": buffer("i32", [4096, 3], init={"uniform": [-10 * 4096, 18 * 4096]}),
        "at": buffer("f32", [4096, 3], init=points),
        "y": buffer("f32", [4096, 2]),
    }
    texture = {"buffer": "x", "channels": 2, "filter": "${filter}", "address": "${address}", "normalized": "normalized"}
    texture["read"] = "element" if limit == 1 else "normalized"
    top = {"sweep": {"filter": ["point", "linear"], "address": MODES, "normalized": [0, 1]}}
    spec = kernel(
        f"{TEXTURE} x, const float* at, float2* y",
        body,
        buffers,
        [{"texture": texture}, "at", "y"],
        top=top,
        grid=16,
        block=256,
    )
    spec["module"]["defines"] = {"NORMALIZED": "${normalized}"}
    return spec


# No point is on a texel's edge, or halfway between two weights, where the last bit of a coordinate would decide.
# At odd quarters, the products of the weights fit 8 bits too, so only the texels' own precision is left.
POINTS = {"quarters": "steps[i] // 2048 / 2 + 0.25", "anywhere": "(steps[i] + 0.5) / 4096"}


@pytest.mark.gpu
@pytest.mark.parametrize("points", POINTS)
@pytest.mark.parametrize(("type_name", "precision"), [("f32", 1e-6), ("f16", 1e-3), ("u8", 1e-4), ("i16", 1e-4)])
@pytest.mark.parametrize("axes", [1, 2, 3])
def test_the_cpu_device_samples_as_a_gpu_does(tool, axes, type_name, precision, points):
    for device in ("cpu", "cuda"):
        tool.reported("run", every_mode(axes, type_name, POINTS[points]), "--device", device, "--dump", device).expect(
            0
        )
    errors = {
        path.parent.name: float(
            np.abs(np.load(path) - np.load(tool.directory / "cuda" / path.parent.name / "y.npy")).max()
        )
        for path in (tool.directory / "cpu").glob("*/y.npy")
    }
    assert len(errors) == 16
    weight_error = (axes - 1) / 128 if points == "anywhere" else 0
    allowed = {"point": 1e-6, "linear": precision + weight_error}
    assert {
        case: error for case, error in errors.items() if not error <= allowed["linear" if "linear" in case else "point"]
    } == {}
