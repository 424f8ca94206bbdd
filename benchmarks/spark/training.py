"""LeNet's epochs, ResNet-20 on one executor and on two, and a projection to many nodes."""

import functools
import multiprocessing
import os
import statistics
import sys
import time
import timeit
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

from benchmarks import models
from benchmarks.data import FASHION_MNIST
from benchmarks.harness import command_of
from benchmarks.results import ROOT, figure, report
from benchmarks.spark.application import result_of
from bigdl_lite import nn, optim
from bigdl_lite.spark import _wire
from bigdl_lite.spark._ring import Ring

CLUSTER = "local-cluster[{},1,1024]"
NODES, NODE_CORES, NODE_BATCH = (16, 32, 96, 256), 16, 64
LINK_BYTES_A_SECOND, LINK_SECONDS = 10e9 / 8, 50e-6


def lenet() -> None:
    script = ROOT / "benchmarks/spark/lenet_on_spark.py"
    results = {}
    if bigdl_run := os.environ.get("BIGDL_RUN"):
        command = bigdl_run, "0.13.0", "python", script, "local[2]", FASHION_MNIST
        results["BigDL 0.13, local[2]"] = result_of(*command, ours=False)
    for name, master in {"local[2]": "local[2]", "two executors of one core": CLUSTER.format(2)}.items():
        results[f"bigdl_lite, {name}"] = result_of(sys.executable, script, master, FASHION_MNIST)
    seconds = {name: (one, (three - one) / 2) for name, (one, three, _) in results.items()}
    first = next(iter(seconds.values()))
    rows = [
        [
            name,
            figure(one),
            f"{first[0] / one:.1f}",
            figure(more),
            f"{first[1] / more:.1f}",
            f"{100 * results[name][2]:.1f}",
        ]
        for name, (one, more) in seconds.items()
    ]
    columns = ["one epoch", "speed-up", "each further epoch", "its speed-up", "% right after three"]
    report("LeNet on Spark, s", columns, rows)


def unconnected(count: int) -> float:
    """The slowest step of so many processes that share the batch of 128, and never talk."""
    with ProcessPoolExecutor(count) as processes:
        steps = [
            processes.submit(step_seconds, models.resnet20(), 32, 128 // count, 40) for _ in range(count)
        ]
        return max(each.result() for each in steps) * (128 // count)


def scaling() -> None:
    def one_round(count: int) -> list[float]:
        command = command_of("spark.resnet_on_spark")
        return [*result_of(*command, CLUSTER.format(count), count), unconnected(count)]

    medians = np.median([[one_round(count) for count in (1, 2)] for _ in range(3)], axis=0)
    names = "an epoch of 100 steps", "a step", "a step of processes that never talk"
    rows = [
        [name, figure(one), figure(two), f"{one / two:.2f}"]
        for name, one, two in zip(names, *medians, strict=True)
    ]
    report("ResNet-20 on Spark, s", ["one executor", "two", "speed-up"], rows)


def _time_sums(rank: int, servers: list[Any], results: Any) -> None:
    ring, seconds = Ring(rank, 2), []
    ring.join(servers[rank], servers[1 - rank].getsockname(), b"benchmark", 10)
    for length, repeats in (2, 2000), (25_000_000, 7):
        values = np.zeros(length, np.float32)
        times = timeit.repeat(functools.partial(ring.sum, values), number=1, repeat=repeats)
        seconds.append(statistics.median(times))
    results.put((seconds[0] / 2, seconds[1] / values.nbytes))


def exchange_costs() -> tuple[float, float]:
    """The seconds of one hop of the ring, and for each byte that a worker sends, between two processes."""
    fork, servers = multiprocessing.get_context("fork"), [_wire.listen("127.0.0.1") for _ in range(2)]
    results = fork.SimpleQueue()
    workers = [fork.Process(target=_time_sums, args=(rank, servers, results)) for rank in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    hop, byte = results.get()
    return hop, byte


def step_seconds(model: nn.Module, side: int, rows: int, steps: int = 5) -> float:
    """On one core, for a sample."""
    times, images = [], np.random.default_rng(0).random((rows, 3, side, side), np.float32)

    def ends(state: optim.TrainingState) -> bool:
        times.append(time.perf_counter())
        return state.steps == steps

    rule = optim.SGD(0.001, momentum=0.9)
    optimizer = optim.Optimizer(
        model, (images, np.ones(rows)), nn.ClassNLLCriterion(), ends, rows, rule, cores=1
    )
    optimizer.set_progress(False).optimize()
    return float(np.median(np.diff(times))) / rows


def projection() -> None:
    hop, byte = exchange_costs()

    def rows() -> Iterator[list[str]]:
        for name, model, side, batch in [
            ("ResNet-20", models.resnet20(), 32, 64),
            ("Inception", models.inception(), 224, 8),
            ("ResNet-50", models.resnet50(), 224, 8),
        ]:
            size = sum(each.nbytes for each in model.get_weights())
            compute = step_seconds(model, side, batch) * NODE_BATCH / NODE_CORES
            # The ring has 2 (n - 1) hops, and the driver's order costs about one more for each worker.
            shares = [
                compute
                / (
                    compute
                    + 2 * (n - 1) * (hop + LINK_SECONDS + size / n * (byte + 1 / LINK_BYTES_A_SECOND))
                    + n * hop
                )
                for n in NODES
            ]
            gain = NODES[2] * shares[2] / (NODES[0] * shares[0])
            yield [
                name,
                figure(size / 1e6),
                figure(compute * 1e3),
                *(f"{100 * each:.0f}" for each in shares),
                f"{gain:.1f}",
            ]

    costs = [["a hop, µs", f"{hop * 1e6:.0f}"], ["a byte, ns", f"{byte * 1e9:.2f}"]]
    report("the ring on loopback", ["measured"], costs)
    columns = ["gradients, MB", "computing, ms", *(f"% on {n} nodes" for n in NODES), "speed-up, 16 to 96"]
    report("projected efficiency", columns, rows())
