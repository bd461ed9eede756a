#!/usr/bin/env python3
"""usage: python_models.py CAPGRAPH_RUN

Times PyTorch models with random weights, alone and under capgraph-run. The processes take
turns on the same processors, so that differences in the machine's speed don't move the ratio.
ResNet-18 is also timed with PyTorch's own graphs, and no layer."""

import functools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

LIMITS = {"GPT-2 generate": 0.90, "ResNet-18 at batch 1": 0.90, "ViT-B at batch 64": 1.02}
OWN_GRAPHS = "ResNet-18 at batch 1, with torch.cuda.graph"
WARM_UP_ROUNDS = 2
# ViT-B's limit is close to 1, and a busy GPU's clock wanders by several percent.
ROUNDS = {"GPT-2 generate": 15, "ResNet-18 at batch 1": 15, "ViT-B at batch 64": 75}


def serve() -> None:
    """For each model's name on standard input, runs it and prints the seconds that it took."""
    import torch
    import torchvision
    from transformers import GPT2Config, GPT2LMHeadModel

    torch.manual_seed(1)
    with torch.device("cuda"):
        gpt2 = GPT2LMHeadModel(GPT2Config()).eval()
        resnet = torchvision.models.resnet18().eval()
        vit = torchvision.models.vit_b_16().half().eval()
        images = torch.randn(64, 3, 224, 224).half()
        prompt, image = torch.randint(50000, (1, 8)), torch.randn(1, 3, 224, 224)

    def generate() -> None:
        gpt2.generate(prompt, do_sample=True, min_new_tokens=32, max_new_tokens=32, pad_token_id=0)

    def classify() -> None:
        for _ in range(50):
            resnet(image).argmax().item()

    def classify_batches() -> None:
        for _ in range(10):
            vit(images).argmax(1).cpu()

    @functools.cache
    def record_classifier() -> tuple[torch.cuda.CUDAGraph, torch.Tensor, torch.Tensor]:
        graph, fixed_input = torch.cuda.CUDAGraph(), image.clone()
        expected = resnet(image).argmax().item()  # This also lets the libraries set themselves up.
        with torch.cuda.graph(graph):
            answer = resnet(fixed_input).argmax()
        graph.replay()
        assert answer.item() == expected
        return graph, fixed_input, answer

    def classify_with_own_graph() -> None:
        graph, fixed_input, answer = record_classifier()
        for _ in range(50):
            fixed_input.copy_(image)
            graph.replay()
            answer.item()

    functions = (generate, classify, classify_batches, classify_with_own_graph)
    loops: dict[str, Callable[[], None]] = dict(zip([*LIMITS, OWN_GRAPHS], functions, strict=True))
    loops["nothing"] = lambda: None
    with torch.inference_mode():
        processors = sorted(os.sched_getaffinity(0))
        for turn, line in enumerate(sys.stdin):
            if turn >= WARM_UP_ROUNDS:
                # This moves only the main thread. The others have started, and may run anywhere.
                os.sched_setaffinity(0, {processors[turn % len(processors)]})
            start = time.perf_counter()
            loops[line.strip()]()
            torch.cuda.synchronize()
            print(time.perf_counter() - start, flush=True)


def take_turn(process: subprocess.Popen[str], name: str) -> float:
    assert process.stdin is not None and process.stdout is not None
    print(name, file=process.stdin, flush=True)
    return float(process.stdout.readline() or sys.exit(f"{name} failed"))


def start(prefix: list[str]) -> subprocess.Popen[str]:
    command = [*prefix, sys.executable, __file__, "--serve"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def compare(capgraph_run: str) -> None:
    with start([]) as alone, start([capgraph_run]) as deferred, start([]) as with_own_graphs:
        for name, limit in LIMITS.items():
            ways = [(alone, name), (deferred, name)]
            # It takes a turn in any case, so that all three stay on the same processor.
            ways.append((with_own_graphs, OWN_GRAPHS if OWN_GRAPHS.startswith(name) else "nothing"))
            turns = [[take_turn(*way) for way in ways] for _ in range(WARM_UP_ROUNDS + ROUNDS[name])][WARM_UP_ROUNDS:]
            ratio, own_ratio = (statistics.median(turn[way] / turn[0] for turn in turns) for way in (1, 2))
            milliseconds = 1000 * statistics.median(turn[0] for turn in turns)
            verdict = "met" if ratio <= limit else "MISSED"
            print(f"{name}: {ratio:.3f} x {milliseconds:.0f} ms alone (at most {limit}: {verdict})")
            if OWN_GRAPHS.startswith(name):
                print(f"{OWN_GRAPHS}: {own_ratio:.3f} x")


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] in ("-h", "--help"):
        sys.exit(__doc__)
    if sys.argv[1] == "--serve":
        serve()
    else:
        compare(sys.argv[1])
