"""Whether a model gives the same on a batch's parts as on the whole, which a few samples are to show.

It doesn't if a layer mixes the samples without gathering, as `Mean(1)` does.
"""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite import _engine, nn
from bigdl_lite._core import Tensor, manual_seed
from bigdl_lite._engine.tables import map_tensors, tensors_of
from bigdl_lite._inference.prediction import as_input
from bigdl_lite._inference.samples import LabelledSamples
from bigdl_lite.nn._across_batch import AcrossBatch
from bigdl_lite.nn.module import Module
from bigdl_lite.optim._step import accumulate_gradients, output_for
from bigdl_lite.spark._assignment import plain_attributes

_SAMPLES, _FIRST_PART = 7, 3
_TOLERANCE = 1e-4  # of a tensor's largest element
_ROUNDING = 1e-6  # of the largest in any tensor, since a gradient that should be 0 is all rounding
_NOISE_LAYERS = {
    *(nn.Dropout, nn.SpatialDropout1D, nn.SpatialDropout2D, nn.SpatialDropout3D),
    *(nn.GaussianDropout, nn.GaussianNoise, nn.RReLU),
}


def traits(model: Module) -> list[object]:
    """What a trial's result rests on. The model needs a new trial once a trigger has changed them."""
    found: list[object] = []
    for layer in _engine.walk(model):
        found += [type(layer), layer.is_training(), layer.scale_w == 0, layer.scale_b == 0]
        if type(layer) not in _NOISE_LAYERS:  # the trial turns those off, so their rates don't count
            found.append(plain_attributes(layer))
    return found


def _without_noise_or_gathering(model: Module) -> Module:
    trial_model = copy.deepcopy(model)  # a replica would share the weights and settings that change below
    for layer in _engine.walk(trial_model):
        if isinstance(layer, AcrossBatch):
            layer._stop_gathering()
        if type(layer) in _NOISE_LAYERS:
            layer.evaluate()
    for weight in _engine.weights_of(trial_model):
        if not weight.numpy().any():  # zeros would hide what comes before them
            weight.copy(np.random.default_rng(0).normal(0, 0.1, weight.shape))
    return trial_model


def _outputs(model: Module, features: Any, count: int, seed: int) -> tuple[Any, Any, list[NDArray[Any]]]:
    """The input, the output, and a copy of each output with a row for each sample."""
    manual_seed(seed)
    x = as_input(model, features)
    output = output_for(model, x)
    return x, output, [np.array(each).reshape(count, -1) for each in tensors_of(output)]


def _results(model: Module, samples: LabelledSamples, parts: list[NDArray[Any]]) -> list[NDArray[Any]]:
    """The outputs and the weights' gradients, for an output gradient that depends on the sample alone."""
    model.zero_grad_parameters()
    outputs = []
    for rows in parts:
        x, output, copies = _outputs(model, samples.batch(rows)[0], len(rows), 0)
        outputs.append(copies)

        def gradient(tensor: Tensor, rows: NDArray[Any] = rows) -> Tensor:
            waves = np.sin(rows[:, None] + 1.7 * np.arange(tensor.n_element() // len(rows)) + 1)
            return Tensor(waves.reshape(tensor.shape), dtype=tensor.dtype)

        accumulate_gradients(model, x, map_tensors(gradient, output), penalizes=False)
    gradients = [np.array(each.gradient) for each in _engine.trainable(model)]
    return [*map(np.concatenate, zip(*outputs, strict=True)), *gradients]


def _agree(first: list[NDArray[Any]], second: list[NDArray[Any]]) -> bool:
    sizes = [np.abs(each[np.isfinite(each)]).max(initial=0) for each in first]
    return all(
        a.shape == b.shape
        and np.allclose(a, b, 0, _TOLERANCE * size + _ROUNDING * max(sizes), equal_nan=True)
        for a, b, size in zip(first, second, sizes, strict=True)
    )


def _draws_but_keeps_samples_apart(model: Module, samples: LabelledSamples, rows: NDArray[Any]) -> bool:
    """Parts would draw other random numbers, so this keeps the seed and replaces the other samples."""

    def outputs(rows: NDArray[Any], seed: int) -> list[NDArray[Any]]:
        return [each[:_FIRST_PART] for each in _outputs(model, samples.batch(rows)[0], len(rows), seed)[2]]

    usual, other_batch = outputs(rows, 0), np.where(np.arange(len(rows)) < _FIRST_PART, rows, rows[0])
    return not _agree(usual, outputs(rows, 1)) and _agree(usual, outputs(other_batch, 0))


def obstacle(model: Module, samples: LabelledSamples | None) -> str | None:
    """Why the model must have its batches whole, or None if they may be split."""
    if samples is None or samples.count <= _FIRST_PART + 1:
        return "a worker has too few samples for a trial in parts"
    rows = np.linspace(0, samples.count - 1, min(samples.count, _SAMPLES)).astype(np.int64)
    trial_model = _without_noise_or_gathering(model)
    try:
        whole = _results(trial_model, samples, [rows])
        in_parts = _results(trial_model, samples, np.split(rows, [_FIRST_PART]))
        if _agree(whole, in_parts) or _draws_but_keeps_samples_apart(trial_model, samples, rows):
            return None
    except Exception as error:  # a layer with a fixed batch size may raise anything; the driver reports it
        return f"a trial on a few samples raised {type(error).__name__}: {error}"
    return "a trial on a few samples did not give the same in parts"
