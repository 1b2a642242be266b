"""A program to capture. Each argument names a function below, which launches a library's kernels."""

import sys


def add():
    import torch

    private = torch.full((1000,), 1234.5678).cuda()
    x, y = torch.rand(1000).cuda(), torch.rand(1000).cuda()
    for _ in range(2):
        print(len(private), len(x + y))


def pytorch():
    import torch
    from torch.nn import functional

    torch.manual_seed(0)
    x = torch.randn(256, 512, device="cuda")
    half, brain = x.half(), x.bfloat16()
    image = torch.randn(4, 16, 32, 32, device="cuda", requires_grad=True)
    filters = torch.randn(32, 16, 3, 3, device="cuda", requires_grad=True)
    heads = torch.randn(2, 4, 128, 64, device="cuda", dtype=torch.bfloat16, requires_grad=True)
    indexes = torch.randint(256, (1000,), device="cuda")
    results = [
        (x * 2 + x.t().contiguous().t()).relu().tanh(),
        functional.gelu(brain),
        x.sum(),
        x.mean(0),
        x.argmax(1),
        x.cumsum(1),
        x.flatten().cumsum(0),
        x.softmax(1),
        functional.layer_norm(x, (512,)),
        x.sort(1).values,
        x.flatten().sort().values,
        x.topk(5).values,
        x[indexes],
        torch.cat([x, x]),
        torch.zeros(256, 512, device="cuda").index_add(0, indexes, x[indexes] * indexes.cumsum(0)[:, None]),
        x @ x.t(),
        half @ half.t(),
        functional.linear(brain, brain, brain[:, 0].contiguous()),
        x.double() @ x.double().t(),
        functional.conv2d(image, filters, padding=1),
        functional.conv2d(image.half(), filters.half()),
        functional.max_pool2d(image, 2),
        functional.batch_norm(image, None, None, training=True),
        functional.scaled_dot_product_attention(heads, heads, heads, is_causal=True),
        functional.scaled_dot_product_attention(*[heads.float()] * 3),
        torch.fft.fft(x).abs(),
        torch.fft.rfft2(x[:100, :300]).abs(),
    ]
    sum(result.float().sum() for result in results if result.requires_grad).backward()
    print([f"{result.float().abs().sum().item():.2e}" for result in results])


def triton_kernels():
    import torch
    import triton
    import triton.language as tl
    from triton.tools.tensor_descriptor import TensorDescriptor

    @triton.jit
    def scale(x, y, factor: tl.constexpr):
        tl.store(y + tl.arange(0, 128), factor * tl.load(x + tl.arange(0, 128)))

    @triton.jit
    def product_by_tma(a, b, c):
        row = 64 * tl.program_id(0)
        c.store([row, 0], tl.dot(a.load([row, 0]), b.load([0, 0])).to(tl.float16))

    @triton.jit
    def copy_by_own_descriptor(x, y):
        tile = tl.make_tensor_descriptor(x, [128, 64], [64, 1], [64, 64]).load([64, 0])
        tl.make_tensor_descriptor(y, [128, 64], [64, 1], [64, 64]).store([0, 0], tile)

    triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
    a, b, c = (torch.rand(128, 64).half().cuda() for _ in range(3))
    for factor in (2, 3):
        scale[(1,)](a, c, factor)
    product_by_tma[(2,)](*(TensorDescriptor.from_tensor(tensor, [64, 64]) for tensor in (a, b, c)))
    copy_by_own_descriptor[(1,)](a, c)
    torch.cuda.synchronize()


def compiled():
    import torch

    x = torch.rand(64, 300).cuda()
    print(torch.compile(lambda x: (x.sin() * 2).softmax(1) + x.sum(0))(x).shape)


def cupy_kernels():
    import cupy

    x = cupy.arange(3000, dtype="float32").reshape(30, 100)
    print(cupy.sqrt(x + 1).sum(axis=1).max(), cupy.sort(-x.ravel())[0], (x > 5).nonzero()[0].size)


def jax_kernels():
    import jax

    x = jax.numpy.arange(4096.0).reshape(64, 64)
    print(jax.jit(lambda x: jax.nn.softmax(x @ x.T / 1e9).sum(0))(x).shape)


def graph():
    import torch

    x, weights = torch.rand(64, 128).cuda(), torch.rand(128, 128).cuda()
    (x @ weights).sum().item()
    recorded = torch.cuda.CUDAGraph()
    with torch.cuda.graph(recorded):
        y = (x @ weights).relu().softmax(1)
    recorded.replay()
    print(y.sum().item())


for name in sys.argv[1:]:
    globals()[name]()
