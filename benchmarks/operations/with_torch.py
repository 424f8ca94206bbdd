"""PyTorch without autograd, with preallocated outputs, saved intermediates and its fused ops."""

import math
from typing import Any

import torch

from benchmarks.data import values
from benchmarks.harness import Step, serve
from benchmarks.operations.cases import ALPHA, EXPONENT, SCALE, SHIFT


def prepare(case: str, height: str, width: str, dtype: str) -> Step:
    def tensor(seed: int, *shape: int) -> Any:
        return torch.from_numpy(values(seed, dtype, *shape)).clone()

    rows, columns = int(height), int(width)
    x, y, g = (tensor(seed, rows, columns) for seed in range(3))
    out, saved, first, second = (torch.empty_like(x) for _ in range(4))
    across, down = tensor(3, columns), tensor(4, rows)
    ones, grad_bias = torch.ones_like(down), torch.zeros_like(across)
    zero, shift, half = (x.new_tensor(number) for number in (0, SHIFT, 0.5))
    x_t, g_t, out_t = x.t(), g.t(), out.view(columns, rows)
    strided = tensor(0, rows, 2 * columns)[:, ::2] if case == "copy-strided" else x
    edge = math.erf(2 / math.sqrt(2))

    def square() -> Any:
        torch.add(shift, x, alpha=SCALE, out=saved)
        return torch.mul(saved, saved, out=out), torch.addcmul(zero, saved, g, value=2 * SCALE, out=first)

    def power() -> Any:
        torch.pow(torch.add(shift, x, alpha=SCALE, out=saved), 2.5, out=out)
        return out, torch.addcdiv(zero, out, saved, value=2.5 * SCALE, out=first).mul_(g)

    def divide() -> Any:
        torch.div(x, y, out=out)
        return out, torch.div(g, y, out=first), torch.addcmul(zero, first, out, value=-1, out=second)

    def sample() -> Any:
        torch.add(x, saved.normal_().mul_(torch.mul(y, half, out=out).exp_()), out=out)
        return out, first.copy_(g), torch.addcmul(zero, saved, g, value=0.5, out=second)

    steps: dict[str, Step] = {
        "Add": lambda: (torch.add(x, across, out=out), first.copy_(g), grad_bias.addmv_(g_t, ones)),
        "Power(2)": square,
        "Power(2.5)": power,
        "CDivTable": divide,
        "GaussianSampler": sample,
        "randn": lambda: [out.normal_()],
        "TruncatedNormal": lambda: [out.uniform_(-edge, edge).erfinv_().mul_(math.sqrt(2))],
        "pow": lambda: [torch.pow(x, EXPONENT, out=out)],
        "cdiv": lambda: [torch.div(x, y, out=out)],
        "addr": lambda: [g.addr_(down, across, alpha=ALPHA)],
        "addmv": lambda: [down.addmv_(x, across, alpha=ALPHA)],
        "addmv-transposed": lambda: [across.addmv_(x_t, down, alpha=ALPHA)],
        "copy": lambda: [out.copy_(x)],
        "copy-transposed": lambda: [out_t.copy_(x_t)],
        "copy-strided": lambda: [out.copy_(strided)],
        "sum": lambda: [x.sum()],
    }
    return steps[case]


if __name__ == "__main__":
    with torch.inference_mode():
        serve(prepare)
