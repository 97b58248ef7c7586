"""The same training steps and forward passes in PyTorch: eager, and as fast as we know how to make it."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from timing import Work
from torch import nn

from aclib.nnet.layout import Layout


def their_steps(
    width: int, layout: Layout, optimizer: str, x: np.ndarray, labels: np.ndarray, steps: int, on_gpu: bool, rate: float
) -> dict[str, Work]:
    device = "cuda" if on_gpu else "cpu"
    torch.compiler.reset()  # or it stops compiling after eight shapes
    torch.backends.cudnn.benchmark = True
    inputs, targets = torch.from_numpy(x).to(device), torch.from_numpy(labels).to(device)
    if layout.clip:
        inputs = inputs.permute(0, 3, 1, 2)

    def contender(best: bool, bf16: bool) -> Work:
        tune = partial(_tuned, on_gpu=on_gpu, compiled=best, bf16=bf16)
        if layout.classes:
            step = _backprop_step(_network(width, layout).to(device), optimizer, inputs, targets, rate, tune, best)
        else:
            step = tune(_rbm_step(layout.layers[0]["units"], inputs, rate))
        step = _as_graph(step) if best and on_gpu else step

        def work() -> None:
            for _ in range(steps):
                step()
            if on_gpu:
                torch.cuda.synchronize()

        return work

    peers = {"PyTorch eager": contender(False, False)}
    if on_gpu:
        return peers | {"bf16, compiled, CUDA graph": contender(True, True)}
    peers["compiled"] = contender(True, False)
    # Where the processor lacks bf16, PyTorch emulates it, which takes minutes a step for the paper's CNN.
    if (
        torch.ops.mkldnn._is_mkldnn_bf16_supported()
        or not layout.clip
        or inputs.numel() * layout.layers[0]["channels"] < 3e7
    ):
        peers["bf16"] = contender(False, True)
    return peers


def their_forwards(layout: Layout, frames: np.ndarray, on_gpu: bool) -> dict[str, Work]:
    """From frames on the host to posteriors on the host. Compiled for this one length, which flatters PyTorch."""
    device, source = "cuda" if on_gpu else "cpu", torch.from_numpy(frames)
    torch.compiler.reset()
    network = _network(frames.shape[1], layout).to(device).eval().requires_grad_(False)
    inputs, mean, scale = (torch.ones(size, device=device) for size in (frames.shape, *[frames.shape[1]] * 2))

    def posteriors() -> torch.Tensor:
        x = (inputs - mean) * scale
        return network(x[None, None] if layout.clip else x).float().softmax(1)

    def contender(best: bool) -> Work:
        forward = _tuned(posteriors, on_gpu, compiled=best, bf16=best and on_gpu)
        forward = _as_graph(forward) if best and on_gpu else forward
        return lambda: (inputs.copy_(source), forward().cpu())

    return {"PyTorch eager": contender(False), "bf16, compiled, CUDA graph" if on_gpu else "compiled": contender(True)}


class _MeanAndPeak(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        by_time = x.mean(3)
        return by_time.mean(2) + by_time.amax(2)


def _network(width: int, layout: Layout) -> nn.Module:
    layers: list[nn.Module] = []
    inputs = 1 if layout.clip else width
    for layer in layout.layers:
        if layer["kind"] == "conv-block":
            outputs, pooling = layer["channels"], (layer["time_pool"], layer["frequency_pool"])
            layers += [nn.BatchNorm2d(inputs), nn.Conv2d(inputs, outputs, 3, padding=1), nn.PReLU(outputs)]
            layers += [nn.MaxPool2d(pooling)] if pooling != (1, 1) else []
            inputs = outputs
        elif layer["kind"] == "global-pool":
            layers += [_MeanAndPeak()] if layer["peaks"] else [nn.AdaptiveAvgPool2d(1), nn.Flatten()]
        else:
            activation = nn.Sigmoid() if layer["activation"] == "sigmoid" else nn.ReLU(inplace=True)
            layers += [nn.Linear(inputs, layer["units"]), activation]
            inputs = layer["units"]
    return nn.Sequential(*layers, nn.Linear(inputs, len(layout.classes))).to(memory_format=torch.channels_last)


def _tuned(function: Callable, on_gpu: bool, compiled: bool, bf16: bool) -> Callable:
    def in_precision() -> torch.Tensor:
        with torch.autocast("cuda" if on_gpu else "cpu", torch.bfloat16, enabled=bf16, cache_enabled=False):
            return function()

    mode = "max-autotune-no-cudagraphs" if on_gpu else None
    return torch.compile(in_precision, dynamic=False, mode=mode) if compiled else in_precision


def _centre(network: nn.Module) -> Callable[[], None]:
    """Returns what turns the last backward pass's gradients into centred ones."""
    layers = [layer for layer in network if isinstance(layer, nn.Linear)]
    for layer in layers:
        layer.register_buffer("input_means", torch.zeros_like(layer.weight[0]).detach())
        layer.register_forward_pre_hook(lambda own, x: (own.input_means.copy_(x[0].detach().mean(0)), None)[1])

    def centre() -> None:
        for layer in layers:
            layer.weight.grad.addr_(layer.bias.grad, layer.input_means, alpha=-1)
            layer.bias.grad.addmv_(layer.weight.grad, layer.input_means, alpha=-1)

    return centre


def _backprop_step(
    network: nn.Module, kind: str, inputs: torch.Tensor, targets: torch.Tensor, rate: float, tune: Callable, best: bool
) -> Callable[[], None]:
    centre = _centre(network) if kind == "centred-sgd" else lambda: None
    if kind == "adam":
        optimizer = torch.optim.AdamW(network.parameters(), rate, fused=True, capturable=best and inputs.is_cuda)
    else:
        optimizer = torch.optim.SGD(network.parameters(), rate, fused=True)

    def loss() -> torch.Tensor:
        return nn.functional.cross_entropy(network(inputs), targets, reduction="sum")

    forward = tune(loss)

    def step() -> None:
        optimizer.zero_grad()
        forward().backward()
        centre()
        optimizer.step()

    return step


def _rbm_step(units: int, visible: torch.Tensor, rate: float) -> Callable[[], None]:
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

    return step


def _as_graph(step: Callable) -> Callable:
    warm_up = torch.cuda.Stream()
    warm_up.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(warm_up):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(warm_up)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = step()
    return lambda: (graph.replay(), step, result)[-1]  # holding `step` keeps the captured tensors alive
