"""bigdl_lite on the real networks, in the way that its argument names."""

import sys
import threading
from functools import partial

import bigdl_lite as bl
from benchmarks import models
from benchmarks.data import features, labels
from benchmarks.harness import Step, serve
from benchmarks.real_networks.cases import LEARNING_RATE, MOMENTUM
from bigdl_lite import nn, optim


def by_hand(model: nn.Module, x: bl.Tensor, classes: bl.Tensor, method: optim.SGD) -> Step:
    criterion = nn.ClassNLLCriterion()

    def step() -> list[float]:
        model.zero_grad_parameters()
        output = model.forward(x)
        loss = criterion.forward(output, classes)
        model.backward(x, criterion.backward(output, classes))
        method.step(model)
        return [loss]

    return step


def by_optimizer(model: nn.Module, x: bl.Tensor, classes: bl.Tensor, method: optim.SGD) -> Step:
    """One long run in a thread of its own, whose end trigger waits until the next step is wanted."""
    waiting, wanted = threading.Semaphore(0), threading.Semaphore(0)

    def ends(_: object) -> bool:
        waiting.release()
        return not wanted.acquire()

    def step() -> list[float]:
        wanted.release()
        waiting.acquire()
        return optimizer.loss_history[-1:]

    optimizer = optim.Optimizer.create(model, (x, classes), nn.ClassNLLCriterion(), ends, len(x), method)
    threading.Thread(target=optimizer.set_progress(False).optimize, daemon=True).start()
    waiting.acquire()
    return step


def prepare(way: str, work: str, network: str, rows: str) -> Step:
    model, x = models.build(network), features(network, rows)
    if work == "predict":
        predict = bl.compile(model, x).predict if way == "compiled" else model.predict
        return lambda: [predict(x)]
    method = optim.SGD(LEARNING_RATE, momentum=MOMENTUM, dampening=0)
    loop = by_optimizer if way == "Optimizer" else by_hand
    return loop(model, bl.from_numpy(x), bl.Tensor(labels(rows) + 1, dtype="float32"), method)


if __name__ == "__main__":
    serve(partial(prepare, *sys.argv[1:]))
