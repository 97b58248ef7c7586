"""The same training steps in PyTorch: eager, and as fast as we know how to make it."""

import itertools
from collections.abc import Callable

import numpy as np
import torch
from timing import Work
from torch import nn

from aclib.nnet.shape import Shape


def their_steps(
    width: int, shape: Shape, optimizer: str, x: np.ndarray, labels: np.ndarray, steps: int, on_gpu: bool, rate: float
) -> dict[str, Work]:
    device = "cuda" if on_gpu else "cpu"
    torch.backends.cudnn.benchmark = True
    inputs, targets = torch.from_numpy(x).to(device), torch.from_numpy(labels).to(device)
    if shape.channels:
        inputs = inputs.permute(0, 3, 1, 2)

    def contender(best: bool) -> Work:
        if shape.classes:
            step = _backprop_step(_network(width, shape).to(device), optimizer, inputs, targets, rate, best)
        else:
            step = _rbm_step(shape.hidden[0], inputs, rate, best)
        step = _as_graph(step) if best and on_gpu else step

        def work() -> None:
            for _ in range(steps):
                step()
            if on_gpu:
                torch.cuda.synchronize()

        return work

    tuned = "bf16, compiled, CUDA graph" if on_gpu else "fp32, compiled"
    return {f"PyTorch {torch.__version__} eager": contender(False), f"PyTorch {tuned}": contender(True)}


def _network(width: int, shape: Shape) -> nn.Module:
    layers: list[nn.Module] = []
    for (inputs, outputs), pool in zip(itertools.pairwise((1, *shape.channels)), shape.pools(width), strict=True):
        layers += [nn.BatchNorm2d(inputs), nn.Conv2d(inputs, outputs, 3, padding=1), nn.PReLU(outputs)]
        layers += [nn.MaxPool2d(2)] if pool == 2 else []
    if shape.channels:
        layers += [nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    sizes = (shape.channels[-1] if shape.channels else width, *shape.hidden)
    for inputs, outputs in itertools.pairwise(sizes):
        layers += [nn.Linear(inputs, outputs), nn.Sigmoid() if shape.activation == "sigmoid" else nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, nn.Linear(sizes[-1], len(shape.classes))).to(memory_format=torch.channels_last)


def _tuned(function: Callable, inputs: torch.Tensor) -> Callable:
    def in_bf16_on_gpu() -> torch.Tensor:
        with torch.autocast("cuda", torch.bfloat16, enabled=inputs.is_cuda, cache_enabled=False):
            return function()

    return torch.compile(in_bf16_on_gpu, dynamic=False, mode="max-autotune-no-cudagraphs" if inputs.is_cuda else None)


def _backprop_step(
    network: nn.Module, kind: str, inputs: torch.Tensor, targets: torch.Tensor, rate: float, best: bool
) -> Callable[[], None]:
    if kind == "adam":
        optimizer = torch.optim.AdamW(network.parameters(), rate, fused=True, capturable=best and inputs.is_cuda)
    else:
        optimizer = torch.optim.SGD(network.parameters(), rate, fused=True)

    def loss() -> torch.Tensor:
        return nn.functional.cross_entropy(network(inputs), targets, reduction="sum")

    forward = _tuned(loss, inputs) if best else loss

    def step() -> None:
        optimizer.zero_grad()
        forward().backward()
        optimizer.step()

    return step


def _rbm_step(units: int, visible: torch.Tensor, rate: float, best: bool) -> Callable[[], None]:
    weights = 0.01 * torch.randn(units, visible.shape[1], device=visible.device)
    parameters = [weights, weights.new_zeros(units), weights.new_zeros(visible.shape[1])]
    velocities = [torch.zeros_like(parameter) for parameter in parameters]

    def step() -> None:
        _, bias, visible_bias = parameters
        hidden = torch.sigmoid(nn.functional.linear(visible, weights, bias))
        rebuilt = torch.addmm(visible_bias, (torch.rand_like(hidden) < hidden).to(hidden.dtype), weights)
        again = torch.sigmoid(nn.functional.linear(rebuilt, weights, bias))
        gradient = torch.addmm(again.T @ rebuilt, hidden.T, visible, alpha=-1) + 0.2 * weights
        gradients = (gradient, (again - hidden).sum(0), (rebuilt - visible).sum(0))
        for parameter, velocity, gradient in zip(parameters, velocities, gradients, strict=True):
            parameter.sub_(velocity.mul_(0.5).add_(gradient), alpha=rate)

    return _tuned(step, visible) if best else step


def _as_graph(step: Callable[[], None]) -> Callable[[], None]:
    warm_up = torch.cuda.Stream()
    warm_up.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(warm_up):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(warm_up)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return lambda: (graph.replay(), step)[0]  # holding `step` keeps the captured tensors alive
