"""Small programs in other people's frameworks. `programs.py NAME` runs one, on seeded random
weights, and prints a digest of its results. None of them knows of capgraph."""

import hashlib
import os
import sys

PROGRAMS = {}


def program(*modules):
    """Registers a program that needs `modules`."""

    def register(function):
        PROGRAMS[function.__name__] = (function, modules)
        return function

    return register


def seeded_torch():
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
    import torch

    torch.manual_seed(1)
    torch.backends.cudnn.deterministic = True
    return torch


def small_network(torch):
    nn = torch.nn
    layers = [m for _ in range(6) for m in (nn.Linear(64, 64), nn.GELU(), nn.LayerNorm(64))]
    return nn.Sequential(*layers).cuda()


@program("torch", "transformers")
def gpt2_sampling():
    torch = seeded_torch()
    from transformers import GPT2Config, GPT2LMHeadModel

    with torch.device("cuda"):
        model = GPT2LMHeadModel(GPT2Config(n_layer=4)).eval()
    for length in (5, 9):
        prompt = torch.randint(50000, (2, length), device="cuda")
        yield model.generate(prompt, do_sample=True, top_k=40, max_new_tokens=30, pad_token_id=0)


@program("torch", "torchvision")
def resnet_training():
    torch = seeded_torch()
    import torchvision

    model = torchvision.models.resnet18(num_classes=10).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    for _ in range(8):
        images, labels = torch.randn(4, 3, 32, 32).cuda(), torch.randint(10, (4,)).cuda()
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        yield loss
    yield from model.parameters()


@program("torch", "triton")
def torch_compile():
    torch = seeded_torch()
    torch.use_deterministic_algorithms(True)  # Or the compiler picks kernels by timing them.
    model = small_network(torch)
    inputs = torch.randn(10, 8, 64, device="cuda")
    with torch.no_grad():
        for mode in ("default", "reduce-overhead"):
            compiled = torch.compile(model, mode=mode)
            for batch in inputs:
                yield compiled(batch).clone()


@program("torch")
def torch_cuda_graphs():
    torch = seeded_torch()
    model = small_network(torch)
    fixed = torch.zeros(8, 64, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        model(fixed)
        with torch.cuda.graph(graph):
            output = torch.nn.functional.dropout(model(fixed))
        for _ in range(20):
            fixed.copy_(model(torch.randn_like(fixed)))
            graph.replay()
            yield model(output)


@program("torch")
def data_loader():
    torch = seeded_torch()
    model = small_network(torch)
    optimizer = torch.optim.Adam(model.parameters())
    data = torch.utils.data.TensorDataset(torch.randn(128, 64))
    loader = torch.utils.data.DataLoader(data, 8, shuffle=True, num_workers=2, pin_memory=True)
    # The second epoch forks its workers while launches are held.
    for _ in range(2):
        for (batch,) in loader:
            optimizer.zero_grad()
            model(batch.cuda(non_blocking=True)).square().mean().backward()
            optimizer.step()
    yield from model.parameters()


@program("torch", "triton")
def triton_kernel():
    torch = seeded_torch()
    import triton
    import triton.language as tl

    globals()["tl"] = tl  # Triton looks a kernel's names up in its module.

    @triton.jit
    def step(values, amount, size: tl.constexpr):
        at = values + tl.arange(0, size)
        tl.store(at, tl.load(at) * 0.5 + amount)

    values = torch.rand(256, device="cuda")
    for i in range(300):
        step[(1,)](values, float(i), 256 if i % 7 else 128)
        if i % 50 == 49:
            yield values


@program("cupy")
def cupy_arrays():
    import cupy

    cupy.random.seed(1)
    matrix, vector = cupy.random.rand(64, 64), cupy.ones(64)
    for i in range(200):
        vector = cupy.tanh(matrix @ vector / 64) + cupy.fft.fft(vector).real / 100
        if i % 40 == 39:
            yield cupy.sort(vector).get()


@program("jax")
def jax_arrays():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    assert jax.default_backend() == "gpu"
    values = jax.random.normal(jax.random.key(1), (256,))
    step = jax.jit(lambda x, i: jax.numpy.sin(x * 2) + i / 100)
    for i in range(300):
        values = jax.numpy.roll(step(values, i), 1) * 0.9
        if i % 50 == 49:
            yield values


@program("numba.cuda")
def numba_kernel():
    import numpy

    if not hasattr(numpy, "row_stack"):  # Numba's CUDA target may still name it.
        numpy.row_stack = numpy.vstack
    from numba import cuda

    @cuda.jit
    def step(following, now, amount):
        i = cuda.grid(1)
        following[i] = now[(i + 1) % now.size] * 0.5 + amount

    now, following = cuda.to_device(numpy.arange(256.0)), cuda.device_array(256)
    for i in range(300):
        step[2, 128](following, now, i)
        now, following = following, now
        if i % 50 == 49:
            yield now.copy_to_host()


def main():
    import numpy

    digest = hashlib.sha256()
    for result in PROGRAMS[sys.argv[1]][0]():
        on_host = result.detach().cpu() if hasattr(result, "detach") else result
        digest.update(numpy.asarray(on_host).tobytes())
    print("digest", digest.hexdigest())


if __name__ == "__main__":
    main()
