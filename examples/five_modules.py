"""Fit each pixel's mean and spread in the handwritten digits, with all five modules.

Variational inference: q = N(mean, spread^2) is trained by sampling towards each pixel's Gaussian, whose
moments the data give in closed form. So we can print how far the fit is from the exact answer.
"""

import time

import numpy as np

import bigdl_lite as bl
from bigdl_lite import nn
from bigdl_lite.datasets import load_digits

STEPS, SAMPLES, PIXELS = 600, 512, 64
SMALLEST_SPREAD = 0.1  # some pixels are blank in every image


def fit(steps: int = STEPS) -> tuple[float, float]:
    """The worst error of the fitted means, and the worst relative error of the spreads."""
    pixels = load_digits()[0].reshape(-1, PIXELS)
    exact_mean, exact_spread = pixels.mean(0), np.hypot(pixels.std(0), np.float32(SMALLEST_SPREAD))
    target_mean, target_spread = bl.Tensor(exact_mean), bl.Tensor(exact_spread)

    # On an input of zeros, an Add is a vector of free parameters.
    mean, log_variance = nn.Add(PIXELS), nn.Add(PIXELS)
    start = nn.TruncatedNormal(stddev=0.1, seed=1)
    mean.set_weights([start.forward([PIXELS])])
    log_variance.set_weights([start.forward([PIXELS]) - 2])
    sampler, square = nn.GaussianSampler(), nn.Power(2, scale=0.5**0.5)
    divide = nn.CDivTable()
    zeros = bl.Tensor(SAMPLES, PIXELS)
    per_sample = bl.Tensor([1 / SAMPLES]).expand(SAMPLES, PIXELS)

    for step in range(steps + 1):
        q = [mean.forward(zeros), log_variance.forward(zeros)]
        ratio = [sampler.forward(q).sub(target_mean), target_spread]
        z = divide.forward(ratio)
        # KL(q, target) = E[z^2 / 2] - log(q's spread / target's spread) - 1/2, for each pixel
        entropy = (log_variance.bias.sum() + PIXELS) / 2 - float(np.log(exact_spread).sum())
        loss = square.forward(z).sum() / SAMPLES - entropy
        if step % (steps // 10) == 0:
            print(f"step {step:4}  KL divergence {loss:8.3f}")

        grad_sample = divide.backward(ratio, square.backward(z, per_sample))[0]
        grad_mean, grad_log_variance = sampler.backward(q, grad_sample)
        mean.backward(zeros, grad_mean)
        log_variance.backward(zeros, grad_log_variance.sub(0.5, per_sample))
        for module, rate in ((mean, 0.01), (log_variance, 0.1)):
            module.update_parameters(rate * (1 - step / steps))
            module.zero_grad_parameters()

    spread = np.exp(log_variance.get_weights()[0] / 2)
    return float(abs(mean.get_weights()[0] - exact_mean).max()), float(abs(spread / exact_spread - 1).max())


def main() -> None:
    bl.manual_seed(1)
    started = time.perf_counter()
    mean_error, spread_error = fit()
    print(f"worst error against the closed form: mean {mean_error:.4f}, spread {spread_error:.2%}")
    print(f"{bl.build_info()['isa']}, {bl.get_num_threads()} threads, {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    main()
