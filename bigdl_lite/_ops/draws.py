"""Ops that draw random numbers."""

from bigdl_lite._core import Op, Tensor, empty_like
from bigdl_lite._ops.entry import final_op, op

rand = op("rand", "y; ; low high")
randn = op("randn", "y; ; mean deviation")
truncated_normal = op("truncated_normal", "y; ; mean deviation")
bernoulli = op("bernoulli", "y; ; probability")

dropout = op("dropout", "y noise; x; kept_share gain", x=lambda g, noise: apply_noise.new(g, noise))
# x * noise, but 0 wherever the noise is 0.
apply_noise: Op = op("apply_noise", "y; x noise", x=lambda g, noise: apply_noise.new(g, noise))


def _sampler_gradients(g: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    grad_log_variance = empty_like(g)
    return gaussian_sampler_backward(empty_like(g), grad_log_variance, noise, g), grad_log_variance


gaussian_sampler = op("gaussian_sampler", "y noise; mean log_variance", together=_sampler_gradients)
gaussian_sampler_backward = final_op("gaussian_sampler_backward", "grad_mean grad_log_variance; noise grad_y")
