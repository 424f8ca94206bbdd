"""JAX, with one jitted function for each pass, and the last results donated as the next ones' buffers."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from benchmarks.data import values
from benchmarks.harness import Step, serve
from benchmarks.operations.cases import ALPHA, EXPONENT, SCALE, SHIFT


def compiled(function: Callable[..., Any], *start: Any) -> Callable[..., Any]:
    """`function(last results, *arguments)`, writing over its last results."""
    jitted, results = jax.jit(function, donate_argnums=0, keep_unused=True), tuple(map(jnp.array, start))

    def call(*arguments: Any) -> Any:
        nonlocal results
        results = jitted(results, *arguments)
        return results

    return call


def prepare(case: str, height: str, width: str, dtype: str) -> Step:
    shape = rows, columns = int(height), int(width)
    x, y, g = (jnp.array(values(seed, dtype, rows, columns)) for seed in range(3))
    across, down = jnp.array(values(3, dtype, columns)), jnp.array(values(4, dtype, rows))

    def single(function: Callable[..., Any], start: Any, *arguments: Any) -> Step:
        run = compiled(lambda last, *rest: (function(last[0], *rest),), start)
        return lambda: run(*arguments)

    def both(forward: Step, backward: Callable[..., Any], *arguments: Any) -> Step:
        return lambda: (*forward(), *backward(*arguments))

    def power(p: float) -> Step:
        backward = compiled(lambda _, x, g: (p * SCALE * (SCALE * x + SHIFT) ** (p - 1) * g,), x)
        return both(single(lambda _, x: (SCALE * x + SHIFT) ** p, x, x), backward, x, g)

    def draw(sampler: Callable[..., Any]) -> Step:
        run = compiled(lambda last: (sampler(jax.random.key(last[1])), last[1] + 1), x, jnp.uint32(0))
        return lambda: run()[:1]

    def sample() -> Step:
        def add_noise(last: Any, mean: Any, log_variance: Any) -> Any:
            noise = jnp.exp(log_variance / 2) * jax.random.normal(jax.random.key(last[2]), shape, dtype)
            return mean + noise, noise, last[2] + 1

        forward = compiled(add_noise, x, x, jnp.uint32(0))
        backward = compiled(lambda _, noise, g: (g, noise * g / 2), x, x)
        return lambda: ((results := forward(x, y))[0], *backward(results[1], g))

    steps: dict[str, Callable[[], Step]] = {
        "Add": lambda: both(
            single(lambda _, x, bias: x + bias, x, x, across),
            compiled(lambda last, g: (g, last[1] + jnp.ones(rows, dtype) @ g), x, 0 * across),
            g,
        ),
        "Power(2)": lambda: power(2),
        "Power(2.5)": lambda: power(2.5),
        "CDivTable": lambda: both(
            single(lambda _, a, b: a / b, x, x, y),
            compiled(lambda _, a, b, g: (g / b, -g * a / (b * b)), x, x),
            *(x, y, g),
        ),
        "GaussianSampler": sample,
        "randn": lambda: draw(lambda key: jax.random.normal(key, shape, dtype)),
        "TruncatedNormal": lambda: draw(lambda key: jax.random.truncated_normal(key, -2, 2, shape, dtype)),
        "pow": lambda: single(lambda _, x: x**EXPONENT, x, x),
        "cdiv": lambda: single(lambda _, a, b: a / b, x, x, y),
        "addr": lambda: single(lambda out, u, v: out + ALPHA * jnp.outer(u, v), g, down, across),
        "addmv": lambda: single(lambda out, a, v: out + ALPHA * (a @ v), down, x, across),
        "addmv-transposed": lambda: single(lambda out, a, v: out + ALPHA * (v @ a), across, x, down),
        "copy": lambda: single(lambda _, x: jnp.copy(x), x, x),
        "copy-transposed": lambda: single(lambda _, x: x.T, x.T, x),
        "copy-strided": lambda: single(
            lambda _, wide: wide[:, ::2], x, jnp.array(values(0, dtype, rows, 2 * columns))
        ),
        "sum": lambda: single(lambda _, x: x.sum(), x[0, 0], x),
    }
    step = steps[case]()

    def finished() -> Any:
        results = step()
        results[-1].block_until_ready()
        return results

    return finished


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    serve(prepare)
